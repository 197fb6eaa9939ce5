"""What `monitor` found, as sentences and rows of text."""

from collections.abc import Iterator, Mapping

from uneven.analysis.monitoring.results import Monitoring
from uneven.report.tables import Grid, figure
from uneven.scoring.drift import CLASS
from uneven.support.errors import counted, shortened

_MEASURES = {
    "unfamiliar": "unfamiliar items",
    "cut": "cut items",
    "decided": "decided items",
    "confidence": "mean top probability",
    "novelty": "mean novelty of spelling",
}
_MOST_CLASSES, _LONGEST_TEXT = 10, 100


def verdicts(found: Monitoring) -> list[str]:
    return [_of_drift(found), *_of_bound(found)]


def _of_drift(found: Monitoring) -> str:
    if found.drifted is None:
        return f"Drift cannot be told: {found.drift_withheld}."
    items, before = counted(found.items, "item"), f"the {found.calibration_items:,} calibration items"
    if found.drifted:
        return f"Drift: these {items} differ from {before}, so the bound does not cover them."
    return f"No drift: these {items} show no clear and large change from {before}."


def _of_bound(found: Monitoring) -> Iterator[str]:
    bound = f"bound of {100 * found.max_error:g}%"
    if found.decided_error is None or found.error_interval is None:
        if found.bound_withheld:
            yield f"The {bound} cannot be checked: {found.bound_withheld}."
        return
    low, high = found.error_interval
    verdict = {
        True: f"The {bound} holds",
        False: f"The {bound} is broken",
        None: f"It cannot be told if the {bound} holds",
    }
    yield (
        f"{verdict[found.bound_holds]}: of {counted(found.voted_items, 'decided item')} with votes, "
        f"{found.decided_error:.1%} are wrong (90% interval {low:.1%} to {high:.1%})."
    )
    if found.bound_withheld:
        yield f"That may be too low: {found.bound_withheld}."
    if found.bound_holds is None and found.dissent >= 0.005:
        yield (
            f"About {100 * found.dissent:.1f} points of that are chance dissent, since these items have fewer votes "
            "than those that the bound was set on. More votes on each would remove it."
        )
    if found.assumes_random:
        yield "That assumes that the voted items were drawn at random. Those of --audit have a record of it."


def remarks(found: Monitoring) -> Iterator[str]:
    if found.seen:
        yield f"Left out {counted(found.seen, 'item')} that the model was trained on."
    if found.not_random:
        yield f"Left out the votes on {counted(found.not_random, 'decided item')} not drawn at random for this model."
    if found.unanswered:
        yield f"The audit still lacks votes on {counted(found.unanswered, 'item')}. Skipping hard ones hides errors."
    if found.decided_error is None:
        yield "Texts alone cannot show that people's views have changed, or how often the model is wrong."


def advice(results: Mapping[str, Monitoring]) -> Iterator[str]:
    """One next step for all questions."""
    if broken := [each for each in results.values() if each.bound_holds is False]:
        yield "To mend it, get votes on a random draw of all the traffic, undecided items too, and set the bound again:"
        yield "  uneven plan TRAFFIC --strategy random --budget 3000 -o todo.csv"
        yield f"  uneven calibrate MODEL todo.csv --max-error {broken[0].max_error:g} -o NEW"
    elif any(each.bound_holds is None and not each.audit for each in results.values()):
        more = "more " if any(each.voted_items for each in results.values()) else ""
        yield f"To check the bound, get votes on {more}decided items: add --audit 300 -o audit.csv."


def change_grid(found: Monitoring) -> Grid:
    """Of many classes, those that changed most."""
    classes = [name for name in found.changes if name.startswith(CLASS)]
    classes.sort(key=lambda name: (not found.changes[name].drifted, -abs(found.changes[name].effect_size)))
    rows = []
    for name, change in found.changes.items():
        if name not in classes[_MOST_CLASSES:]:
            title = _MEASURES.get(name, f"mean probability of {name.removeprefix(CLASS)}")
            values = (figure(each) if name == "novelty" else f"{each:.1%}" for each in (change.before, change.now))
            rows.append([title, *values, "drift" if change.drifted else ""])
    return Grid("The traffic beside the calibration items", ["", "at calibration", "now", ""], rows)


def unfamiliar_grid(found: Monitoring, most: int) -> Grid:
    rows = [[each.id, shortened(each.text, _LONGEST_TEXT)] for each in found.most_unfamiliar[:most]]
    return Grid("The most unfamiliar items", ["id", "text"], rows, text_columns=2)


def question_grid(results: Mapping[str, Monitoring]) -> Grid:
    rows = [
        [
            name,
            {True: "drift", False: "no drift", None: "not told"}[found.drifted],
            {True: "holds", False: "broken", None: "not told"}[found.bound_holds],
            *("" if share is None else f"{share:.1%}" for share in (found.decided_share, found.decided_error)),
        ]
        for name, found in results.items()
    ]
    return Grid("", ["question", "traffic", "bound", "decided", "wrong"], rows, text_columns=3)
