"""Classes in the type and sorted order of the user's own labels, as scikit-learn's tools expect them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uneven.data.classes import class_name, is_missing, positions_in
from uneven.data.predictions import Predictions
from uneven.data.types import Floats, Ints


@dataclass(frozen=True)
class NativeLabels:
    """`values` has the user's label for each of the model's classes, and `order` sorts them."""

    values: NDArray[Any]
    order: Ints

    @classmethod
    def of(cls, classes: Sequence[str], y: Iterable[Any] | None, earlier: NativeLabels | None) -> NativeLabels:
        labels = list(dict.fromkeys([*(earlier.values if earlier else ()), *labels_in(() if y is None else y)]))
        own: dict[int | None, Any] = {}
        for label, position in zip(labels, positions_in(classes, list(map(class_name, labels))), strict=True):
            own.setdefault(position, label)
        has_all = all(position in own for position in range(len(classes)))
        values = np.array([own[position] for position in range(len(classes))] if has_all else classes)
        return cls(values, np.argsort(values, kind="stable"))

    def of_labels(self, predictions: Predictions) -> NDArray[Any] | list[list[Any]]:
        own = dict(zip(predictions.classes, self.values.tolist(), strict=False))
        if predictions.has_label_lists:
            return [[own[name] for name in names] for names in predictions.labels]
        return np.array([own.get(name, name) for name in predictions.labels])

    def in_order(self, shares: Floats) -> Floats:
        """Options beyond those of training keep their places at the end."""
        return np.hstack([shares[:, self.order], shares[:, len(self.order) :]])


def labels_in(y: Iterable[Any]) -> Iterator[Any]:
    for entry in y:
        if isinstance(entry, Iterable) and not isinstance(entry, str):
            yield from labels_in(entry)
        elif entry is not None and not is_missing(class_name(entry), dash_is_class=True):
            yield entry
