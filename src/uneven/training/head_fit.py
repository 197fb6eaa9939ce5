"""Fitting a head on vectors: arrays in, and arrays out."""

from typing import NamedTuple, Protocol

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.splits import folds_of
from uneven.data.types import Floats, Ints, Vectors
from uneven.predictor.head import Head
from uneven.training import ridge
from uneven.training.ridge import Classes, Correction, Features, Pca

_ITEMS_PER_BLOCK = 5000
_UNORDERED = Classes()


class VectorRows(Protocol):
    """An array with a row per item, or something that computes the rows that it is asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, positions: Ints, /) -> Vectors: ...


class FittedHead(NamedTuple):
    head: Head
    out_of_fold_logits: Floats


def fit_head(
    vectors: VectorRows, targets: Floats, folds: Ints, start: Head | None = None, classes: Classes = _UNORDERED
) -> FittedHead:
    """A ridge head for a distribution per item, at the penalty that the folds choose. It scales and adds to `start`."""
    start = start or Head.zeros(vectors[np.arange(1)].shape[1], targets.shape[1])
    features, pca = features_of(vectors, start)
    fit = ridge.cross_validated(features, targets, folds, classes)
    return FittedHead(corrected(start, pca, fit.correction), fit.logits)


def features_of(vectors: VectorRows, head: Head) -> tuple[Features, Pca]:
    """The PCA is fitted on a first block of items, drawn at random, so the whole vectors of all are never held."""
    order = np.random.default_rng(0).permutation(len(vectors))
    pca, components, logits = None, [], []
    for start in range(0, len(order), _ITEMS_PER_BLOCK):
        block = vectors[order[start : start + _ITEMS_PER_BLOCK]]
        pca = pca or Pca.of(block)
        components.append(pca.project(block))
        logits.append(head.logits(block))
    assert pca, "there is at least one item"
    return Features(np.concatenate(components), np.concatenate(logits))[order.argsort()], pca


def folds_for(data: Annotations, seed: int) -> Ints:
    """If all the items are in one group, none is ever left out."""
    folds = folds_of(data, ridge.FOLDS, np.random.default_rng(seed))
    if len(set(folds)) == 1:
        folds[:] = ridge.NEVER_LEFT_OUT
    return folds


def can_cross_validate(data: Annotations) -> bool:
    return ridge.NEVER_LEFT_OUT not in folds_for(data, 0)


def corrected(head: Head, pca: Pca, correction: Correction) -> Head:
    """The projection, the logits and their correction are all linear in the vector, so they fold into one layer."""
    on_vector = pca.directions @ correction.weights[:-1]
    weight = correction.scale * head.weight + on_vector.T
    bias = correction.scale * head.bias - pca.mean @ on_vector + correction.weights[-1]
    return Head(weight, bias)
