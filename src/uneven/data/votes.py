"""The table of votes inside `Annotations`, made from Python values."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from uneven.data.classes import class_key, class_name, has_signs, is_missing
from uneven.data.tables import VOTES
from uneven.errors import UnevenError, quoted


def from_labels(
    entries: Sequence[Any], declared: Sequence[str], *, as_sets: bool
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """The votes in an entry per item, and the classes that they name, each in its first spelling.

    An entry's labels are a vote each, or with `as_sets` one vote together.
    """
    names_by_item = [_labels_in(entry) for entry in entries]
    dash_is_class = "-" in declared or has_signs({name for names in names_by_item for name in names})
    classes: list[str] = []
    positions: dict[str, int] = {}
    rows = []
    for item, names in enumerate(names_by_item):
        labels = []
        for name in names:
            if is_missing(name, dash_is_class=dash_is_class):
                continue
            key = class_key(name)
            if key not in positions:
                positions[key] = len(classes)
                classes.append(name)
            labels.append(positions[key])
        if not as_sets:
            rows += [(item, None, [label], 1.0) for label in labels]
        elif labels:
            rows.append((item, None, list(dict.fromkeys(labels)), 1.0))
    return pl.DataFrame(rows, schema=VOTES, orient="row"), tuple(classes)


def from_matrix(values: ArrayLike, items: int, classes: int) -> pl.DataFrame:
    """A weighted, anonymous vote for each count or probability above zero."""
    matrix = np.asarray(values, dtype=float)
    if matrix.shape != (items, classes):
        raise UnevenError(
            f"Expected a row per item and a column per class, {(items, classes)}, but found the shape {matrix.shape}."
        )
    if not (np.isfinite(matrix) & (matrix >= 0)).all():
        raise UnevenError("Counts and probabilities must be finite and not negative.")
    item, label = np.nonzero(matrix)
    votes = pl.DataFrame({"item": item, "label": label, "weight": matrix[item, label]})
    labels = pl.concat_list("label").alias("labels")
    return votes.select("item", pl.lit(None).alias("annotator"), labels, "weight").cast(VOTES)


def _labels_in(entry: Any) -> list[str]:
    if isinstance(entry, dict):
        raise UnevenError(f"Expected labels, but found {quoted(entry)}. For counts, use Annotations.from_counts.")
    values = entry if isinstance(entry, Iterable) and not isinstance(entry, str) else [entry]
    return [class_name(value) for value in values if value is not None]
