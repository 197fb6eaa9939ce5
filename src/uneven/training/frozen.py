"""Fitting only the head, on items that are encoded once. It is all of the method `frozen`, and the end of `auto`."""

import numpy as np
import torch

from uneven.console import log
from uneven.data.annotations import Annotations
from uneven.data.splits import folds_of
from uneven.data.types import Bools, Floats
from uneven.models.heads import LinearHead
from uneven.models.model import Model
from uneven.models.transformer import TransformerEncoder
from uneven.scoring.calibration import items_to_calibrate_on
from uneven.training import ridge
from uneven.training.finishing import FEWEST_HELD_OUT
from uneven.training.ridge import Axes, Correction, Features

_ITEMS_PER_BLOCK = 5000
_LAST_LAYERS = 2
_LAYER_EMPHASIS = 0.4  # beside the vector that the head already reads


def read_last_layers(model: Model) -> None:
    """They hold some of what the encoder's own vector has dropped. The head starts by ignoring them."""
    encoder = model.network.encoder
    if isinstance(encoder, TransformerEncoder) and not encoder.reading.layers:
        weight, bias = _head(model)
        encoder.eval().read_last_layers(_LAST_LAYERS)
        wider = np.zeros((len(weight), encoder.width))
        wider[:, ~encoder.from_layers.numpy()] = weight
        _set_head(model, wider, bias)


def features_of(model: Model, data: Annotations, axes: Axes | None = None) -> tuple[Features, Axes]:
    """The first block of items, drawn at random, gives the axes, so the whole vectors of all are never held."""
    read_last_layers(model)
    weight, bias = _head(model)
    encoder, emphasis = model.network.encoder, np.ones(weight.shape[1])
    if isinstance(encoder, TransformerEncoder) and weight.any():
        emphasis[encoder.from_layers.numpy()] = _LAYER_EMPHASIS
    order, places, logits = np.random.default_rng(0).permutation(len(data)), [], []
    for start in range(0, len(data), _ITEMS_PER_BLOCK):
        vectors = model.vectors(data[order[start : start + _ITEMS_PER_BLOCK]])
        axes = axes or Axes.of(vectors, emphasis)
        places.append(axes.project(vectors))
        logits.append(vectors @ weight.T + bias)
    assert axes, "there is at least one item"
    return Features(np.concatenate(places), np.concatenate(logits))[order.argsort()], axes


def can_cross_validate(data: Annotations) -> bool:
    """Not if all the items are in one group."""
    return len(set(folds_of(data, ridge.FOLDS, np.random.default_rng(0)))) > 1


def fit_head(model: Model, data: Annotations, seen: Bools, seed: int) -> tuple[Floats, Annotations] | None:
    """Corrects the model's head on these labelled items.

    Returns items to calibrate on, with their logits from cross-validation, so that none is lost to training.
    """
    features, axes = features_of(model, data)
    counts, folds = ridge.counts_of(data), folds_of(data, ridge.FOLDS, np.random.default_rng(seed))
    folds[seen | (folds == folds[0]).all()] = -1
    _, correction, logits = ridge.cross_validated(features, counts, folds, ordinal=data.ordinal)
    _add_to_head(model, axes, correction)

    tested = folds >= 0
    tested[tested] = items_to_calibrate_on(data[tested])
    if tested.sum() < FEWEST_HELD_OUT:
        log.warning("There are too few labelled items or groups to cross-validate, so nothing is calibrated.")
        return None
    return logits[tested], data[tested]


def _head(model: Model) -> tuple[Floats, Floats]:
    head = model.network.head
    assert isinstance(head, LinearHead), "only the task 'classify' has such a head"
    bias = torch.zeros(len(head.weight)) if head.bias is None else head.bias
    return head.weight.detach().cpu().double().numpy(), bias.detach().cpu().double().numpy()


def _set_head(model: Model, weight: Floats, bias: Floats) -> None:
    head = LinearHead(*(torch.from_numpy(part).float().contiguous() for part in (weight, bias)))
    model.network.head = head.to(model.network.device)


def _add_to_head(model: Model, axes: Axes, correction: Correction) -> None:
    """Axes, logits and their correction are all linear in the vector, so they fold into one layer."""
    (weight, bias), (scale, weights) = _head(model), correction
    on_vector = axes.directions @ weights[:-1]
    _set_head(model, scale * weight + on_vector.T, scale * bias - axes.centre @ on_vector + weights[-1])
