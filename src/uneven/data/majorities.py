"""Which class leads. A tie splits the credit evenly, so that no figure depends on the classes' names."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import MAJORITY, Predictions
from uneven.data.types import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ROUNDING = 1e-12


def majority_credit(data: Annotations) -> csr_array:
    """By item and class, 1 for the class with most votes. A file's own majority label comes first."""
    from scipy.sparse import csr_array

    counts, stored = data.counts.tocoo(), data.stored_labels("majority")
    most = np.zeros(len(data))
    np.maximum.at(most, counts.row, counts.data)
    leads = (counts.data >= most[counts.row] - _ROUNDING) & (stored[counts.row] < 0)
    has_stored = np.flatnonzero((stored >= 0) & data.labelled)
    item, label = np.r_[counts.row[leads], has_stored], np.r_[counts.col[leads], stored[has_stored]]
    return csr_array((1 / np.bincount(item)[item], (item, label)), shape=counts.shape)


def top_credit(shares: Floats) -> Floats:
    """By row and class, 1 for the largest share."""
    is_top = shares >= shares.max(axis=1, keepdims=True) - _ROUNDING
    credit: Floats = is_top / is_top.sum(axis=1, keepdims=True)
    return credit


def predicted_credit(predictions: Predictions) -> Floats:
    """By item and class, 1 for the predicted class. A file's own label comes first."""
    if predictions.choices is None:
        return top_credit(predictions.probabilities)
    credit: Floats = np.equal.outer(predictions.choices, np.arange(len(predictions.classes))).astype(float)
    return credit


def box_credit(shares: Floats) -> Floats:
    """1 for a box that most people tick, and a half for one that half of them tick."""
    credit: Floats = (np.sign(shares - MAJORITY) + 1) / 2
    return credit


def changed_majorities(data: Annotations) -> float | None:
    """The share of items whose majority differs from their old label, if any have both."""
    old = data.stored_labels("old_label")
    has_both = np.flatnonzero((old >= 0) & data.labelled)
    return float(1 - majority_credit(data)[has_both, old[has_both]].mean()) if len(has_both) else None
