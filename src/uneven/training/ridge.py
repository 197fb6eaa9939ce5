"""A softmax head with a ridge penalty, fitted on vectors that are already encoded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from threadpoolctl import threadpool_limits

from uneven.data.annotations import Annotations
from uneven.data.types import Bools, Floats, Ints
from uneven.scoring.posterior import USUAL_CONCENTRATION

Vectors = NDArray[np.float32]

PENALTIES = tuple(np.geomspace(10, 0.003, 8).tolist())  # for vectors whose variances sum to 1
USUAL_PENALTY = PENALTIES[3]
FOLDS = 5

_MOST_AXES = 512
_STOP = {"ftol": 1e-6}
_VOTES_IN_PROBABILITIES = 10  # what a distribution without counts is taken to be worth
_CURVATURE = 0.15  # about p(1 - p), for scaling the search
_ROUGHNESS = 0.3  # how fast a pattern across ordinal classes loses its freedom as it gets more wiggly


@dataclass(frozen=True)
class Axes:
    """The principal axes of standardised vectors, scaled so that the variances along them sum to 1."""

    centre: Vectors
    directions: Vectors

    @classmethod
    def of(cls, vectors: Vectors, emphasis: Floats | float = 1.0) -> Axes:
        """`emphasis` is the spread that each dimension gets. The penalty weighs more on one with less."""
        sample = vectors.astype(float)
        centre, spread = sample.mean(axis=0), sample.std(axis=0)
        spread = (spread + 0.1 * spread.mean() + 1e-9) / emphasis  # a dimension that barely varies is not blown up
        standard = (sample - centre) / spread
        is_wide = standard.shape[1] > len(standard)
        variances, axes = np.linalg.eigh(standard @ standard.T if is_wide else standard.T @ standard)
        kept = np.flatnonzero(variances > 1e-9 * variances[-1] + 1e-12)[::-1][:_MOST_AXES]
        axes = standard.T @ axes[:, kept] / np.sqrt(variances[kept]) if is_wide else axes[:, kept]
        directions = axes / spread[:, None] / np.sqrt(variances[kept].sum() / len(sample))
        return cls(centre.astype(np.float32), directions.astype(np.float32))

    def project(self, vectors: Vectors) -> Vectors:
        return vectors @ self.directions - self.centre @ self.directions


@dataclass(frozen=True)
class Features:
    """What a head sees of each item: its place along the axes, and the logits that the head is to correct."""

    places: Vectors
    logits: Floats

    def __getitem__(self, key: Ints | Bools) -> Features:
        return Features(self.places[key], self.logits[key])

    def matrix(self) -> Vectors:
        return np.hstack([self.places, np.ones((len(self.places), 1))], dtype=np.float32)

    def corrected(self, correction: Correction) -> Floats:
        return correction.scale * self.logits + self.matrix() @ correction.weights.astype(np.float32)


class Correction(NamedTuple):
    """A factor for the logits, and a row of `weights` for each axis and then for the bias."""

    scale: float
    weights: Floats


def worth(votes: Floats | Ints, concentration: float | Floats) -> Floats:
    """What so many votes on one item teach, in votes on different items: they share the item's own quirks."""
    value: Floats = votes * (1 + concentration) / (votes + concentration)
    return value


def counts_of(data: Annotations) -> Floats:
    counts: Floats = data.counts.toarray() * np.where(data.soft, _VOTES_IN_PROBABILITIES, 1)[:, None]
    return counts


def fit_heads(features: Features, counts: Floats, penalties: Sequence[float], *, ordinal: bool) -> Iterator[Correction]:
    """The correction for each penalty in turn, each search starting where the last one ended."""
    matrix, classes = features.matrix(), counts.shape[1]
    logits = features.logits - features.logits.mean(axis=1, keepdims=True)
    votes = counts.sum(axis=1, keepdims=True)
    importance = worth(votes, USUAL_CONCENTRATION)
    targets = importance * counts / np.maximum(votes, 1e-9)
    patterns = _smooth_patterns(classes) if ordinal else np.eye(classes)
    shape = (matrix.shape[1], len(patterns))
    of_weights = np.outer(importance.T @ matrix**2, (patterns**2).sum(axis=1))
    curvature = _CURVATURE * np.r_[(importance * logits**2).sum(), of_weights.ravel()]
    found = np.zeros_like(curvature)  # the change in scale, and then the weights

    def loss(steps: Floats, pulls: Floats, units: Floats) -> tuple[float, Floats]:
        numbers = steps * units
        added = (matrix @ numbers[1:].reshape(shape).astype(np.float32)) @ patterns
        logs = log_softmax((1 + numbers[0]) * logits + added, axis=1)
        errors = importance * np.exp(logs) - targets
        slope = np.r_[(errors * logits).sum(), ((errors @ patterns.T).astype(np.float32).T @ matrix).T.ravel()]
        return (pulls * numbers**2).sum() / 2 - (targets * logs).sum(), (slope + pulls * numbers) * units

    for penalty in penalties:
        # The scale and the bias are few numbers, so one item's pull holds them well enough.
        pulls = np.r_[1, np.full((shape[0] - 1) * shape[1], penalty), np.ones(shape[1])]
        units = 1 / np.sqrt(curvature + pulls)
        with threadpool_limits(1, "blas"):  # numpy's and scipy's threads would wait on each other
            found = units * minimize(loss, found / units, (pulls, units), "L-BFGS-B", jac=True, options=_STOP).x
        yield Correction(1 + found[0], found[1:].reshape(shape) @ patterns)


class Fit(NamedTuple):
    """The `correction` comes from all items, and each item's `logits` from a head that did not see it."""

    penalty: float
    correction: Correction
    logits: Floats


def cross_validated(features: Features, counts: Floats, folds: Ints, *, ordinal: bool) -> Fit:
    """The head at the best penalty. Fold -1 is never left out."""
    tested = folds >= 0
    paths = {
        fold: fit_heads(features[folds != fold], counts[folds != fold], PENALTIES, ordinal=ordinal)
        for fold in np.unique(folds[tested])
    }
    votes = counts.sum(axis=1, keepdims=True)
    targets = (worth(votes, USUAL_CONCENTRATION) * counts / votes)[tested]
    best = (np.inf, USUAL_PENALTY, features.logits)
    for penalty in PENALTIES if paths else ():
        logits = features.logits.copy()
        for fold, path in paths.items():
            logits[folds == fold] = features[folds == fold].corrected(next(path))
        loss = -(targets * log_softmax(logits[tested], axis=1)).sum()
        if loss > best[0]:
            break
        best = (loss, penalty, logits)
    _, penalty, logits = best
    return Fit(penalty, next(fit_heads(features, counts, [penalty], ordinal=ordinal)), logits)


def _smooth_patterns(classes: int) -> Floats:
    """Cosines across the classes, the slow ones large and the fast ones small, so that neighbours learn together."""
    frequencies = np.arange(1, classes)[:, None]
    waves = np.cos(np.pi * frequencies * (np.arange(classes) + 0.5) / classes)
    patterns: Floats = waves / (1 + _ROUGHNESS * (frequencies**2 - 1))
    return patterns
