"""Scores that hold however bad the judges are, and a best guess that borrows from the judges and the other systems."""

from itertools import product

import numpy as np
from scipy import linalg, optimize, special

from uneven.analysis.systems.designs import Corrected, Design
from uneven.data.clusters import renumbered
from uneven.data.types import Bools, Floats, Ints

_FOLDS, _RIDGE = 5, 5.0  # the ridge is worth so many items on which the judges tell nothing
# Variances of the systems' scores, as shares of their spread: along the calibrated judges, along any judge, and own.
_ALONG_CALIBRATED, _ALONG_ANY, _OWN = (0, 0.1, 0.5, 2), (0, 0.03, 0.3), np.geomspace(0.01, 2, 10)


def calibrated(design: Design, judges: Floats, voted: Ints, votes: Floats, seed: int) -> tuple[Floats, Floats]:
    """What the judges predict of people: for all items, and for the voted ones without their own votes.

    The weights come from how items differ within a system, so a judge's liking for one system does not enter them.
    """
    judges = (judges - judges.mean(axis=0)) / np.maximum(judges.std(axis=0), 1e-9)
    clusters = renumbered(design.clusters[voted])
    folds = np.random.default_rng(seed).permutation(clusters.max() + 1)[clusters] % _FOLDS
    sides, table = design.matrix(voted)[voted], np.c_[judges[voted], votes]
    within = table - sides @ np.linalg.lstsq((sides.T @ sides).toarray(), sides.T @ table)[0]
    weights = np.zeros((_FOLDS, judges.shape[1]))
    for fold in range(_FOLDS if judges.size else 0):
        rows = np.r_[within[folds != fold], np.sqrt(_RIDGE) * np.eye(judges.shape[1], table.shape[1])]
        weights[fold] = optimize.nnls(rows[:, :-1], rows[:, -1])[0]
    of_all, of_voted = judges @ weights[folds].mean(axis=0), (judges[voted] * weights[folds]).sum(axis=1)
    of_all[voted] = of_voted  # so that with votes on all items, the judges cancel out
    return (votes.mean() + of_all).clip(*design.limits), (votes.mean() + of_voted).clip(*design.limits)


def corrected(
    design: Design, voted: Ints, votes: Floats, predicted: tuple[Floats, Floats], anchors: Floats
) -> tuple[Corrected, Floats]:
    """The judges' scores less their error on the voted items (Angelopoulos et al. 2023), and before that."""
    of_all = design.fit(np.arange(len(design.sides)), predicted[0], anchors)
    of_votes, of_voted = design.fit(voted, votes, anchors), design.fit(voted, predicted[1], anchors)
    found = Corrected(
        scores=of_all.scores + of_votes.scores - of_voted.scores,
        covariance=design.covariance((1, of_all), (1, of_votes), (-1, of_voted)),
        of_judges=design.covariance((1, of_all)),
        leverage=of_votes.leverage,
        voted=voted,
        values=votes - predicted[1] + of_all.scores[design.sides[voted, 0]],
    )
    return found, of_all.scores


def usual_variances(covariance: Floats, leverage: Floats, counts: Ints) -> Floats:
    """Each system's variance if all items varied alike. From a few skewed ratings, its own would mislead."""
    unit = np.maximum(leverage.diagonal(), 1e-12)
    variances: Floats = unit * (counts @ (covariance.diagonal() / unit)) / max((counts - 1).clip(0).sum(), 1)
    return variances


def pooled(scores: Floats, noise: Floats, known: Bools, expected: Floats, of_judges: Floats) -> Floats:
    """The mean of each system's score under a hierarchical model (Fay and Herriot 1979), with its variances unknown.

    `scores` are `known` for some systems, with the covariance `noise`. The calibrated judges give `expected`, and
    `of_judges` has a column with each judge's own scores.
    """
    gaps = scores[known] - expected[known]
    level, spread = gaps.mean(), max(scores[known].var(), noise.diagonal().mean(), 1e-9)
    kernels = np.array([_kernel(expected[:, None]), _kernel(of_judges), np.eye(len(scores))])
    log_weights, means = [], []
    for shares in product(_ALONG_CALIBRATED, _ALONG_ANY, _OWN):
        # The constant leaves the common level free.
        prior = spread * (100 + np.tensordot(shares, kernels, 1))
        factor = linalg.cho_factor(prior[known][:, known] + noise)
        solved = linalg.cho_solve(factor, gaps - level)
        log_weights.append(-(gaps - level) @ solved / 2 - np.log(factor[0].diagonal()).sum())
        means.append(prior[:, known] @ solved)
    estimates: Floats = expected + level + special.softmax(log_weights) @ np.array(means)
    return estimates


def _kernel(columns: Floats) -> Floats:
    standard = (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-6)
    return np.asarray(standard @ standard.T / max(columns.shape[1], 1))
