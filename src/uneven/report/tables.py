"""Results as rows of text, for the terminal and the page alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from uneven.analysis.inspection import Inspection
from uneven.scoring import baselines
from uneven.scoring.results import AnyScores, Evaluation, Interval
from uneven.support.errors import counted, shortened
from uneven.tasks import TASKS

SCORE_NAMES = {
    "cross_entropy": "cross entropy",
    "mean_absolute_error": "mean absolute error",
    "macro_f1": "macro F1",
    "micro_f1": "micro F1",
    "jsd": "JSD",
    "kl": "KL",
    "accuracy": "accuracy",
    "accuracy_old": "old accuracy",
    "entropy": "entropy",
    "total_variation": "total variation",
    "wasserstein": "Wasserstein",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "mrr": "MRR",
}

_MOST_CLASSES = 20
_MOST_VOTE_COUNTS = 8
_COMPARED = ("cross_entropy", "mean_absolute_error", "macro_f1", "jsd", "kl", "accuracy", "f1", "mrr")


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1


def figure(value: float | None, digits: int = 3) -> str:
    return "" if value is None else f"{round(value, digits) + 0.0:.{digits}f}"


def with_interval(value: float | None, interval: Interval | None, digits: int = 3) -> str:
    bounds = f" [{figure(interval[0], digits)}, {figure(interval[1], digits)}]" if interval else ""
    return figure(value, digits) + bounds


def row_name(name: str, scores: AnyScores, items: int) -> str:
    if not scores.votes_per_half:
        return name
    fewest, most = scores.votes_per_half
    size = f"{fewest} against {most}" if fewest == most else f"halves of {fewest} to {most}"
    return f"estimated human ({size} votes{'' if scores.items == items else ', ' + counted(scores.items, 'item')})"


def _shown(scores: Iterable[str], evaluation: Evaluation) -> list[str]:
    """KL and cross entropy differ by a constant, so a table has only the one that the task goes by."""
    redundant = {"kl", "cross_entropy"} - {TASKS[evaluation.task].main_score}
    return [score for score in scores if score in evaluation.results[baselines.PRIOR].intervals.keys() - redundant]


def score_grid(evaluation: Evaluation, *, intervals: bool) -> Grid:
    shown = _shown(SCORE_NAMES, evaluation)
    intervals &= evaluation.has_verdict

    def cell(scores: AnyScores, score: str) -> str:
        if intervals:
            return with_interval(getattr(scores, score), scores.intervals.get(score))
        return figure(getattr(scores, score), 4)

    rows = [
        [row_name(name, scores, evaluation.items), *(cell(scores, score) for score in shown)]
        for name, scores in evaluation.results.items()
    ]
    title = f"Scores on {counted(evaluation.items, 'item')}" + (", with 95% intervals" if intervals else "")
    return Grid(title, ["", *(SCORE_NAMES[score] for score in shown)], rows)


def difference_grid(evaluation: Evaluation) -> Grid:
    shown = _shown(_COMPARED, evaluation)
    rows = [
        [
            f"{gap.first} minus {gap.second}",
            *(with_interval(gap.scores[score], gap.intervals[score]) for score in shown),
        ]
        for gap in evaluation.differences
        if evaluation.has_verdict
    ]
    return Grid("Differences, with 95% intervals", ["", *(SCORE_NAMES[score] for score in shown)], rows)


def vote_grid(evaluation: Evaluation) -> Grid:
    """For the models that know people's effects."""
    rows = [
        [name, *(figure(getattr(scores, score), 4) for score in ("cross_entropy", "vote_log_loss", "vote_error"))]
        for name, scores in evaluation.results.items()
        if scores.known_annotators is not None
    ]
    header = ["", "log loss as the crowd", "log loss as each person", "error as each person"]
    return Grid("Predicting single votes", header, rows)


def breakdown_grids(evaluation: Evaluation, *, details: bool = True) -> Iterator[Grid]:
    """Those that a task has no scores for are without rows, and so are not shown."""
    yield _box_grid(evaluation)
    yield _slice_grid("By granularity", evaluation, lambda scores: scores.by_level)
    if not details:
        return
    yield _slice_grid("By agreement, most agreed first", evaluation, lambda scores: scores.by_agreement)
    yield _slice_grid("By majority class (ties under each)", evaluation, lambda scores: scores.by_class)
    for name in evaluation.models:
        scores = evaluation.results[name]
        if len(scores.confusion) <= _MOST_CLASSES:
            rows = [
                [majority, *(f"{round(items, 1):,}" for items in row.values())]
                for majority, row in scores.confusion.items()
            ]
            yield Grid(f"What {name} predicts for each majority class", ["majority", *scores.confusion], rows)


def _box_grid(evaluation: Evaluation) -> Grid:
    names, rows = evaluation.models or (baselines.PRIOR,), []
    for position, blind in enumerate(evaluation.results[baselines.PRIOR].by_box):
        for name in names:
            box = evaluation.results[name].by_box[position]
            figures = box.cross_entropy, blind.cross_entropy, box.mean_absolute_error, box.f1
            rows.append([box.name + (f": {name}" if len(names) > 1 else ""), f"{box.share:.1%}", *map(figure, figures)])
    return Grid("By box", ["", "ticked by", "cross entropy", "the prior's", "mean absolute error", "F1"], rows)


