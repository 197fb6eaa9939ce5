"""Classes in the type and sorted order of the user's own labels, as scikit-learn's tools expect them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uneven.data.classes import class_name, is_missing, positions_in
from uneven.data.predictions import Predictions
from uneven.data.types import Floats, Ints, Label
from uneven.predictor.model import Model
from uneven.tasks import TASKS


def labels_of(model: Model[Any], y: Iterable[Any]) -> tuple[Label, ...] | None:
    """Each of the model's classes as `y` has it, or as it stood before."""
    given = list(dict.fromkeys([*_labels_in(y), *(model.labels or ())]))
    if TASKS[model.task].takes_options:  # no vote need name every option
        return tuple(map(int, model.classes)) if given and not isinstance(given[0], str) else None
    own: dict[int | None, Label] = {}
    for label, position in zip(given, positions_in(model.classes, list(map(class_name, given))), strict=True):
        plain = label.item() if isinstance(label, np.generic) else label
        own.setdefault(position, plain if isinstance(plain, Label) else class_name(label))
    return tuple(own.get(position, name) for position, name in enumerate(model.classes))


def sorted_classes(model: Model[Any]) -> NDArray[Any]:
    return np.array(model.labels or model.classes)[sorted_order(model, len(model.classes))]


def sorted_order(model: Model[Any], columns: int) -> Ints:
    """A model that was fitted to no `y` keeps its data's order, and options beyond those of training come last."""
    if model.labels is None:
        return np.arange(columns)
    return np.append(np.argsort(np.array(model.labels), kind="stable"), np.arange(len(model.labels), columns))


def sorted_shares(model: Model[Any], predictions: Predictions) -> Floats:
    shares = predictions.by_class()
    return shares[:, sorted_order(model, shares.shape[1])]


def predicted_labels(model: Model[Any], predictions: Predictions) -> NDArray[Any] | list[list[Any]]:
    if model.labels is None:
        return predictions.labels_as(predictions.classes)
    further_options = map(int, predictions.classes[len(model.labels) :])
    return predictions.labels_as([*model.labels, *further_options])


def _labels_in(y: Iterable[Any]) -> Iterator[Any]:
    for entry in y:
        if isinstance(entry, Iterable) and not isinstance(entry, str | bytes):
            yield from _labels_in(entry)
        elif entry is not None and not is_missing(class_name(entry), dash_is_class=True):
            yield entry
