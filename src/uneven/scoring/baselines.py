"""Rows to read a model's scores against: answers that ignore the text, and people against people."""

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.splits import draw_votes, whole_counts
from uneven.data.types import Bools, Floats, Ints

UNIFORM, PRIOR, CHANCE, HUMAN = BASELINES = ("uniform", "prior", "chance", "estimated_human")
FEWEST_VOTES_TO_HALVE = 10


def uniform(data: Annotations) -> Floats:
    return _shares(_available(data).astype(float))


def prior(data: Annotations) -> Floats:
    """The mean distribution, for every item: no text-blind answer has a better KL."""
    if data.has_boxes:
        return np.tile(data.distributions().mean(axis=0), (len(data), 1))
    return _shares(_available(data) * data.distributions().mean(axis=0))


def halves(data: Annotations, seed: int) -> tuple[Floats, Floats, Ints]:
    """Two disjoint halves of each item's votes, and their size. The first has half a vote added per class."""
    rng, sizes = np.random.default_rng(seed), data.votes_per_item // 2
    counts = whole_counts(data.counts.toarray(), rng)
    first = draw_votes(counts, sizes, rng)
    return _shares(first + 0.5 * _available(data)), _shares(draw_votes(counts - first, sizes, rng)), sizes


def _available(data: Annotations) -> Bools:
    options = data.items["options"].list.len().fill_null(len(data.classes)).to_numpy()
    available: Bools = np.arange(len(data.classes)) < options[:, None]
    return available


def _shares(weights: Floats | Ints) -> Floats:
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares
