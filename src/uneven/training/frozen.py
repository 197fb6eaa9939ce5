"""The method `frozen`: encode each item once, and fit only the head."""

import numpy as np
import torch

from uneven.console import log
from uneven.data.annotations import Annotations
from uneven.data.splits import folds_of
from uneven.data.types import Bools, Floats
from uneven.models.heads import LinearHead
from uneven.models.model import Model
from uneven.scoring.calibration import items_to_calibrate_on
from uneven.training import ridge
from uneven.training.finishing import FEWEST_HELD_OUT
from uneven.training.ridge import Axes, Features

_ITEMS_PER_BLOCK = 5000


def features_of(model: Model, data: Annotations, axes: Axes | None = None) -> tuple[Features, Axes]:
    """The first block of items, drawn at random, gives the axes, so the whole vectors of all are never held."""
    weight, bias = _head(model)
    order, places, logits = np.random.default_rng(0).permutation(len(data)), [], []
    for start in range(0, len(data), _ITEMS_PER_BLOCK):
        vectors = model.vectors(data[order[start : start + _ITEMS_PER_BLOCK]])
        axes = axes or Axes.of(vectors)
        places.append(axes.project(vectors))
        logits.append(vectors @ weight.T + bias)
    assert axes, "there is at least one item"
    return Features(np.concatenate(places), np.concatenate(logits))[order.argsort()], axes


def fit_head(model: Model, data: Annotations, seen: Bools, seed: int) -> tuple[Floats, Annotations] | None:
    """Corrects the model's head on these labelled items.

    Returns items to calibrate on, with their logits from cross-validation, so that none is lost to training.
    """
    features, axes = features_of(model, data)
    counts, folds = ridge.counts_of(data), folds_of(data, ridge.FOLDS, np.random.default_rng(seed))
    folds[seen | (len(set(folds)) < 2)] = -1
    _, weights, logits = ridge.cross_validated(features, counts, folds, ordinal=data.ordinal)
    _add_to_head(model, axes, weights)

    tested = folds >= 0
    tested[tested] = items_to_calibrate_on(data[tested])
    if tested.sum() < FEWEST_HELD_OUT:
        log.warning("There are too few labelled items or groups to cross-validate, so nothing is calibrated.")
        return None
    return logits[tested], data[tested]


def _head(model: Model) -> tuple[Floats, Floats]:
    head = model.network.head
    assert isinstance(head, LinearHead), "only the task 'classify' has a frozen method"
    bias = torch.zeros(len(head.weight)) if head.bias is None else head.bias
    return head.weight.detach().cpu().double().numpy(), bias.detach().cpu().double().numpy()


def _add_to_head(model: Model, axes: Axes, weights: Floats) -> None:
    """Axes, logits and their correction are all linear in the vector, so they fold into one layer."""
    weight, bias = _head(model)
    on_places, on_logits, extra_bias = weights[: -len(bias) - 1], weights[-len(bias) - 1 : -1], weights[-1]
    mixing = np.eye(len(bias)) + on_logits - on_logits.mean(axis=0)
    on_vector = axes.directions @ on_places
    folded = (mixing.T @ weight + on_vector.T, bias @ mixing - axes.centre @ on_vector + extra_bias)
    head = LinearHead(*(torch.from_numpy(part).float().contiguous() for part in folded))
    model.network.head = head.to(model.network.device)
