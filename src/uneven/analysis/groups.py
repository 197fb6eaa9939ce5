"""How groups of annotators differ on the same items: a regression with a fixed effect for each item."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.classes import natural_order
from uneven.data.types import Bools, Floats, Ints
from uneven.scoring.links import link_of
from uneven.scoring.results import FEWEST_IN_A_GROUP, Interval
from uneven.support.errors import UnevenError, quoted

ON_THE_SCALE = "steps"

_MOST_GROUPS, _MOST_CLASSES = 100, 100
_ITEMS_LISTED = 10


@dataclass(frozen=True)
class Gap:
    """A group's share of a class minus everyone else's. The intervals of a column hold 95% of the time together."""

    estimate: float
    interval: Interval | None

    @property
    def is_clear(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


@dataclass(frozen=True)
class Group:
    """Counted on the items that it shares with people outside it.

    Attributes:
        too_small: Whether it, or everyone else, has too few people for an interval.
        gaps: By class. On a scale there is one, `steps`, for the mean position.
    """

    name: str
    annotators: int
    items: int
    votes: int
    too_small: bool
    differs: bool
    gaps: dict[str, Gap]


@dataclass(frozen=True)
class DividingItem:
    id: str
    text: str
    group: str
    counts: dict[str, float]
    others_counts: dict[str, float]


@dataclass(frozen=True)
class GroupComparison:
    groups: tuple[Group, ...]
    differs: bool
    most_dividing: tuple[DividingItem, ...]


def compare_groups(data: Annotations, column: str) -> GroupComparison:
    """People without a value in the column are left out."""
    values = data.column_by_vote(column).replace("", None)
    is_known = values.is_not_null() & data.votes["annotator"].is_not_null()
    data, values = data.with_votes_kept(is_known), values.filter(is_known)
    names = natural_order(values.unique())
    _check_comparable(data, values, column)

    votes = _Votes(data)
    independent_classes = 1 if data.ordinal else link_of(data).comparisons(len(data.classes))
    comparisons = independent_classes * (1 if len(names) == 2 else len(names))
    members = {name: (values == name).to_numpy() for name in names}
    groups = tuple(votes.group(name, members[name], comparisons) for name in names)
    return GroupComparison(groups, any(group.differs for group in groups), _most_dividing(votes, members))


def _check_comparable(data: Annotations, values: pl.Series, column: str) -> None:
    if not len(values):
        raise UnevenError(f"No vote has both an annotator and a value in {quoted(column)}. Check --annotator.")
    if values.n_unique() > _MOST_GROUPS or len(data.classes) > _MOST_CLASSES:
        raise UnevenError(
            f"--by compares at most {_MOST_GROUPS} groups on {_MOST_CLASSES} classes, but {quoted(column)} has "
            f"{values.n_unique():,} values, and there are {len(data.classes):,} classes. Merge some."
        )
    if pl.DataFrame([data.votes["item"], values.alias("value")]).n_unique() == data.votes["item"].n_unique():
        raise UnevenError(
            f"No item has votes with two values of {quoted(column)}, so they cannot be compared on the same items. "
            "--by takes a column about annotators; attributes can be added with --annotators."
        )


class _Votes:
    """`outcomes` has a row per vote, less the mean of its item: a column per class, or one for a scale."""

    def __init__(self, data: Annotations) -> None:
        self.data = data
        self.item: Ints = data.votes["item"].to_numpy()
        self.person: Ints = data.votes["annotator"].to_numpy()
        self.sizes = np.maximum(np.bincount(self.item, minlength=len(data)), 1)
        self.names = [ON_THE_SCALE] if data.ordinal else data.classes
        choices = data.choices()
        outcomes = (choices @ np.arange(len(data.classes)))[:, None] if data.ordinal else choices.toarray()
        self.outcomes = outcomes - (_sums(self.item, outcomes, len(data)) / self.sizes[:, None])[self.item]

    def group(self, name: str, is_member: Bools, comparisons: int) -> Group:
        centred = is_member - (np.bincount(self.item, is_member, len(self.data)) / self.sizes)[self.item]
        is_shared = centred != 0
        own = is_member & is_shared
        people, others = (len(np.unique(self.person[side])) for side in (own, ~is_member & is_shared))
        too_small = min(people, others) < FEWEST_IN_A_GROUP
        gaps = {}
        if people:
            estimates = centred @ self.outcomes / (centred @ centred)
            margins = None if too_small else self._margins(centred, is_member, estimates, comparisons)
            for at, outcome in enumerate(self.names):
                gap = float(estimates[at])
                interval = None if margins is None else (gap - float(margins[at]), gap + float(margins[at]))
                gaps[outcome] = Gap(gap, interval)
        differs = any(gap.is_clear for gap in gaps.values())
        return Group(name, people, len(np.unique(self.item[own])), int(own.sum()), too_small, differs, gaps)

    def _margins(self, centred: Floats, is_member: Bools, estimates: Floats, comparisons: int) -> Floats:
        """From the jackknife over people, with Bonferroni's correction."""
        from scipy.special import ndtri, stdtrit

        people = len(self.data.annotators)
        # Without one of its n votes, an item's sum of products falls by n / (n - 1) times that vote's own.
        leverage = centred * (self.sizes / np.maximum(self.sizes - 1, 1))[self.item]
        products = _sums(self.person, leverage[:, None] * self.outcomes, people)
        squares = np.bincount(self.person, leverage * centred, people)
        remaining = np.maximum(centred @ centred - squares, 1e-9)[:, None]
        changes = (squares[:, None] * estimates - products) / remaining

        # A few busy people count for fewer than their number.
        weights = [np.bincount(self.person[side], centred[side] ** 2) for side in (is_member, ~is_member)]
        effective = np.array([each.sum() ** 2 / (each @ each) for each in weights])
        freedom = (1 / effective).sum() ** 2 / (1 / effective**2 / np.maximum(effective - 1, 0.1)).sum()
        margins: Floats = stdtrit(freedom, 1 - 0.025 / comparisons) * np.sqrt((changes**2).sum(axis=0))
        by_lot: Floats = ndtri(1 - 0.025 / comparisons) * self._std_by_lot(centred, is_member)
        return np.maximum(margins, by_lot)

    def _std_by_lot(self, centred: Floats, is_member: Bools) -> Floats:
        """How the gap would vary if people were put in the group by lot.

        The jackknife misses the case that a few busy people with one quirk all happen to be on one side.
        """
        voters = np.unique(self.person)
        sums = _sums(self.person, self.outcomes, len(self.data.annotators))[voters]
        share = len(np.unique(self.person[is_member])) / len(voters)
        std: Floats = np.sqrt(len(voters) * share * (1 - share)) * sums.std(axis=0, ddof=1) / (centred @ centred)
        return std

    def division(self, is_member: Bools) -> Floats:
        """For each item, the sum of squares between the group and the others, which grows with their votes."""
        members = np.bincount(self.item, is_member, len(self.data))
        sums = _sums(self.item[is_member], self.outcomes[is_member], len(self.data))
        between: Floats = (sums**2).sum(axis=1) * self.sizes / np.maximum(members * (self.sizes - members), 1)
        return between


def _sums(row: Ints, values: Floats, rows: int) -> Floats:
    return np.column_stack([np.bincount(row, column, rows) for column in values.T])


def _most_dividing(votes: _Votes, members: dict[str, Bools]) -> tuple[DividingItem, ...]:
    data, names = votes.data, list(members)
    divisions = np.array([votes.division(is_member) for is_member in members.values()]).round(9)
    choices = data.choices()

    def counts(chosen: Bools) -> dict[str, float]:
        totals = choices[np.flatnonzero(chosen)].sum(axis=0).tolist()
        return {name: total for name, total in zip(data.classes, totals, strict=True) if total}

    items = []
    for position in np.argsort(-divisions.max(axis=0), kind="stable")[:_ITEMS_LISTED]:
        if divisions[:, position].max() > 0:
            name, on_item = names[divisions[:, position].argmax()], votes.item == position
            text = str(data.to_items(np.array([position]))[0])
            sides = counts(on_item & members[name]), counts(on_item & ~members[name])
            items.append(DividingItem(data.items["id"][int(position)], text, name, *sides))
    return tuple(items)
