"""Holding items out, and cutting votes down to a budget."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.items import CONTENT
from uneven.data.types import Bools, Ints
from uneven.errors import UnevenError, counted, require_whole


@dataclass(frozen=True)
class Split:
    train: Annotations
    test: Annotations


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
    """
    if test < 0 or (test >= 1 and test % 1):
        raise UnevenError("--test is a whole number of items or a share below 1.")
    require_whole("seed", seed)
    rng = np.random.default_rng(seed)
    labelled = int(data.labelled.sum())
    size = int(test) if test >= 1 or not test else max(1, round(test * labelled))
    if size and size >= labelled:
        raise UnevenError(
            f"A test set of {counted(size, 'item')} leaves no votes to train on: {labelled:,} are labelled. "
            "Lower --test."
        )
    held = hold_out(data, size, rng)
    if size and not held.any():
        raise UnevenError("All labelled items are in one group, so none can be held out. Choose another --group.")
    train = data[~held]
    if (budget, single, multi) != (None, None, None):
        each = (2 if data.task == "tag" else 10) if votes_per_item is None else votes_per_item
        train = cut_to_budget(train, *_allocation(budget, single, multi, each), each, rng)
    elif votes_per_item is not None:
        raise UnevenError("--votes-per-item needs --multi, the number of items that get so many votes.")
    return Split(train, data[held])


def hold_out(data: Annotations, size: int, rng: np.random.Generator, *, multi_first: bool = True) -> Bools:
    """Choose whole groups with about `size` labelled items between them.

    Some labelled item always stays behind.
    """
    groups = _groups(data)
    labelled, multi = (np.bincount(groups, kind) for kind in (data.labelled, data.multi))
    order = rng.permutation(np.flatnonzero(labelled))
    if multi_first:
        order = order[np.argsort(multi[order] == 0, kind="stable")]
    chosen, room = [], min(size, labelled.sum() - 1)
    for group in order:
        if room <= 0:
            break
        if labelled[group] <= room:
            chosen.append(group)
            room -= labelled[group]
    if size and not chosen and len(order) > 1:
        chosen = [order[labelled[order].argmin()]]
    return np.isin(groups, chosen)


def folds_of(data: Annotations, count: int, rng: np.random.Generator) -> Ints:
    """A fold for each item, with groups kept whole and multi items spread evenly."""
    groups = _groups(data)
    order = rng.permutation(groups.max() + 1)
    order = order[np.argsort(np.bincount(groups, data.multi)[order] == 0, kind="stable")]
    folds: Ints = order.argsort()[groups] % count
    return folds


def cut_to_budget(
    data: Annotations, single: int, multi: int, votes_per_item: int, rng: np.random.Generator
) -> Annotations:
    available = data.votes_per_item
    deep = np.flatnonzero(available >= votes_per_item)
    if len(deep) < multi:
        raise UnevenError(
            f"The budget needs {counted(multi, 'item')} with {votes_per_item} votes, but only {len(deep):,} "
            "training items have so many. Lower --multi, --votes-per-item or --test."
        )
    keep = np.zeros(len(data), dtype=np.int64)
    keep[rng.choice(deep, multi, replace=False)] = votes_per_item
    rest = np.flatnonzero((available > 0) & (keep == 0))
    if len(rest) < single:
        raise UnevenError(
            f"The budget needs {counted(single, 'single item')}, but only {len(rest):,} labelled training "
            "items are left for that. Lower --budget or --single, or raise --multi."
        )
    keep[rng.choice(rest, single, replace=False)] = 1
    return sample_votes(data, keep, rng)


def sample_votes(data: Annotations, keep: Ints, rng: np.random.Generator) -> Annotations:
    """Keep `keep[i]` of item i's votes, drawn without replacement."""
    votes = data.votes.filter(pl.Series(keep > 0).gather(data.votes["item"]))
    each = votes[np.repeat(np.arange(len(votes)), votes["weight"].to_numpy().astype(int))]
    drawn = (
        each.with_columns(weight=1.0, luck=rng.random(len(each)), keep=keep[each["item"].to_numpy()])
        .filter(pl.col("luck").rank("ordinal").over("item") <= pl.col("keep"))
        .drop("luck", "keep")
    )
    # A stored majority would give away the votes that were cut.
    items = data.items.with_columns(majority=pl.lit(None, pl.String), soft=False)
    return replace(data, items=items, votes=drawn)


def draw_votes(counts: Ints, sizes: Ints, rng: np.random.Generator) -> Ints:
    """So many votes from each row of counts, without replacement."""
    drawn, later = np.zeros_like(counts), counts.sum(axis=1)
    for label in range(counts.shape[1]):
        later = later - counts[:, label]
        drawn[:, label] = rng.hypergeometric(counts[:, label], later, sizes)
        sizes = sizes - drawn[:, label]
    return drawn


def _allocation(budget: int | None, single: int | None, multi: int | None, each: int) -> tuple[int, int]:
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


def _groups(data: Annotations) -> Ints:
    """A number per item, shared by items in one group and by items with the same text."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    row = pl.col("row")
    links = data.items.with_row_index("row").select(
        by_group=pl.when(pl.col("group").is_null()).then(row).otherwise(row.first().over("group")),
        by_text=pl.when(pl.col("text") == "").then(row).otherwise(row.first().over(CONTENT)),
    )
    edges = (np.tile(np.arange(len(data)), 2), np.concatenate([links["by_group"], links["by_text"]]))
    graph = coo_array((np.ones(2 * len(data)), edges), shape=(len(data), len(data)))
    groups: Ints = connected_components(graph, directed=False)[1]
    return groups
