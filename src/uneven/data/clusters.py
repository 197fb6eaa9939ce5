"""Items that are not independent of one another: duplicates, reposts, near copies, and those in one group."""

import numpy as np
import polars as pl

from uneven.data.hashes import as_first_posted
from uneven.data.items import duplicate_key
from uneven.data.near_copies import similar_pairs
from uneven.data.types import Ints

COUNTED_ONCE = "with near copies and groups counted once"
_LARGEST_SHARE = 0.2  # of all items; so many near copies come from a template


def clusters_of(items: pl.DataFrame) -> Ints:
    """A number per item, from 0, shared by the items that count as one."""
    exact, texts = duplicates_and_groups(items), items.select(duplicate_key()).to_series()
    if not len(items):
        return exact
    firsts, count = texts.arg_unique().to_numpy(), exact.max() + 1
    joined = connected(exact[firsts][similar_pairs(texts.gather(firsts))], count)[exact]
    is_template = np.bincount(joined)[joined] > _LARGEST_SHARE * len(items)
    first_of_joined = np.full(count, count)
    np.minimum.at(first_of_joined, joined, exact)
    return renumbered(np.where(is_template, exact, first_of_joined[joined]))


def duplicates_and_groups(items: pl.DataFrame) -> Ints:
    row = pl.col("row")
    links = items.with_row_index("row").select(
        by_group=pl.when(pl.col("group").is_null()).then(row).otherwise(row.first().over("group")),
        by_text=pl.when(pl.col("text") == "", pl.col("embedding").is_null())
        .then(row)
        .otherwise(row.first().over(as_first_posted(duplicate_key()))),
    )
    if not items["group"].count():
        return renumbered(links["by_text"].to_numpy())
    edges = np.array([np.tile(np.arange(len(items)), 2), np.concatenate([links["by_group"], links["by_text"]])])
    return connected(edges, len(items))


def connected(edges: Ints, count: int) -> Ints:
    """A number for each of `count` nodes, shared by those that the edges join. `edges` has two rows of nodes."""
    from scipy.sparse import coo_array  # here, because it is slow to import
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(count, count))
    components: Ints = connected_components(graph, directed=False)[1]
    return components


def renumbered(clusters: Ints) -> Ints:
    """From 0 and without gaps, as after leaving some items out."""
    return np.unique(clusters, return_inverse=True)[1]


def independent_items(clusters: Ints) -> float:
    """How many independent items these are worth if each cluster counts once (Kish's effective sample size)."""
    sizes = np.bincount(clusters).astype(float)
    return float(len(clusters) ** 2 / (sizes @ sizes)) if len(clusters) else 0.0
