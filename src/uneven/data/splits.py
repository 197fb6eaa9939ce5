"""Holding items out, and cutting votes down to a budget."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from uneven.data import draws
from uneven.data.annotations import Annotations
from uneven.data.clusters import duplicates_and_groups
from uneven.data.types import Bools, Floats, Ints
from uneven.support.console import log
from uneven.support.display import Shown
from uneven.support.errors import UnevenError, counted, require_whole

_MOST_VOTES_TO_SHUFFLE = 1000  # on one item; more are drawn from their counts, without a row for each


@dataclass(frozen=True, repr=False)
class Split(Shown):
    train: Annotations
    test: Annotations

    def summary(self) -> str:
        return f"{counted(len(self.train), 'item')} to train on, {len(self.test):,} to test on"

    def to_frame(self) -> pl.DataFrame:
        """A row per item, with the `part` that it is in."""
        frames = (
            part.to_frame().with_columns(part=pl.lit(name))
            for name, part in (("train", self.train), ("test", self.test))
        )
        return pl.concat(frames, how="diagonal_relaxed")


def split(
    data: Annotations,
    *,
    test: float = 0.2,
    budget: int | None = None,
    single: int | None = None,
    multi: int | None = None,
    votes_per_item: int | None = None,
    seed: int = 0,
) -> Split:
    """Hold out a test set, and cut the other items' votes down to a budget if one is given.

    `test` is a number of labelled items, or below 1 a share of them; multi items are taken first. The
    budget is `single` items with one vote and `multi` items with `votes_per_item` (10, or 2 for the task
    `tag`). Given `budget`, whichever of `single` and `multi` is not stated takes the remaining votes.
    Items that lose their votes stay as unlabelled.

    >>> data = uneven.Annotations.from_counts(list("abcdefgh"), [[6, 4]] * 8, classes=["no", "yes"])
    >>> uneven.split(data, test=2, budget=13, multi=1).train
    <Annotations: 6 items (3 single, 1 multi, 2 unlabelled), 13 votes, 2 classes>
    """
    require_whole("seed", seed)
    rng = np.random.default_rng(seed)
    items = data.any_question()
    size = _test_size(test, int(items.labelled.sum()))
    is_chosen = np.any([draws.chosen(part) for part in data.by_question().values()], axis=0)
    is_test = hold_out(items, size, rng, spared=is_chosen)
    if is_test.sum() < size and is_chosen[~is_test].any():
        log.info("The test set has only items that were drawn at random. Those that `plan` chose are not typical.")
    if size and not is_test.any():
        raise UnevenError("All labelled items are in one group, so none can be held out. Choose another --group.")
    train = data[~is_test]
    if (budget, single, multi) != (None, None, None):
        if votes_per_item is None:
            votes_per_item = items.voting.usual_votes
        single, multi = _allocation(budget, single, multi, votes_per_item)
        train = cut_to_budget(train, single, multi, votes_per_item, rng)
    elif votes_per_item is not None:
        raise UnevenError("--votes-per-item needs --multi, the number of items that get so many votes.")
    return Split(train, data[is_test])


def hold_out(
    data: Annotations, size: int, rng: np.random.Generator, *, multi_first: bool = True, spared: Bools | None = None
) -> Bools:
    """Choose whole groups with about `size` labelled items between them. Near copies count as a group.

    Some labelled item always stays behind, and so do the `spared` items unless there are no others.
    """
    groups = data.clusters if size else duplicates_and_groups(data.items)  # with nothing to hold out, no search
    labelled = np.bincount(groups, data.labelled)
    order = rng.permutation(np.flatnonzero(labelled))
    if spared is not None and not (is_spared := np.isin(order, groups[spared])).all():
        order = order[~is_spared]
    if multi_first:
        order = _multi_first(order, groups, data)
    return np.isin(groups, groups_that_fit(order, labelled, size))


def groups_that_fit(order: Ints, sizes: Floats | Ints, size: int) -> list[int]:
    """The first in this order that have about `size` items between them. They are never all of the groups."""
    chosen = []
    room = min(size, sizes.sum() - 1)
    for group in order:
        if room <= 0:
            break
        if sizes[group] <= room:
            chosen.append(group)
            room -= sizes[group]
    if size and not chosen and len(order) > 1:  # every group is too large, so take the smallest
        chosen = [order[sizes[order].argmin()]]
    return chosen


def folds_of(data: Annotations, count: int, rng: np.random.Generator) -> Ints:
    """A fold for each item, with groups and near copies kept together, and multi items spread evenly."""
    groups = data.clusters
    order = _multi_first(rng.permutation(groups.max() + 1), groups, data)
    rank_of_group = order.argsort()
    folds: Ints = rank_of_group[groups] % count
    return folds


def cut_to_budget(
    data: Annotations, single: int, multi: int, votes_per_item: int, rng: np.random.Generator
) -> Annotations:
    """With several questions, an item keeps so many votes on each."""
    available = data.any_question().votes_per_item
    have_enough = np.flatnonzero(available >= votes_per_item)
    if len(have_enough) < multi:
        raise UnevenError(
            f"The budget needs {counted(multi, 'item')} with {votes_per_item} votes, but only {len(have_enough):,} "
            "training items have so many. Lower --multi, --votes-per-item or --test."
        )
    keep = np.zeros(len(data), dtype=np.int64)
    keep[rng.choice(have_enough, multi, replace=False)] = votes_per_item
    rest = np.flatnonzero((available > 0) & (keep == 0))
    if len(rest) < single:
        raise UnevenError(
            f"The budget needs {counted(single, 'single item')}, but only {len(rest):,} labelled training "
            "items are left for that. Lower --budget or --single, or raise --multi."
        )
    keep[rng.choice(rest, single, replace=False)] = 1
    parts = data.by_question().values()
    return Annotations.of_questions([sample_votes(each, np.minimum(keep, each.votes_per_item), rng) for each in parts])


def sample_votes(data: Annotations, keep: Ints, rng: np.random.Generator) -> Annotations:
    """Keep `keep[i]` of item i's votes, drawn without replacement."""
    rows, is_huge = data.voting.counted(data.votes), data.votes_per_item > _MOST_VOTES_TO_SHUFFLE
    parts = [_shuffled_and_cut(rows, np.where(is_huge, 0, keep), rng)]
    for item in np.flatnonzero(is_huge & (keep > 0)):
        parts.append(_drawn_from_counts(rows.filter(pl.col("item") == item), keep[item], rng))
    votes = data.voting.kept(data.votes, pl.concat(parts))
    # A stored majority would give away the votes that were cut.
    items = data.items.with_columns(majority=pl.lit(None, pl.String), soft=False)
    return replace(data, items=items, votes=votes)


