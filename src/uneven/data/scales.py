"""Whether classes that are numbers form a scale, or are ids that happen to be numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from uneven.data.classes import as_number
from uneven.data.types import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_POINTS = 1001
_Z_ONE_SIDED, _Z_95 = 1.64, 1.96
_LEAST_CLOSENESS = 0.1


def shows_a_scale(counts: csr_array) -> bool:
    """Whether people who disagree choose nearby numbers, beyond chance and all along the range.

    Ids can have similar classes side by side. They are told apart by a boundary across which near is no likelier
    than far.
    """
    counts = counts[counts.sum(axis=1) >= 2]
    votes = counts.sum(axis=0)
    counts, votes = counts[:, votes > 0], votes[votes > 0]
    if len(votes) < 3:
        return False
    sizes = counts.sum(axis=1)
    pairs = (counts.T @ counts.multiply(1 / (sizes * (sizes - 1))[:, None])).toarray()
    disputed = _items_across_boundaries(counts)
    if (disputed > 0).sum() < 2:
        return False
    # Without a scale, a slip goes to any class alike, or else to the common classes.
    by_chance = np.add.outer(votes, votes), np.outer(votes, votes)
    closeness, error = np.stack([_closeness(pairs, chance, disputed) for chance in by_chance], axis=1)
    z_scores = closeness / error
    is_beyond_chance = (z_scores.mean(axis=1) > _Z_95).all()
    is_widespread = np.quantile(z_scores.max(axis=0), 0.25, method="lower") > _Z_ONE_SIDED
    has_a_break = (closeness + _Z_95 * error < _LEAST_CLOSENESS).all(axis=0).any()
    return bool(is_beyond_chance and is_widespread and not has_a_break)


def could_be_a_scale(classes: Sequence[str]) -> bool:
    """Whether the classes are three or more numbers, rising or falling."""
    if not 3 <= len(classes) <= _MOST_POINTS:
        return False
    steps = np.diff(np.array([as_number(name) for name in classes], dtype=float))
    return bool((steps > 0).all() or (steps < 0).all())


def _items_across_boundaries(counts: csr_array) -> Floats:
    """For each boundary between neighbouring classes, how many items have votes on both sides."""
    starts, classes = counts.indptr[:-1], counts.shape[1]
    lowest, highest = np.minimum.reduceat(counts.indices, starts), np.maximum.reduceat(counts.indices, starts)
    across: Floats = np.cumsum(np.bincount(lowest, minlength=classes) - np.bincount(highest, minlength=classes))
    return across[:-1]


def _closeness(pairs: Floats, by_chance: Floats, disputed: Floats) -> tuple[Floats, Floats]:
    """At each disputed boundary, with its standard error: 1 if those who disagree choose neighbours, 0 by chance."""
    is_tested = disputed > 0
    observed, expected = _mean_gap(pairs, 1)[is_tested], _mean_gap(by_chance, 1)[is_tested]
    spread = np.sqrt(_mean_gap(by_chance, 2)[is_tested] - expected**2)
    return 1 - observed / expected, spread / expected / np.sqrt(disputed[is_tested])


def _mean_gap(pairs: Floats, power: int) -> Floats:
    """For each boundary, the mean number of classes that lie between two votes on its two sides."""
    positions = np.arange(len(pairs))
    gaps = np.abs(positions[:, None] - positions) - 1

    def across(values: Floats) -> Floats:
        below_and_above = values.cumsum(axis=0)[:, ::-1].cumsum(axis=1)[:, ::-1]
        return np.diagonal(below_and_above, offset=1)

    return across(pairs * gaps**power) / np.maximum(across(pairs), 1e-300)
