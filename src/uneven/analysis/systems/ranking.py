"""From each system's interval to differences, ranks, and the votes that would settle who is best."""

import math

import numpy as np
from scipy import special, stats

from uneven.analysis.systems.designs import Corrected, Design
from uneven.data.types import Floats, Ints

TAIL = 0.025

_Z_95, _Z_POWER = 1.96, 0.84  # the second makes a settled verdict four times in five
_MOST_TIMES_THE_VOTES = 1000


def lowest_differences(design: Design, corrected: Corrected, tail: float) -> Floats:
    """The low end for each row's score minus each column's, from their own uneven intervals (Zou and Donner 2008)."""
    usual, ends = design.ends(corrected, TAIL), design.shown(design.ends(corrected, tail))
    stds = np.maximum(np.ptp(usual, axis=1) / 2 / _Z_95, np.sqrt(corrected.covariance.diagonal()) + 1e-12)
    correlations = corrected.covariance / np.outer(stds, stds)
    scores = design.shown(corrected.scores).clip(*ends.T)
    down, up = (scores - ends[:, 0])[:, None], ends[:, 1] - scores
    lowest: Floats = scores[:, None] - scores - np.sqrt((down**2 + up**2 - 2 * correlations * down * up).clip(0))
    return lowest


def joint_tail(systems: int) -> float:
    """For each difference, so that all of them hold together 95% of the time (Tukey)."""
    return float(special.ndtr(-stats.studentized_range.ppf(1 - 2 * TAIL, max(systems, 2), np.inf) / math.sqrt(2)))


def growth_to_settle(corrected: Corrected, estimates: Floats, leader: int, rivals: Ints, room: float) -> float | None:
    """How many times the voted items would tell the leader from each rival. The corpus has `room` times as many."""

    def of_difference(covariance: Floats) -> Floats:
        return np.asarray(covariance[leader, leader] + covariance.diagonal()[rivals] - 2 * covariance[leader, rivals])

    fixed = np.minimum(of_difference(corrected.of_judges), of_difference(corrected.covariance))
    shrinking = of_difference(corrected.covariance) - fixed
    wanted = np.maximum((estimates[leader] - estimates[rivals]) / (_Z_95 + _Z_POWER), 1e-9) ** 2
    within_corpus = shrinking / np.maximum(wanted - fixed, 1e-30)
    growth = float(np.where(within_corpus <= room, within_corpus, (shrinking + fixed * room) / wanted).max())
    return growth if growth <= _MOST_TIMES_THE_VOTES else None
