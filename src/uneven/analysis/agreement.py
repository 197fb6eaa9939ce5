"""Krippendorff's alpha: 1 where people always agree, 0 where they agree as often as chance would have it."""

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.types import Floats


def pairwise_agreement(data: Annotations) -> float | None:
    """The mean over multi items of the share of pairs of votes that are the same."""
    paired = data.votes_per_item >= 2
    if not paired.any():
        return None
    sizes = data.totals[paired]
    return float(((data.counts[paired].power(2).sum(axis=1) - sizes).clip(0) / (sizes * (sizes - 1))).mean())


def krippendorff_alpha(data: Annotations, *, ordinal: bool = False) -> float | None:
    """None where it is undefined: without multi items, or where all their votes are for one class."""
    if not ordinal:  # two sets of boxes are as far apart as the number of boxes in which they differ
        observed, expected = disagreements(data)
        return float(1 - observed.sum() / expected.sum()) if expected.any() else None
    paired = data.votes_per_item >= 2
    counts, sizes = data.counts[paired], data.totals[paired]
    per_class = counts.sum(axis=0)
    if np.count_nonzero(per_class) < 2:
        return None
    # Each sum runs over pairs of votes, in a closed form that needs no class-by-class matrix.
    total = per_class.sum()
    ranks = (np.cumsum(per_class) - per_class / 2) / total
    within = sizes * (counts @ ranks**2) - (counts @ ranks) ** 2
    overall = total * (per_class @ ranks**2) - (per_class @ ranks) ** 2
    return float(1 - (within / (sizes - 1)).sum() / (overall / (total - 1)))


def disagreements(data: Annotations) -> tuple[Floats, Floats]:
    """For each class or box, between votes on one item, and between any two."""
    paired = data.votes_per_item >= 2
    ticks, sizes = data.counts[paired], data.totals[paired]
    observed = (sizes / (sizes - 1)) @ ticks - (1 / (sizes - 1)) @ ticks.power(2)
    per_box, total = ticks.sum(axis=0), sizes.sum()
    return observed, per_box * (total - per_box) / max(1, total - 1)
