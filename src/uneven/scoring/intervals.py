"""95% intervals for means over items. A cluster of near copies or a group counts as one draw.

A small sample often has no case of a rare event, and then shows no variance for it. So each interval allows for
about one item that the sample missed, as exact binomial intervals do.
"""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.clusters import independent_items, renumbered
from uneven.data.types import Floats, Ints
from uneven.scoring import baselines
from uneven.scoring.results import Difference, Interval

RESAMPLES = 1000

_Z_95 = 1.96
_IMAGINED_ITEMS = 120
_IMAGINED_WEIGHT = 1.5  # of all of them together, in clusters

# For one model: each score's value on all items, followed by its value in each resample.
Resampled = dict[str, Floats]
# For each model and score, a value per item. NaN marks an item for which a score is undefined.
Values = Mapping[str, Mapping[str, Floats]]


def imagined_votes(data: Annotations, seed: int) -> tuple[Ints, Floats]:
    """The positions of some items, each with shares in which everyone chose one class, whichever the item allows."""
    positions = np.random.default_rng(seed).integers(len(data), size=_IMAGINED_ITEMS)
    available = np.count_nonzero(baselines.uniform(data[positions]), axis=1)
    labels = ((np.arange(_IMAGINED_ITEMS) + 0.5) / _IMAGINED_ITEMS * available).astype(int)
    return positions, np.equal.outer(labels, np.arange(len(data.classes))).astype(float)


def resampled_means(values: Values, clusters: Ints, seed: int, imagined: Values | None = None) -> dict[str, Resampled]:
    """A bootstrap of the clusters. Every score is resampled with the same ones, so differences are paired.

    `imagined` has the scores of the `imagined_votes`, which get a small random weight in each resample.
    """
    keys = [(model, score) for model, scores in values.items() for score in scores]
    unknown = np.full(_IMAGINED_ITEMS, np.nan)
    table = np.array(
        [np.r_[values[model][score], (imagined or {}).get(model, {}).get(score, unknown)] for model, score in keys]
    )
    defined_values, is_defined = np.nan_to_num(table), (~np.isnan(table)).astype(float)

    def means_with(weights: Floats) -> Floats:
        sums, sizes = defined_values @ weights, is_defined @ weights
        means: Floats = np.divide(sums, sizes, out=np.full_like(sums, np.nan), where=sizes > 0)
        return means

    rng, clusters = np.random.default_rng(seed), renumbered(clusters)
    count, independent = clusters.max() + 1, independent_items(clusters)
    # Drawing fewer than there are widens the intervals of a small sample, as Student's t does.
    draws = max(1, round(count * (1 - 1 / independent) * (_Z_95 / _t_95(independent)) ** 2))

    def resample() -> Floats:
        times_drawn = np.bincount(rng.integers(count, size=draws), minlength=count)[clusters] * count / draws
        of_imagined = rng.gamma(_IMAGINED_WEIGHT / _IMAGINED_ITEMS, len(clusters) / independent, _IMAGINED_ITEMS)
        return means_with(np.r_[times_drawn, of_imagined])

    as_they_are = means_with(np.r_[np.ones(len(clusters)), np.zeros(_IMAGINED_ITEMS)])
    means = dict(zip(keys, np.array([as_they_are, *(resample() for _ in range(RESAMPLES))]).T, strict=True))
    return {
        model: {score: means[model, score] for score in scores if not np.isnan(means[model, score][0])}
        for model, scores in values.items()
    }


def estimates(resampled: Resampled) -> dict[str, float]:
    return {score: float(values[0]) for score, values in resampled.items()}


def intervals(resampled: Resampled) -> dict[str, Interval]:
    found = {}
    for score, values in resampled.items():
        low, high = np.nanquantile(values[1:], [0.025, 0.975])
        found[score] = float(min(low, values[0])), float(max(high, values[0]))
    return found


def differences(resampled: Mapping[str, Resampled]) -> tuple[Difference, ...]:
    def between(first: str, second: str) -> Difference:
        gaps = {score: values - resampled[second][score] for score, values in resampled[first].items()}
        return Difference(first, second, estimates(gaps), intervals(gaps))

    return tuple(between(first, second) for first, second in combinations(resampled, 2))


def standard_error(values: Floats, clusters: Ints) -> float:
    """Of the mean of values that come from two or more clusters."""
    sums = np.bincount(renumbered(clusters), values - values.mean())
    return float(np.sqrt(sums @ sums * len(sums) / (len(sums) - 1)) / len(values))


def mean_interval(
    values: Floats,
    clusters: Ints,
    limits: Interval,
    other_variance: float = 0.0,
    *,
    tail: float = 0.025,
    unseen: float = 1.0,
) -> Interval:
    """For the mean of values that can lie anywhere within `limits`, without resampling.

    Each end takes `unseen` more clusters at its limit, and follows the skew of the values (after Gaffke 2005). For
    values of 0 and 1 that is close to the exact binomial interval. `other_variance` is that of an independent term.
    """
    from scipy.stats import pearson3

    clusters = renumbered(clusters)
    size = len(values) / independent_items(clusters)
    sizes, weights = np.r_[np.bincount(clusters), size], np.r_[np.ones(clusters.max() + 1), unseen]
    ends = []
    for limit, level in zip(limits, (tail, 1 - tail), strict=True):
        sums = np.r_[np.bincount(clusters, values), size * limit]
        mean = weights @ sums / (weights @ sizes)
        deviations = (sums - mean * sizes) / (weights @ sizes)
        std = max(np.sqrt(weights @ deviations**2 + other_variance), 1e-12)
        ends.append(float(mean + std * pearson3.ppf(level, 2 * weights @ deviations**3 / std**3)))
    return min(ends[0], float(values.mean())), max(ends[1], float(values.mean()))


def _t_95(items: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(items - 1, 1), 0.975))
