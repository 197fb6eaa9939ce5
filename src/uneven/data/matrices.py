"""Numbers in place of labels: probabilities or counts that would be taken for classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from uneven.data.types import SUM_TOLERANCE, Floats
from uneven.support.console import log
from uneven.support.errors import UnevenError

_FOR_COUNTS = "For counts per class, use Annotations.from_counts."
_AS_CLASSES = "If the numbers are classes, give them as strings."
_BY_CHANCE = 0.001


def check_are_labels(entries: Sequence[Any]) -> None:
    values = _as_numbers(entries)
    if values is None:
        return
    are_shares = ((values >= 0) & (values <= 1)).all() and (values % 1).any()
    are_percentages = (values % 1).any() and np.allclose(values.sum(axis=1), 100, rtol=SUM_TOLERANCE)
    if are_percentages or (
        are_shares and (values.shape[1] == 1 or np.allclose(values.sum(axis=1), 1, atol=SUM_TOLERANCE))
    ):
        raise UnevenError(
            f"The labels look like probabilities. Use Annotations.from_probabilities, with a column per class. "
            f"{_AS_CLASSES}"
        )
    if values.shape[1] > 1 and (values >= 0).all() and not (values % 1).any():
        if _columns_compete(values):
            raise UnevenError(f"The labels look like counts. {_FOR_COUNTS} {_AS_CLASSES}")
        log.warning("Reading each row of numbers as %d votes. %s", values.shape[1], _FOR_COUNTS)
    if values.min() == -1 and not (values % 1).any():
        log.warning("Reading -1 as a class. If it marks unlabelled items, as in scikit-learn, give None for them.")


def check_are_sets(entries: Sequence[Any]) -> None:
    """A set names each of its labels once, so a row with a second 0 or 1 is scikit-learn's indicator matrix."""
    values = _as_numbers(entries)
    if values is not None and np.isin(values, (0, 1)).all() and (np.diff(np.sort(values), axis=1) == 0).any():
        raise UnevenError(
            "The labels look like a matrix with a column per class. Give the names of each item's classes instead, "
            'as in [["joy", "pride"], ["fear"]]. MultiLabelBinarizer.inverse_transform does that.'
        )


def _as_numbers(entries: Sequence[Any]) -> Floats | None:
    """A row per labelled item, if all have equally many numbers."""
    rows = [entry for entry in entries if entry is not None and not (isinstance(entry, list | tuple) and not entry)]
    try:
        values = np.asarray(rows)
    except ValueError:  # rows of several lengths
        return None
    if values.dtype.kind not in "biuf" or values.ndim > 2 or not values.size:
        return None
    values = values.reshape(len(rows), -1).astype(float)
    values = values[np.isfinite(values).all(axis=1)]
    return values if len(values) else None


def _columns_compete(values: Floats) -> bool:
    """Raters' columns rise and fall together. With counts, what one class gains the others lose."""
    from scipy.special import chdtr

    if len(values) < 3 or not values.var(axis=0).any():
        return False
    ratio = values.sum(axis=1).var() / values.var(axis=0).sum()
    freedom = len(values) - 1
    return bool(chdtr(freedom, freedom * ratio) < _BY_CHANCE)
