"""A linear head with an L2 penalty, fitted on vectors that are already encoded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from uneven.data.annotations import Annotations
from uneven.data.types import Bools, Floats, Ints, Vectors
from uneven.scoring.links import SOFTMAX, Link, link_of

PENALTIES = tuple(np.geomspace(10, 0.003, 8).tolist())  # for vectors whose variances sum to 1
USUAL_PENALTY = PENALTIES[3]
FOLDS = 5
NEVER_LEFT_OUT = -1  # in place of a fold

_MOST_COMPONENTS = 512
_GAIN_TO_GO_ON = 0.5  # nats over all items: on a few items a weaker penalty can win by luck, and then overfits
_STOP = {"ftol": 1e-6}
_CURVATURE = 0.15  # about p(1 - p), for preconditioning the search
_ROUGHNESS = 0.3  # how fast a pattern across ordinal classes loses its freedom as it gets more wiggly


@dataclass(frozen=True)
class Pca:
    """The principal components of standardised vectors, scaled so that their variances sum to 1."""

    mean: Vectors
    directions: Vectors

    @classmethod
    def of(cls, vectors: Vectors) -> Pca:
        sample = vectors.astype(float)
        mean, std = sample.mean(axis=0), sample.std(axis=0)
        std += 0.1 * std.mean() + 1e-9  # a dimension that barely varies is not blown up
        standard = (sample - mean) / std
        # With more dimensions than items, the items' Gram matrix is the smaller one to decompose.
        is_wide = standard.shape[1] > len(standard)
        variances, axes = np.linalg.eigh(standard @ standard.T if is_wide else standard.T @ standard)
        kept = np.flatnonzero(variances > 1e-9 * variances[-1] + 1e-12)[::-1][:_MOST_COMPONENTS]
        axes = standard.T @ axes[:, kept] / np.sqrt(variances[kept]) if is_wide else axes[:, kept]
        directions = axes / std[:, None] / np.sqrt(variances[kept].sum() / len(sample))
        return cls(mean.astype(np.float32), directions.astype(np.float32))

    def project(self, vectors: Vectors) -> Vectors:
        return vectors @ self.directions - self.mean @ self.directions


@dataclass(frozen=True)
class Features:
    """What a head sees of each item: its principal components, and the logits that the head is to correct."""

    components: Vectors
    logits: Floats

    def __getitem__(self, key: Ints | Bools) -> Features:
        return Features(self.components[key], self.logits[key])

    def design_matrix(self) -> Vectors:
        return np.hstack([self.components, np.ones((len(self.components), 1))], dtype=np.float32)

    def corrected(self, correction: Correction) -> Floats:
        return correction.scale * self.logits + self.design_matrix() @ correction.weights.astype(np.float32)


class Classes(NamedTuple):
    """How the logits become shares, and whether the classes are a scale."""

    link: Link = SOFTMAX
    ordinal: bool = False

    @classmethod
    def of(cls, data: Annotations) -> Classes:
        return cls(link_of(data), data.ordinal)


class Correction(NamedTuple):
    """A factor for the logits, and a row of `weights` for each component and then for the bias."""

    scale: float
    weights: Floats


class Fit(NamedTuple):
    """The `correction` comes from all items, and each item's `logits` from a head that did not see it."""

    penalty: float
    correction: Correction
    logits: Floats


def cross_validated(features: Features, targets: Floats, folds: Ints, classes: Classes) -> Fit:
    """The head at the best penalty, for a distribution per item."""
    tested = folds != NEVER_LEFT_OUT
    best_loss, best_penalty, best_logits = np.inf, USUAL_PENALTY, features.logits
    if tested.any():
        paths = {
            fold: fit_heads(features[folds != fold], targets[folds != fold], PENALTIES, classes)
            for fold in np.unique(folds[tested])
        }
        for penalty in PENALTIES:
            logits = features.logits.copy()
            for fold, path in paths.items():
                logits[folds == fold] = features[folds == fold].corrected(next(path))
            loss = classes.link.loss_of_logits(targets[tested], logits[tested]).sum()
            if loss > best_loss - _GAIN_TO_GO_ON:
                break
            best_loss, best_penalty, best_logits = loss, penalty, logits
    (correction,) = fit_heads(features, targets, [best_penalty], classes)
    return Fit(best_penalty, correction, best_logits)


def fit_heads(
    features: Features, targets: Floats, penalties: Sequence[float], classes: Classes
) -> Iterator[Correction]:
    """The correction for each penalty in turn, each search starting where the last one ended."""
    problem = _Problem(features, targets, classes)
    parameters = np.zeros_like(problem.curvature)
    for penalty in penalties:
        parameters = problem.solved(penalty, parameters)
        yield problem.correction(parameters)


class _Problem:
    """The parameters are the change in the logits' scale, and then the weights on a basis of the classes."""

    def __init__(self, features: Features, targets: Floats, classes: Classes) -> None:
        self.matrix, self.targets = features.design_matrix(), targets
        self.link = classes.link
        self.fixed = classes.link.unscaled(features.logits)
        self.logits = classes.link.centred(features.logits) - self.fixed
        self.basis = _smooth_basis(targets.shape[1]) if classes.ordinal else np.eye(targets.shape[1])
        self.shape = (self.matrix.shape[1], len(self.basis))
        of_weights = np.outer((self.matrix**2).sum(axis=0), (self.basis**2).sum(axis=1))
        self.curvature = _CURVATURE * np.r_[(self.logits**2).sum(), of_weights.ravel()]

    def solved(self, penalty: float, start: Floats) -> Floats:
        rows, columns = self.shape
        # The scale and the bias are few numbers, so a penalty as strong as one item holds them well enough.
        penalties = np.r_[1, np.full((rows - 1) * columns, penalty), np.ones(columns)]
        preconditioner = 1 / np.sqrt(self.curvature + penalties)

        def penalised(scaled: Floats) -> tuple[float, Floats]:
            parameters = scaled * preconditioner
            loss, gradient = self._cross_entropy(parameters)
            loss += (penalties * parameters**2).sum() / 2
            return loss, (gradient + penalties * parameters) * preconditioner

        with threadpool_limits(1, "blas"):  # numpy's and scipy's threads would wait on each other
            found = minimize(penalised, start / preconditioner, method="L-BFGS-B", jac=True, options=_STOP)
        parameters: Floats = found.x * preconditioner
        return parameters

    def correction(self, parameters: Floats) -> Correction:
        weights = parameters[1:].reshape(self.shape) @ self.basis
        weights[-1] -= parameters[0] * self.fixed
        return Correction(1 + parameters[0], weights)

    def _cross_entropy(self, parameters: Floats) -> tuple[float, Floats]:
        added = (self.matrix @ parameters[1:].reshape(self.shape).astype(np.float32)) @ self.basis
        logits = self.fixed + (1 + parameters[0]) * self.logits + added
        errors = self.link.shares(logits) - self.targets
        of_weights = ((errors @ self.basis.T).astype(np.float32).T @ self.matrix).T
        gradient = np.r_[(errors * self.logits).sum(), of_weights.ravel()]
        return self.link.loss_of_logits(self.targets, logits).sum(), gradient


def _smooth_basis(classes: int) -> Floats:
    """Cosines across the classes, the slow ones large and the fast ones small, so that neighbours learn together."""
    frequencies = np.arange(1, classes)[:, None]
    waves = np.cos(np.pi * frequencies * (np.arange(classes) + 0.5) / classes)
    basis: Floats = waves / (1 + _ROUGHNESS * (frequencies**2 - 1))
    return basis
