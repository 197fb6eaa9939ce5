"""Rows to read a model's scores against: answers that ignore the text, and people against people."""

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.splits import draw_votes, whole_counts
from uneven.data.types import Bools, Floats, Ints
from uneven.scoring.links import SOFTMAX, link_of

UNIFORM, PRIOR, CHANCE, HUMAN = BASELINES = ("uniform", "prior", "chance", "estimated_human")
FEWEST_VOTES_TO_HALVE = 10


def uniform(data: Annotations) -> Floats:
    return SOFTMAX.normalised(_available(data).astype(float))


def prior(data: Annotations) -> Floats:
    """The mean distribution, for every item: no text-blind answer has a better KL."""
    return link_of(data).normalised(_available(data) * data.distributions().mean(axis=0))


def prior_allowing_any_class(data: Annotations) -> Floats:
    """With one more item that is split evenly, so that a class without votes costs no infinite loss."""
    return (len(data) * prior(data) + uniform(data)) / (len(data) + 1)


def halves(data: Annotations, seed: int) -> tuple[Floats, Floats, Ints]:
    """Two disjoint halves of each item's votes, and their size. The first has half a vote added per class."""
    rng, sizes = np.random.default_rng(seed), data.votes_per_item // 2
    counts = whole_counts(data.counts.toarray(), rng)
    first = draw_votes(counts, sizes, rng)
    second = draw_votes(counts - first, sizes, rng).astype(float)
    return SOFTMAX.normalised(first + 0.5 * _available(data)), SOFTMAX.normalised(second), sizes


def _available(data: Annotations) -> Bools:
    options = data.items["options"].list.len().fill_null(len(data.classes)).to_numpy()
    available: Bools = np.arange(len(data.classes)) < options[:, None]
    return available
