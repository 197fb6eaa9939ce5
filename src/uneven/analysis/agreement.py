"""Krippendorff's alpha: 1 where people always agree, 0 where they agree as often as chance would have it."""

import numpy as np

from uneven.analysis.boxes import pooled_alpha
from uneven.data.annotations import Annotations
from uneven.tasks import TASKS


def pairwise_agreement(data: Annotations) -> float | None:
    """The mean over multi items of the share of pairs of votes that are the same."""
    paired = data.votes_per_item >= 2
    if not TASKS[data.task].has_distribution or not paired.any():
        return None
    sizes = data.totals[paired]
    return float(((data.counts[paired].power(2).sum(axis=1) - sizes).clip(0) / (sizes * (sizes - 1))).mean())


def krippendorff_alpha(data: Annotations, *, ordinal: bool = False) -> float | None:
    """None where it is undefined: without multi items, or where all their votes are for one class."""
    if data.has_boxes:
        return pooled_alpha(data)
    paired = data.votes_per_item >= 2
    if not TASKS[data.task].has_distribution or not paired.any():
        return None
    counts, sizes = data.counts[paired], data.totals[paired]
    per_class = counts.sum(axis=0)
    if np.count_nonzero(per_class) < 2:
        return None
    total = per_class.sum()
    # Each sum runs over pairs of votes, in a closed form that needs no class-by-class matrix.
    if ordinal:
        ranks = (np.cumsum(per_class) - per_class / 2) / total
        within = sizes * (counts @ ranks**2) - (counts @ ranks) ** 2
        overall = total * (per_class @ ranks**2) - (per_class @ ranks) ** 2
    else:
        within = sizes**2 - counts.power(2).sum(axis=1)
        overall = total**2 - per_class @ per_class
    return float(1 - (within / (sizes - 1)).sum() / (overall / (total - 1)))