def whole_counts(counts: Floats, rng: np.random.Generator) -> Ints:
    """The counts with the fractions from split double picks rounded at random, so that each row keeps its sum."""
    if not (counts % 1).any():
        return counts.astype(np.int64)
    running_totals = np.floor(counts.cumsum(axis=1).round(6) + rng.random((len(counts), 1)))
    rounded: Ints = np.diff(running_totals, axis=1, prepend=0).astype(np.int64)
    return rounded


def draw_votes(counts: Ints, sizes: Ints, rng: np.random.Generator) -> Ints:
    """So many votes from each row of counts, without replacement."""
    drawn = np.zeros_like(counts)
    in_later_classes = counts.sum(axis=1)
    for label in range(counts.shape[1]):
        in_later_classes = in_later_classes - counts[:, label]
        drawn[:, label] = _drawn_of_one_kind(counts[:, label], in_later_classes, sizes, rng)
        sizes = sizes - drawn[:, label]
    return drawn


def _drawn_of_one_kind(own: Ints, others: Ints, sizes: Ints, rng: np.random.Generator) -> Ints:
    """NumPy draws only from under a billion. With more, it hardly matters that each vote is put back."""
    fits, drawn = np.maximum(own, others) < 10**9, np.zeros_like(own)
    drawn[fits] = rng.hypergeometric(own[fits], others[fits], sizes[fits])
    drawn[~fits] = rng.binomial(sizes[~fits], own[~fits] / (own + others)[~fits])
    return drawn.clip(sizes - others, own)


def _shuffled_and_cut(votes: pl.DataFrame, keep: Ints, rng: np.random.Generator) -> pl.DataFrame:
    votes = votes.filter(pl.Series(keep > 0).gather(votes["item"]))
    one_by_one = votes[np.repeat(np.arange(len(votes)), votes["weight"].to_numpy().astype(int))]
    lots = pl.DataFrame({"item": one_by_one["item"], "draw": rng.random(len(one_by_one))})
    rank_in_item = lots.select(pl.col("draw").rank("ordinal").over("item")).to_series()
    return one_by_one.filter(rank_in_item <= pl.Series(keep).gather(lots["item"])).with_columns(weight=1.0)


def _drawn_from_counts(votes: pl.DataFrame, size: int, rng: np.random.Generator) -> pl.DataFrame:
    counts = votes["weight"].to_numpy().astype(np.int64)
    drawn = rng.choice(counts.sum(), size, replace=False)
    weights = np.bincount(counts.cumsum().searchsorted(drawn, side="right"), minlength=len(counts))
    return votes.with_columns(weight=weights.astype(float)).filter(pl.col("weight") > 0)


def _test_size(test: float, labelled: int) -> int:
    if test < 0 or (test >= 1 and test % 1):
        raise UnevenError("--test is a whole number of items or a share below 1.")
    size = max(1, round(test * labelled)) if 0 < test < 1 else int(test)
    if size and size >= labelled:
        raise UnevenError(
            f"A test set of {counted(size, 'item')} leaves no votes to train on: {labelled:,} are labelled. "
            "Lower --test."
        )
    return size


def _allocation(budget: int | None, single: int | None, multi: int | None, each: int) -> tuple[int, int]:
    """The numbers of single and multi items."""
    if each < 2 or min(budget or 0, single or 0, multi or 0) < 0:
        raise UnevenError("--votes-per-item is at least 2, and --budget, --single and --multi are not negative.")
    if budget is None:
        return single or 0, multi or 0
    if multi is None:
        multi = 0 if single is None else max(0, budget - single) // each
    if single is None:
        single = max(0, budget - multi * each)
    if single + multi * each != budget:
        raise UnevenError(
            f"{single:,} single items and {multi:,} with {each} votes make {single + multi * each:,} votes, "
            f"not the budget of {budget:,}. Change --budget, --single or --multi."
        )
    return single, multi


def _multi_first(order: Ints, groups: Ints, data: Annotations) -> Ints:
    """The same order of groups, but with those that have a multi item before the others."""
    has_no_multi = np.bincount(groups, data.multi) == 0
    return order[np.argsort(has_no_multi[order], kind="stable")]