def column_grids(evaluation: Evaluation) -> Iterator[Grid]:
    for column in evaluation.results[baselines.PRIOR].by_column:
        yield _column_grid(evaluation, column)


def _column_grid(evaluation: Evaluation, column: str) -> Grid:
    """With each value's own prior, and for groups of annotators their number of people."""
    grid = _slice_grid(f"By {column}", evaluation, lambda scores: scores.by_column[column])
    score, names = TASKS[evaluation.task].main_score, evaluation.models or (baselines.PRIOR,)
    of_prior = evaluation.results[baselines.PRIOR].by_column[column]
    priors = [part for part in of_prior for _ in names]
    parts = [evaluation.results[name].by_column[column][at] for at in range(len(of_prior)) for name in names]
    title, more = grid.title, {}
    if evaluation.models:
        more[f"prior's {SCORE_NAMES[score]}"] = [figure(getattr(part, score)) for part in priors]
    if getattr(parts[0], "lead", None) is not None:
        more["lead, 95% interval"] = [with_interval(part.lead, part.lead_interval) for part in parts]
    if any(part.annotators is not None for part in priors):
        title += ", against each group's own votes"
        more["people"] = [f"{part.annotators or 0:,}" + " (too few)" * part.too_small for part in priors]
    rows = [[*row, *(cells[at] for cells in more.values())] for at, row in enumerate(grid.rows)]
    return Grid(title, [*grid.header, *more], rows)


def _slice_grid(title: str, evaluation: Evaluation, slices_of: Callable[[Any], Sequence[Any]]) -> Grid:
    shown = TASKS[evaluation.task].slice_scores
    names = evaluation.models or (baselines.PRIOR,)
    rows = [
        [
            part.name + (f": {name}" if len(names) > 1 else ""),
            f"{part.items:,}",
            *(figure(getattr(part, score)) for score in shown),
        ]
        for parts in zip(*(slices_of(evaluation.results[name]) for name in names), strict=True)
        for name, part in zip(names, parts, strict=True)
    ]
    return Grid(title, ["", "items", *(SCORE_NAMES[score] for score in shown)], rows)


def overview(found: Inspection) -> list[str]:
    people = f" by {counted(found.annotators, 'annotator')}" if found.annotators else ""
    classes = counted(len(found.classes), TASKS[found.task].class_noun)
    lines = [
        f"{counted(found.items, 'item')}: {found.single:,} single, {found.multi:,} multi, "
        f"{found.unlabelled:,} unlabelled.",
        f"{counted(found.votes, 'vote')}{people}, {classes}, task {found.task}.",
    ]
    if found.krippendorff_alpha is not None:
        ordinal = found.krippendorff_alpha_ordinal
        kind = TASKS[found.task].alpha_kind
        also = "" if ordinal is None else f", {figure(ordinal)} ordinal"
        lines.append(
            f"Krippendorff's alpha: {figure(found.krippendorff_alpha)} {kind}{also} (1 is unanimity, 0 is chance)."
        )
    if spread := found.entropy:
        lines.append(
            f"Entropy of the multi items, in nats: mean {figure(spread.mean)}, median {figure(spread.median)}, "
            f"middle half {figure(spread.lower_quartile)} to {figure(spread.upper_quartile)}, "
            f"highest {figure(spread.highest)}."
        )
    if found.changed_majorities is not None:
        lines.append(changed_majorities(found.changed_majorities))
    return lines


def changed_majorities(share: float) -> str:
    return f"On {share:.1%} of the items the majority differs from the old label."


def class_grid(found: Inspection) -> Grid:
    classes, title = list(found.votes_per_class.items()), "Classes"
    if len(classes) > _MOST_CLASSES:
        classes = sorted(classes, key=lambda entry: -entry[1])[:_MOST_CLASSES]
        title = f"The {_MOST_CLASSES} commonest classes"
    rows = [[name, f"{votes:,}", f"{votes / found.votes:.1%}" if found.votes else ""] for name, votes in classes]
    return Grid(title, ["class", "votes", "share"], rows)


def vote_count_grid(found: Inspection) -> Grid:
    """Past a few distinct counts, they are gathered into ranges that double."""
    ranges: dict[int, list[int]] = {}
    is_gathered = len(found.items_by_votes) > _MOST_VOTE_COUNTS
    for votes in found.items_by_votes:
        ranges.setdefault(votes.bit_length() if is_gathered else votes, []).append(votes)
    rows = [
        [
            f"{each[0]:,}" + (f" to {each[-1]:,}" if len(each) > 1 else ""),
            f"{sum(found.items_by_votes[votes] for votes in each):,}",
        ]
        for each in ranges.values()
    ]
    return Grid("Items by number of votes", ["votes", "items"], rows)


def disputed_grid(found: Inspection) -> Grid:
    rows = [
        [
            shortened(item.id, 24),
            shortened(item.text, 100),
            shortened(", ".join(f"{name}: {count:g}" for name, count in item.counts.items()), 70),
        ]
        for item in found.most_disputed
    ]
    return Grid("The most disputed items", ["id", "item", "votes"], rows, text_columns=3)
