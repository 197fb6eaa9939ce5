"""What `inspect` found about annotators, their groups and their single votes, as sentences and rows of text."""

from collections.abc import Sequence

from uneven.analysis.annotators import Annotator
from uneven.analysis.doubtful_votes import DoubtfulVote
from uneven.analysis.groups import ON_THE_SCALE, Gap, GroupComparison
from uneven.report.tables import Grid, figure, with_interval
from uneven.scoring.results import FEWEST_IN_A_GROUP
from uneven.support.errors import listing, quoted, shortened

_MOST_GAPS = 6
_WORTH_A_LOOK = 0.25


def annotator_grid(people: Sequence[Annotator], most: int) -> Grid:
    """The flagged first, then those with a tendency, and then the busiest."""
    ranked = sorted(people, key=lambda each: (each.flag_certainty != "likely", not each.flag, not each.tendency))
    shown = ranked[:most]
    columns = {
        "annotator": [person.name for person in shown],
        "votes": [f"{person.votes:,}" for person in shown],
        "agreement": [figure(person.agreement, 2) for person in shown],
        "kappa, 95% interval": [with_interval(person.kappa, person.kappa_interval, 2) for person in shown],
    }
    if any(person.gold_items for person in people):
        columns["gold accuracy"] = [
            f"{figure(person.gold_accuracy, 2)} of {person.gold_items:,}" if person.gold_items else ""
            for person in shown
        ]
    columns["flag"] = [f"{person.flag} ({person.flag_certainty})" if person.flag else "" for person in shown]
    columns["tendency"] = [_tendency(person) for person in shown]
    flagged = sum(person.flag is not None for person in people)
    title = f"Annotators: {flagged:,} of {len(people):,} flagged" + (f", {most:,} shown" if len(people) > most else "")
    return Grid(title, list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


def doubtful_grid(votes: Sequence[DoubtfulVote], most: int) -> Grid:
    rows = [
        [shortened(vote.id, 40), vote.annotator or "", vote.label, f"{vote.probability:.0%}"]
        for vote in votes[:most]
        if vote.probability >= _WORTH_A_LOOK
    ]
    return Grid("The most doubtful votes", ["id", "annotator", "vote", "chance of a slip"], rows, text_columns=3)


def group_verdict(column: str, comparison: GroupComparison) -> str:
    if differing := [group.name for group in comparison.groups if group.differs]:
        return f"People vote differently on the same items by {quoted(column)}: see {listing(differing)}."
    if all(group.too_small for group in comparison.groups):
        return f"The groups by {quoted(column)} are too small to judge: each side needs {FEWEST_IN_A_GROUP} people."
    return f"No difference by {quoted(column)} goes beyond how single people differ."


def group_grid(column: str, comparison: GroupComparison) -> Grid:
    outcomes = largest_gaps(comparison)
    rows = [
        [
            group.name + (" (too small to judge)" if group.too_small else ""),
            f"{group.annotators:,}",
            f"{group.items:,}",
            *(_gap(group.gaps.get(outcome)) for outcome in outcomes),
        ]
        for group in comparison.groups
    ]
    measure = "steps on the scale" if outcomes == [ON_THE_SCALE] else "share of each class"
    title = f"By {column}: each group's {measure} minus the others', with 95% intervals"
    return Grid(title, ["", "people", "shared items", *outcomes], rows)


def dividing_grid(column: str, comparison: GroupComparison) -> Grid:
    rows = [
        [shortened(item.text, 100), f"{item.group}: {_counts(item.counts)}", _counts(item.others_counts)]
        for item in comparison.most_dividing
    ]
    return Grid(f"Where people part most by {column}", ["item", "group", "others"], rows, text_columns=3)


def largest_gaps(comparison: GroupComparison) -> list[str]:
    """The classes to show, in their own order."""
    outcomes = list(dict.fromkeys(outcome for group in comparison.groups for outcome in group.gaps))

    def size(outcome: str) -> tuple[bool, float]:
        gaps = (group.gaps[outcome] for group in comparison.groups if group.gaps)
        return max((gap.is_clear, abs(gap.estimate)) for gap in gaps)

    largest = sorted(outcomes, key=size)[-_MOST_GAPS:]
    return [outcome for outcome in outcomes if outcome in largest]


def _tendency(person: Annotator) -> str:
    if person.tendency in ("strict", "lenient"):
        return f"{person.tendency} ({person.shift:+.1f})"
    return person.tendency or ""


def _gap(gap: Gap | None) -> str:
    return with_interval(gap.estimate, gap.interval) if gap else ""


def _counts(counts: dict[str, float]) -> str:
    return shortened(", ".join(f"{count:g} for {name}" for name, count in counts.items()), 70)
