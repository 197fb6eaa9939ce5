"""Bootstrap intervals. Every score is resampled with the same items, so differences are paired."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from uneven.data.types import Floats
from uneven.scoring.results import Difference, Interval

RESAMPLES = 1000

# For one model: each score's value on all items, followed by its value in each resample.
Resampled = dict[str, Floats]


def resampled_means(values: Mapping[str, Mapping[str, Floats]], seed: int) -> dict[str, Resampled]:
    """Takes a value per model, score and item. NaN marks an item for which a score is undefined."""
    keys = [(model, score) for model, scores in values.items() for score in scores]
    table = np.array([values[model][score] for model, score in keys], dtype=float)
    sums_and_sizes, items = np.vstack([np.nan_to_num(table), ~np.isnan(table)]), table.shape[1]
    rng = np.random.default_rng(seed)
    draws = (np.bincount(rng.integers(items, size=items), minlength=items) for _ in range(RESAMPLES))
    totals = [sums_and_sizes.sum(axis=1), *(sums_and_sizes @ weights for weights in draws)]
    sums, sizes = np.split(np.array(totals).T, 2)
    means = dict(zip(keys, np.divide(sums, sizes, out=np.full_like(sums, np.nan), where=sizes > 0), strict=True))
    return {
        model: {score: means[model, score] for score in scores if not np.isnan(means[model, score][0])}
        for model, scores in values.items()
    }


def estimates(resampled: Resampled) -> dict[str, float]:
    return {score: float(values[0]) for score, values in resampled.items()}


def intervals(resampled: Resampled) -> dict[str, Interval]:
    bounds = {score: np.nanquantile(values[1:], [0.025, 0.975]) for score, values in resampled.items()}
    return {score: (float(low), float(high)) for score, (low, high) in bounds.items()}


def differences(resampled: Mapping[str, Resampled]) -> tuple[Difference, ...]:
    def between(first: str, second: str) -> Difference:
        gaps = {score: values - resampled[second][score] for score, values in resampled[first].items()}
        return Difference(first, second, estimates(gaps), intervals(gaps))

    return tuple(between(first, second) for first, second in combinations(resampled, 2))
