"""Data frames and other tables in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from uneven.io.formats import class_labels
from uneven.io.formats.class_labels import Features
from uneven.io.formats.table import Table
from uneven.support.errors import UnevenError

_NAME = "the table"


def from_memory(source: Any) -> Table:
    """Recognises pandas, Arrow and Hugging Face tables by their methods, so that none need be imported."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return from_polars(_NAME, source.lazy().collect(), 0, {})
    if isinstance(source, list | tuple):
        return Table.from_records(_NAME, source, range(len(source)))
    columns = _columns_of(source)
    lengths = {len(cells) for cells in columns.values()}
    if len(lengths) > 1:
        raise UnevenError("The table's columns differ in length.")
    return Table.from_columns(_NAME, columns, range(max(lengths, default=0)))


def from_polars(name: str, frame: pl.DataFrame, first_row: int, features: Features) -> Table:
    columns = _with_class_names(name, frame.to_dict(as_series=False), features)
    return Table.from_columns(name, columns, range(first_row, first_row + len(frame)))


def _columns_of(source: Any) -> Mapping[Any, Sequence[Any]]:
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _pandas_columns(source)
    if hasattr(source, "features") and hasattr(source, "to_dict"):
        features = class_labels.features_in(source.features.arrow_schema.metadata)
        return _with_class_names(_NAME, source.to_dict(), features)
    if hasattr(source, "to_pydict"):
        return _with_class_names(_NAME, source.to_pydict(), class_labels.features_in(source.schema.metadata))
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return {f"annotator {position}": cells for position, cells in enumerate(source.T.tolist())}
    if isinstance(source, Mapping) and all(isinstance(cells, list | np.ndarray) for cells in source.values()):
        return source
    raise UnevenError(f"Cannot read a {type(source).__name__}. Give a path, a data frame or one data set.")


def _pandas_columns(source: Any) -> dict[Any, list[Any]]:
    frame = source.reset_index(drop=not any(source.index.names))
    header = [f"annotator {column}" if isinstance(column, int) else column for column in frame.columns]
    if len(set(header)) < len(header):
        raise UnevenError("Two of the table's columns have the same name. Rename one.")
    return dict(zip(header, (cells.tolist() for _, cells in frame.items()), strict=True))


def _with_class_names(name: str, columns: Mapping[str, list[Any]], features: Features) -> dict[str, list[Any]]:
    return {
        column: class_labels.with_names(cells, features[column], name, column) if column in features else cells
        for column, cells in columns.items()
    }
