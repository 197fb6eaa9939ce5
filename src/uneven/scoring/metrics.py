"""Per-item measures. Each takes distributions along the last axis, and logarithms are natural."""

import numpy as np

from uneven.data.types import Floats

SMALLEST_PROBABILITY = 1e-15


def entropy(distributions: Floats) -> Floats:
    return _cross_entropy(distributions, distributions)


def kl(human: Floats, model: Floats) -> Floats:
    """KL(human || model)."""
    floored = np.maximum(model, SMALLEST_PROBABILITY)
    return _divergence(human, floored / floored.sum(-1, keepdims=True))


def jsd(human: Floats, model: Floats) -> Floats:
    """The Jensen-Shannon distance: the square root of the divergence."""
    middle = np.maximum((human + model) / 2, np.finfo(float).smallest_subnormal)  # halving that one gives 0
    return np.sqrt(np.minimum((_divergence(human, middle) + _divergence(model, middle)) / 2, np.log(2)))


def total_variation(human: Floats, model: Floats) -> Floats:
    distance: Floats = np.abs(human - model).sum(-1) / 2
    return distance


def wasserstein(human: Floats, model: Floats) -> Floats:
    """How far probability must be moved, with neighbouring classes one step apart."""
    distance: Floats = np.abs(np.cumsum(human - model, axis=-1)).sum(-1)
    return distance


def corrected_entropy(distributions: Floats, votes: Floats) -> Floats:
    """Entropy with the jackknife's correction for having few votes. Rows with under two votes get none."""
    plain = entropy(distributions)
    counts, rest = distributions * votes[:, None], np.maximum(votes - 1, 1)[:, None]
    # The entropy after removing one vote of each class, from sums of n log n.
    spread = _x_log_x(counts).sum(1, keepdims=True) - _x_log_x(counts) + _x_log_x(np.maximum(counts - 1, 0))
    without_one = (distributions * (np.log(rest) - spread / rest)).sum(1)
    return np.where(votes >= 2, votes * plain - (votes - 1) * without_one, plain)


def _x_log_x(values: Floats) -> Floats:
    return values * np.log(np.where(values > 0, values, 1))


def _cross_entropy(first: Floats, second: Floats) -> Floats:
    total: Floats = 0.0 - (first * np.log(np.where(first > 0, second, 1))).sum(-1)
    return total


def _divergence(first: Floats, second: Floats) -> Floats:
    first, second = np.broadcast_arrays(first, second)
    return np.maximum(_cross_entropy(first, second) - entropy(first), 0)
