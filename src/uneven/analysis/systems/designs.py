"""The two forms of a comparison: items that rate one system, and battles between two."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.sparse import csr_array

from uneven.data.clusters import independent_items
from uneven.data.types import Floats, Ints
from uneven.scoring.intervals import mean_interval
from uneven.scoring.results import Interval

_PRIOR_PRECISION = 1 / 9  # of a strength, so that a system that never lost gets a finite one
_UNSEEN_RATINGS = 0.5  # as in Jeffreys's interval, since ratings seldom lie at the two ends alone
_NEWTON_STEPS, _LONGEST_STEP = 100, 1.0


class Fit(NamedTuple):
    """A score per system. An item moves the scores by about its row of `residuals` times `leverage`."""

    scores: Floats
    residuals: csr_array
    leverage: Floats


class Corrected(NamedTuple):
    """The prediction-powered scores, and what their intervals are made from.

    Attributes:
        voted, values: The voted items' positions, and their votes less the error that the judges would have.
        of_judges: The part of the `covariance` that more votes on these items would not remove.
    """

    scores: Floats
    covariance: Floats
    of_judges: Floats
    leverage: Floats
    voted: Ints
    values: Floats


@dataclass(frozen=True)
class Design(ABC):
    """
    Attributes:
        sides: A row per item with the number of its system, or of its first and second.
        limits: The lowest and the highest value that a vote can have.
    """

    sides: Ints
    systems: int
    clusters: Ints
    limits: Interval

    def matrix(self, rows: Ints, values: Floats | float = 1.0) -> csr_array:
        """By item and system: the value for the first side, and minus it for a second."""
        sides = self.sides[rows]
        entries = np.broadcast_to(values, len(rows))[:, None] * np.array([1, -1])[: sides.shape[1]]
        places = rows.repeat(sides.shape[1]), sides.ravel()
        return csr_array((entries.ravel(), places), shape=(len(self.sides), self.systems))

    def counts(self, rows: Ints) -> Ints:
        return np.bincount(self.sides[rows].ravel(), minlength=self.systems)

    def covariance(self, *terms: tuple[int, Fit]) -> Floats:
        """Of a signed sum of fits. Each cluster is one draw, which also pairs the systems that share it."""
        from scipy.sparse import hstack

        by_cluster = csr_array((np.ones(len(self.clusters)), (self.clusters, np.arange(len(self.clusters)))))
        sums = by_cluster @ hstack([fit.residuals for _, fit in terms])
        leverage = np.vstack([sign * fit.leverage for sign, fit in terms])
        covariance: Floats = leverage.T @ (sums.T @ sums).toarray() @ leverage
        return covariance

    @abstractmethod
    def fit(self, rows: Ints, values: Floats, anchors: Floats) -> Fit:
        """`anchors` weighs the systems that make up an average one."""

    @abstractmethod
    def shown(self, scores: Floats) -> Floats:
        """On the scale that users see."""

    @abstractmethod
    def ends(self, corrected: Corrected, tail: float) -> Floats:
        """A low and a high score for each system, each wrong with the chance `tail`."""


class Ratings(Design):
    """A system's score is the mean of its items."""

    def fit(self, rows: Ints, values: Floats, anchors: Floats) -> Fit:
        system, sizes = self.sides[rows, 0], np.maximum(self.counts(rows), 1)
        means = np.bincount(system, values, self.systems) / sizes
        return Fit(means, self.matrix(rows, values - means[system]), np.diag(1 / sizes))

    def shown(self, scores: Floats) -> Floats:
        return scores

    def ends(self, corrected: Corrected, tail: float) -> Floats:
        ends = np.tile(self.limits, (self.systems, 1))
        for system in np.unique(self.sides[corrected.voted]):
            own = self.sides[corrected.voted, 0] == system
            values, clusters = corrected.values[own], self.clusters[corrected.voted[own]]
            limits = min(self.limits[0], values.min()), max(self.limits[1], values.max())
            of_judges = corrected.of_judges[system, system]
            ends[system] = mean_interval(values, clusters, limits, of_judges, tail=tail, unseen=_UNSEEN_RATINGS)
        return ends.clip(*self.limits)


class Battles(Design):
    """A system's score is its strength by Bradley and Terry. A value is the first side's share of a win."""

    def fit(self, rows: Ints, values: Floats, anchors: Floats) -> Fit:
        first, second = self.sides[rows].T
        cell, shape = first * self.systems + second, (self.systems, self.systems)
        wins, battles = (np.bincount(cell, each, self.systems**2).reshape(shape) for each in (values, None))
        wins, battles = wins + (battles - wins).T, battles + battles.T
        strengths = np.zeros(self.systems)
        for _ in range(_NEWTON_STEPS):
            chances = special.expit(strengths[:, None] - strengths)
            weights = battles * chances * (1 - chances)
            leverage = np.linalg.inv(np.diag(weights.sum(axis=1) + _PRIOR_PRECISION) - weights)
            step = leverage @ ((wins - battles * chances).sum(axis=1) - _PRIOR_PRECISION * strengths)
            strengths += step / max(1, np.abs(step).max() / _LONGEST_STEP)
            if np.abs(step).max() < 1e-8:
                break
        residuals = self.matrix(rows, values - chances[first, second])
        return Fit(strengths - anchors @ strengths, residuals, leverage - (leverage @ anchors)[:, None])

    def shown(self, scores: Floats) -> Floats:
        """The chance of beating an average system."""
        chances: Floats = special.expit(scores)
        return chances

    def ends(self, corrected: Corrected, tail: float) -> Floats:
        """Allows for one upset that the votes did not show, without which a few wins in a row would prove much."""
        independent = independent_items(self.clusters[corrected.voted])
        unseen = len(corrected.voted) / independent * (corrected.leverage**2).sum(axis=0)
        margins = special.stdtrit(max(independent - 1, 1), 1 - tail) * np.sqrt(corrected.covariance.diagonal() + unseen)
        return np.column_stack([corrected.scores - margins, corrected.scores + margins])
