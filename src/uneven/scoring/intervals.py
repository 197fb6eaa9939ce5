"""Bootstrap intervals. Every score is resampled with the same items, so differences are paired."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from uneven.data.types import Floats, Ints
from uneven.scoring.results import Difference, Interval

RESAMPLES = 1000

# For one model: each score's value on all items, followed by its value in each resample.
Resampled = dict[str, Floats]


def resampled_means(values: Mapping[str, Mapping[str, Floats]], seed: int) -> dict[str, Resampled]:
    """Takes a value per model, score and item. NaN marks an item for which a score is undefined."""
    keys = [(model, score) for model, scores in values.items() for score in scores]
    table = np.array([values[model][score] for model, score in keys], dtype=float)
    items = table.shape[1]
    defined_values, is_defined = np.nan_to_num(table), (~np.isnan(table)).astype(float)

    def means_with(weights: Floats | Ints) -> Floats:
        sums, sizes = defined_values @ weights, is_defined @ weights
        means: Floats = np.divide(sums, sizes, out=np.full_like(sums, np.nan), where=sizes > 0)
        return means

    rng = np.random.default_rng(seed)
    times_drawn = (np.bincount(rng.integers(items, size=items), minlength=items) for _ in range(RESAMPLES))
    columns = [means_with(np.ones(items)), *map(means_with, times_drawn)]
    means = dict(zip(keys, np.array(columns).T, strict=True))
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
