"""A paper's claims that one row beats another, each judged by an interval over seeds and items."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import stats

from uneven.data.types import Floats

Score = Literal["kl", "accuracy"]
Verdict = Literal["holds", "does not hold", "cannot be told"]


@dataclass(frozen=True)
class Claim:
    """`better` and `worse` name rows of one table."""

    wording: str
    better: str
    worse: str
    score: Score = "kl"


def gain_with_interval(gains: Floats) -> tuple[float, tuple[float, float]]:
    """The mean of a gain per seed and item, and its 95% interval. With one seed, that covers the items alone.

    Seeds and items each add a variance. The few seeds' is itself uncertain, which Satterthwaite's degrees of freedom
    allow for.
    """
    means = [each for each in (gains.mean(axis=0), gains.mean(axis=1)) if len(each) > 1]
    variances = np.array([each.var(ddof=1) / len(each) for each in means])
    gain, margin = float(gains.mean()), 0.0
    if variances.any():
        freedom = variances.sum() ** 2 / (variances**2 / [len(each) - 1 for each in means]).sum()
        margin = float(stats.t.ppf(0.975, freedom) * np.sqrt(variances.sum()))
    return gain, (gain - margin, gain + margin)


def verdict_for(interval: tuple[float, float]) -> Verdict:
    low, high = interval
    if low > 0:
        return "holds"
    return "does not hold" if high < 0 else "cannot be told"
