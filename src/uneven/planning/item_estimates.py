"""How near each item's estimate, from a model and its own votes, will come to how people really split on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import digamma

from uneven.data.types import Floats, Ints
from uneven.planning.learner import LOG_CONCENTRATION_STD
from uneven.scoring import metrics

_DRAWS, _ITEMS_PER_DRAW = 30, 1000


@dataclass(frozen=True)
class ItemEstimates:
    """The model is taken to stay as it is, though new votes will improve it too.

    `probabilities` and `counts` have a row per question: an item is one, or has one for each of its boxes.
    """

    probabilities: Floats
    concentration: float
    counts: Floats
    max_votes: int
    seed: int
    questions_per_item: int = 1

    @cached_property
    def gains(self) -> Floats:
        """How much nearer, in JSD, each item should come with 0, 1, 2, ... new votes."""
        beliefs = self.concentration * self.probabilities + self.counts
        weight = beliefs.sum(axis=1, keepdims=True)
        shares = beliefs / weight
        distances = []
        for votes in range(self.max_votes + 1):
            mean_entropy = (shares * (digamma(weight + votes + 1) - digamma((weight + votes) * shares + 1))).sum(axis=1)
            # The difference is the expected KL to the estimate, and a small JS divergence is a quarter of that.
            distances.append(np.sqrt(np.maximum(metrics.entropy(shares) - mean_entropy, 0) / 4))
        by_question = (distances[0] - np.array(distances)).T
        gains: Floats = by_question.reshape(-1, self.questions_per_item, self.max_votes + 1).mean(axis=1)
        return gains

    def gain(self, added: Ints) -> float:
        return float(self.gains[np.arange(len(added)), added].sum())

    def loss(self, added: Ints) -> Floats:
        """Draws of the mean JSD over all items, by simulating their true distributions and the new votes."""
        # The votes have a generator of their own, so that all plans are compared on the same truths.
        rng, vote_rng = np.random.default_rng(self.seed), np.random.default_rng(self.seed + 1)
        draws, added = [], np.repeat(added, self.questions_per_item)
        for log_error in LOG_CONCENTRATION_STD * rng.standard_normal(_DRAWS):
            items = rng.permutation(len(added))[:_ITEMS_PER_DRAW]
            model, counts = self.concentration * self.probabilities[items], self.counts[items]
            truth = rng.gamma(model * np.exp(log_error) + counts) + 1e-12
            truth /= truth.sum(axis=1, keepdims=True)
            beliefs = model + counts + vote_rng.multinomial(added[items], truth)
            draws.append(metrics.jsd(truth, beliefs / beliefs.sum(axis=1, keepdims=True)).mean())
        return np.array(draws)
