"""Fitting only the head, on items that are encoded once. It is all of the method `frozen`, and the end of `auto`."""

import numpy as np
import torch

from uneven.data.annotations import Annotations
from uneven.data.splits import folds_of
from uneven.data.types import Bools, Floats, Ints, Vectors
from uneven.networks.heads import LinearHead
from uneven.networks.network import Network
from uneven.predictor.model import chunks_by_length
from uneven.scoring.calibration import items_to_calibrate_on
from uneven.support.console import log
from uneven.training import ridge
from uneven.training.held_out import FEWEST_HELD_OUT, HeldOutLogits
from uneven.training.ridge import Correction, Features, Pca

_ITEMS_PER_BLOCK = 5000


def features_of(network: Network, data: Annotations) -> tuple[Features, Pca]:
    """The PCA is fitted on a first block of items, drawn at random, so the whole vectors of all are never held."""
    weight, bias = _head_weights(network)
    order = np.random.default_rng(0).permutation(len(data))
    pca, components, logits = None, [], []
    for start in range(0, len(data), _ITEMS_PER_BLOCK):
        vectors = _encoded(network, data[order[start : start + _ITEMS_PER_BLOCK]])
        pca = pca or Pca.of(vectors)
        components.append(pca.project(vectors))
        logits.append(vectors @ weight.T + bias)
    assert pca, "there is at least one item"
    return Features(np.concatenate(components), np.concatenate(logits))[order.argsort()], pca


def can_cross_validate(data: Annotations) -> bool:
    """Not if all the items are in one group."""
    return len(set(folds_of(data, ridge.FOLDS, np.random.default_rng(0)))) > 1


def fit_head(network: Network, data: Annotations, seen: Bools, seed: int) -> HeldOutLogits | None:
    """Corrects the head on these labelled items, of which the earlier head has `seen` some.

    Returns items to calibrate on, with their logits from cross-validation, so that none is lost to training.
    """
    features, pca = features_of(network, data)
    folds = _folds(data, seed)
    folds[seen] = ridge.NEVER_LEFT_OUT
    fit = ridge.cross_validated(features, data.distributions(), folds, ridge.Classes.of(data))
    add_to_head(network, pca, fit.correction)

    left_out = np.flatnonzero(folds != ridge.NEVER_LEFT_OUT)
    chosen = left_out[items_to_calibrate_on(data[left_out])]
    if len(chosen) < FEWEST_HELD_OUT:
        log.warning("There are too few labelled items or groups to cross-validate, so nothing is calibrated.")
        return None
    return HeldOutLogits(data[chosen], fit.logits[chosen])


def correction_for(features: Features, targets: Floats, data: Annotations, seed: int) -> Correction:
    """What brings the items' logits to these distributions."""
    return ridge.cross_validated(features, targets, _folds(data, seed), ridge.Classes.of(data)).correction


def _folds(data: Annotations, seed: int) -> Ints:
    folds = folds_of(data, ridge.FOLDS, np.random.default_rng(seed))
    if len(set(folds)) == 1:
        folds[:] = ridge.NEVER_LEFT_OUT
    return folds


def _encoded(network: Network, data: Annotations) -> Vectors:
    vectors = np.empty((len(data), network.encoder.width), np.float32)
    for positions, items in chunks_by_length(data, network.items_at_once, "Encoding"):
        vectors[positions] = network.fixed_vectors(items)
    return vectors


def _head_weights(network: Network) -> tuple[Floats, Floats]:
    head = network.head
    assert isinstance(head, LinearHead), "a task that can freeze has such a head"
    bias = torch.zeros(len(head.weight)) if head.bias is None else head.bias
    return head.weight.detach().cpu().double().numpy(), bias.detach().cpu().double().numpy()


def add_to_head(network: Network, pca: Pca, correction: Correction) -> None:
    """The projection, the logits and their correction are all linear in the vector, so they fold into one layer."""
    weight, bias = _head_weights(network)
    on_vector = pca.directions @ correction.weights[:-1]
    weight = correction.scale * weight + on_vector.T
    bias = correction.scale * bias - pca.mean @ on_vector + correction.weights[-1]
    head = LinearHead(torch.from_numpy(weight).float().contiguous(), torch.from_numpy(bias).float())
    network.head = head.to(network.device)
