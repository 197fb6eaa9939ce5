"""How well a model will do with more votes: replay parts of the votes at hand, and extend the learning curve."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from uneven.data.clusters import renumbered
from uneven.data.splits import folds_of
from uneven.data.types import Floats, Ints
from uneven.planning.learner import LOG_CONCENTRATION_STD, Learner
from uneven.training.ridge import FOLDS

# The draws miss the luck of the items that will score the model, and the optimism of tuning on the pilot's own.
WIDENING = 1.5

# Each replay keeps this share of the training items, and at most so many votes of each. The first keeps all.
_REPLAYS = ((1, None), (1, 3), (1, 1), (0.7, None), (0.5, None), (0.5, 1), (0.35, None), (0.25, None), (0.25, 1))
_MOST_ROUNDS, _ITEMS_IN_ALL_ROUNDS = 4, 3000  # many items are less noisy, and slower
_MOST_ITEMS = 10_000
_MOST_VOTES = 10_000  # on one item; more would teach nothing
_DRAWS, _SHAPES = 400, 30
_EXPONENTS, _KNEES = (0.1, 0.7), (10, 3000)
_MOST_TO_GAIN = 0.8  # of today's loss: the rest is noise in the votes that score it


def effective_votes(votes: Floats | Ints, concentration: float | Floats) -> Floats:
    """What so many votes on one item teach, in votes on different items: they share the item's own quirks."""
    value: Floats = votes * (1 + concentration) / (votes + concentration)
    return value


@dataclass(frozen=True)
class Curves:
    """Plausible learning curves, one per entry: loss = floor + height * (1 + size / knee) ** -exponent.

    A data set's size is the sum of its items' `effective_votes`, which depends on the concentration.
    `item_std` is the standard deviation of the loss over items.
    """

    floor: Floats
    height: Floats
    knee: Floats
    exponent: Floats
    concentration: Floats
    item_std: float

    @classmethod
    def replayed(cls, learner: Learner, score_name: str, rng: np.random.Generator) -> Curves:
        losses, histograms = _replay(learner, score_name, rng)
        concentration = learner.concentration * np.exp(LOG_CONCENTRATION_STD * rng.standard_normal(_DRAWS))
        sizes = _sizes(histograms, concentration)[:, None]  # draw, shape, replay
        clusters = renumbered(learner.data.clusters[learner.data.multi])
        of_items = rng.dirichlet(np.ones(clusters.max() + 1), _DRAWS)[:, clusters]
        observed = (of_items @ losses.T / of_items.sum(axis=1, keepdims=True))[:, None]
        knee = np.exp(rng.uniform(np.log(_KNEES[0]), np.log(_KNEES[1]), (_DRAWS, _SHAPES, 1)))
        exponent = rng.uniform(*_EXPONENTS, (_DRAWS, _SHAPES, 1))
        shape = (1 + sizes / knee) ** -exponent

        # Weighted least squares for each shape. Larger replays are steadier, and nearer to what is asked.
        weights = sizes / sizes.sum(-1, keepdims=True)

        def mean(values: Floats) -> Floats:
            total: Floats = (weights * values).sum(-1, keepdims=True)
            return total

        slope = mean((shape - mean(shape)) * observed) / (mean((shape - mean(shape)) ** 2) + 1e-12)
        height = np.clip(slope, 0, _MOST_TO_GAIN * observed[..., :1] / shape[..., :1])
        floor = mean(observed - height * shape)
        misfit = mean((observed - floor - height * shape) ** 2)[..., 0] + 1e-12
        likelihood = -(len(_REPLAYS) - 3) / 2 * np.log(misfit)
        chosen = np.arange(_DRAWS), _sampled_by_likelihood(likelihood, rng)
        # One model is as far off the curve as a replay is.
        residual = np.sqrt(misfit[chosen]) * rng.standard_normal(_DRAWS)
        floor, height, knee, exponent = (each[chosen][:, 0] for each in (floor, height, knee, exponent))
        return cls(floor + residual, height, knee, exponent, concentration, float(losses[0].std()))

    def loss(self, votes: Ints) -> Floats:
        """Draws of the loss of a model that is trained on items with so many votes."""
        size = _sizes(_histogram(votes)[None].astype(float), self.concentration)[:, 0]
        return np.maximum(self.floor + self.height * (1 + size / self.knee) ** -self.exponent, 0)


def _histogram(votes: Ints, length: int = 0) -> Ints:
    return np.bincount(np.minimum(votes, _MOST_VOTES), minlength=length)


def _sizes(histograms: Floats, concentration: Floats) -> Floats:
    """For each concentration, the size of each data set, given how many of its items have 0, 1, 2, ... votes."""
    return effective_votes(np.arange(histograms.shape[1]), concentration[:, None]) @ histograms.T


def _replay(learner: Learner, score_name: str, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each replay's held-out loss on each multi item, and its histogram of votes per training item."""
    data = learner.data
    voted, have = np.flatnonzero(data.labelled), data.votes_per_item
    human, majorities = data.distributions(), learner.link.majorities(data).toarray()
    rounds = int(np.clip(_ITEMS_IN_ALL_ROUNDS // len(voted), 1, _MOST_ROUNDS))
    losses = np.zeros((len(_REPLAYS), len(data)))
    histograms = np.zeros((len(_REPLAYS), len(_histogram(have))))
    tests = 0
    for _ in range(rounds):
        folds = folds_of(data[voted], FOLDS, rng)
        for fold in np.unique(folds[data.multi[voted]]):
            tested = voted[(folds == fold) & data.multi[voted]]
            others = rng.permutation(voted[folds != fold])
            tests += len(tested)
            for replay, (share, most_votes) in enumerate(_REPLAYS):
                kept = others[: int(np.ceil(share * min(len(others), _MOST_ITEMS)))]
                votes = np.minimum(have[kept], most_votes or have.max())
                counts = learner.link.drawn(learner.counts[kept], have[kept], votes, rng)
                predicted = learner.replayed(kept, counts / votes[:, None], tested)
                if score_name == "kl":
                    losses[replay, tested] += learner.link.kl(human[tested], predicted)
                else:
                    losses[replay, tested] += learner.link.errors(majorities[tested], predicted)
                histograms[replay] += _histogram(votes, histograms.shape[1]) * len(tested)
    return losses[:, data.multi] / rounds, histograms / tests


def _sampled_by_likelihood(log_likelihoods: Floats, rng: np.random.Generator) -> Ints:
    """A column for each row, by the Gumbel-max trick."""
    columns: Ints = (log_likelihoods + rng.gumbel(size=log_likelihoods.shape)).argmax(axis=1)
    return columns
