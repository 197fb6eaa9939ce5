"""A linear head as plain arrays."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uneven.data.types import Floats, Vectors


class Head(NamedTuple):
    """`weight` has a row for each class."""

    weight: Floats
    bias: Floats

    @classmethod
    def zeros(cls, width: int, classes: int) -> Head:
        return cls(np.zeros((classes, width)), np.zeros(classes))

    def logits(self, vectors: Vectors) -> Floats:
        return vectors @ self.weight.T + self.bias
