"""What a model keeps of the items that its error bound was set on, for `monitor`. It is sums, and holds no text."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.clusters import independent_items
from uneven.data.majorities import top_credit
from uneven.data.predictions import Predictions
from uneven.data.types import Floats, Ints
from uneven.scoring.drift import Profile
from uneven.scoring.error_bound import errors_of

_MOST_VOTES, _MOST_ITEMS, _DRAWS = 9, 2000, 20


@dataclass(frozen=True)
class Reference:
    """
    Attributes:
        votes_per_item: The median, or 0 for probabilities.
        dissent: How much higher the decided items' error looks with only one vote on each, with two, and so on.
    """

    profile: Profile
    votes_per_item: int
    dissent: tuple[float, ...]

    @classmethod
    def of(cls, data: Annotations, predictions: Predictions, novelties: Floats) -> Self:
        profile = Profile.of(predictions, novelties, independent_items(data.clusters))
        decided = np.flatnonzero(np.asarray(predictions.decided))
        decided = np.random.default_rng(0).permutation(decided)[:_MOST_ITEMS]
        return cls(profile, int(np.median(data.votes_per_item)), _dissent(data[decided], predictions.best[decided]))

    def dissent_with(self, votes_per_item: Ints) -> float:
        """The part of the error on items with so many votes that only comes of their having fewer than these had."""
        by_votes = np.r_[0, self.dissent, 0]
        return float(by_votes[np.minimum(votes_per_item, len(by_votes) - 1)].mean())


def _dissent(data: Annotations, best: Ints) -> tuple[float, ...]:
    rng, gaps = np.random.default_rng(0), np.zeros(_MOST_VOTES)
    counts = data.counts.toarray()
    counts = np.rint(np.where(data.soft[:, None], 100 * counts, counts)).astype(int)
    for own, label, error in zip(counts, best, errors_of(best, data), strict=True):
        # The predicted class comes first, and classes without a vote do not matter.
        own = np.r_[own[label], np.delete(own, label)[np.delete(own, label) > 0]]
        for votes in range(1, min(own.sum(), _MOST_VOTES + 1)):
            fewer = rng.multivariate_hypergeometric(own, votes, _DRAWS)
            gaps[votes - 1] += 1 - top_credit(fewer.astype(float))[:, 0].mean() - error
    return tuple(np.maximum(0, gaps / max(1, len(data))).round(4).tolist())
