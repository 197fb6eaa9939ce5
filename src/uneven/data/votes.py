"""The table of votes inside `Annotations`, made from Python values."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from uneven.data.classes import class_key, class_name, has_signs, is_missing
from uneven.data.tables import VOTES
from uneven.data.types import Floats
from uneven.support.errors import UnevenError, quoted


def from_labels(votes: Iterable[list[list[str]]], declared: Sequence[str]) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Takes the names in each vote of each item. Also gives the classes named, each in its first spelling."""
    answers = [(item, names) for item, of_item in enumerate(votes) for names in of_item]
    dash_is_class = "-" in declared or has_signs({name for _, names in answers for name in names})
    classes: list[str] = []
    positions: dict[str, int] = {}
    rows = []
    for item, names in answers:
        labels = []
        for name in names:
            if is_missing(name, dash_is_class=dash_is_class):
                continue
            key = class_key(name)
            if key not in positions:
                positions[key] = len(classes)
                classes.append(name)
            labels.append(positions[key])
        if labels or not names:  # an empty set is a vote, unlike a mark for a missing one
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


def sets_in(entry: Any) -> list[list[str]]:
    """A list of lists is several sets, and a plain list is one."""
    values = _values_in(entry)
    if any(map(_is_several, values)):
        return [names_in(answer) for answer in values]
    return [names_in(values)] if values else []


def names_in(entry: Any) -> list[str]:
    return [class_name(value) for value in _values_in(entry)]


def _values_in(entry: Any) -> list[Any]:
    if isinstance(entry, dict):
        raise UnevenError(f"Expected labels, but found {quoted(entry)}. For counts, use Annotations.from_counts.")
    values = entry if _is_several(entry) else [entry]
    return [value for value in values if value is not None]


def _is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def from_box_shares(shares: Floats) -> pl.DataFrame:
    """Weighted votes that tick each box with its share: the likeliest box alone, the two likeliest, and so on."""
    items, boxes = shares.shape
    order = np.argsort(-shares, axis=1, kind="stable")
    weights = -np.diff(np.take_along_axis(shares, order, axis=1), axis=1, prepend=1, append=0)
    votes = pl.DataFrame({"item": np.repeat(np.arange(items), boxes + 1), "weight": weights.ravel()})
    votes = votes.with_columns(size=np.tile(np.arange(boxes + 1), items)).filter(pl.col("weight") > 0)
    likeliest_first = pl.lit(pl.Series(order).arr.to_list().gather(votes["item"]))
    labels = likeliest_first.list.head(pl.col("size"))
    return votes.with_columns(annotator=None, labels=labels).select(VOTES.names()).cast(VOTES)
