"""The weights of a blend, fitted on its members' out-of-fold logits: arrays in, and arrays out."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from uneven.data.types import Floats, Ints
from uneven.scoring.links import Link

_PENALTY_ON_DIFFERENCES, _PENALTY_ON_SUM, _PENALTY_ON_BIAS = 10.0, 2.0, 1.0
_LEAST_SHARE = 0.12  # of what tells items apart; a member that adds less does not repay the time that it takes


class Weights(NamedTuple):
    """A member that was dropped has a weight of 0."""

    of_members: Floats
    bias: Floats

    def blended(self, logits: Floats) -> Floats:
        return np.tensordot(self.of_members, logits, 1) + self.bias


def fit_weights(logits: Floats, targets: Floats, usual: Floats, link: Link) -> Weights:
    """`logits` has a table for each member. The weights are not negative, and are shrunk towards the `usual` ones."""
    kept = np.arange(len(logits))
    spreads = np.array([np.sqrt(link.centred(own).var(axis=0).sum()) for own in logits])
    while True:
        own, bias = _solved(logits[kept], targets, usual[kept] * usual.sum() / usual[kept].sum(), link)
        parts = own * spreads[kept]
        if len(kept) == 1 or parts.min() > min(_LEAST_SHARE, 0.5 / len(kept)) * parts.sum():
            of_members = np.zeros(len(logits))
            of_members[kept] = own
            return Weights(of_members, bias)
        kept = np.delete(kept, parts.argmin())


def out_of_fold(logits: Floats, targets: Floats, usual: Floats, link: Link, folds: Ints) -> Floats:
    """The blend's logits for each item, from weights that did not see it."""
    blended = np.empty(targets.shape)
    for fold in np.unique(folds):
        weights = fit_weights(logits[:, folds != fold], targets[folds != fold], usual, link)
        blended[folds == fold] = weights.blended(logits[:, folds == fold])
    return blended


def _solved(logits: Floats, targets: Floats, usual: Floats, link: Link) -> Weights:
    """Weights act only on what differs between items, so with all at 0 the blend is the prior."""
    members, _, classes = logits.shape
    means = logits.mean(axis=1)
    departures, base = logits - means[:, None], means.mean(axis=0)

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        weights, bias = parameters[:members], parameters[members:]
        blended = np.tensordot(weights, departures, 1) + base + bias
        errors = link.shares(blended) - targets
        change = weights - usual
        pull = _PENALTY_ON_DIFFERENCES * (change - change.mean()) + _PENALTY_ON_SUM * change.sum()
        loss = link.loss_of_logits(targets, blended).sum() + (pull @ change + _PENALTY_ON_BIAS * bias @ bias) / 2
        return loss, np.r_[np.tensordot(departures, errors, 2) + pull, errors.sum(axis=0) + _PENALTY_ON_BIAS * bias]

    bounds = [(0, None)] * members + [(None, None)] * classes
    found = minimize(loss_and_gradient, np.r_[usual, np.zeros(classes)], jac=True, bounds=bounds).x
    return Weights(found[:members], base + found[members:] - found[:members] @ means)
