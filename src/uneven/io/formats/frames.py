"""Tables that come with types: Parquet, Excel, and data frames in memory."""

import zipfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from uneven.errors import UnevenError, listing
from uneven.io.formats.spreadsheets import Header, find_header
from uneven.io.formats.table import ROWS_PER_CHUNK, Table
from uneven.io.formats.text_files import check_unpacked_size


def parquet_chunks(path: Path) -> Iterator[Table]:
    start = 0
    try:
        source = pl.scan_parquet(path.absolute(), glob=False)
        while len(frame := source.slice(start, ROWS_PER_CHUNK).collect()):
            yield _from_polars(str(path), frame.drop("__index_level_0__", strict=False), start)
            start += len(frame)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise UnevenError(f"{path} is not a readable Parquet file ({error}). Export it again.") from error


def excel_chunks(path: Path, wanted: Collection[str], sheet: str | None) -> Iterator[Table]:
    import fastexcel

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
        book = fastexcel.read_excel(path)
        frames = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError, OSError) as error:
        reason = str(error).splitlines()[0]
        raise UnevenError(f"{path} is not a readable workbook ({reason}). Save it again.") from error
    filled = [name for name, frame in frames.items() if len(frame)]
    if len(filled) > 1 and sheet not in filled:
        raise UnevenError(f"{path} has the sheets {listing(filled)}. Choose one with --sheet.")
    for name in [sheet] if sheet in filled else filled:
        rows = ((number, [cell or "" for cell in row]) for number, row in enumerate(frames[name].iter_rows(), 1))
        if records := [(number, row) for number, row in rows if "".join(row).strip()]:
            header_at = find_header([row for _, row in records[:200]], wanted)
            body = iter(records)
            yield Header.taken_from(body, header_at, str(path), "row").table_of_records(body)


def from_memory(source: Any) -> Table:
    """Recognises pandas, Arrow and Hugging Face tables by their methods, so that none need be installed."""
    name = "the table"
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return _from_polars(name, source.lazy().collect(), 0)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        frame = source.reset_index(drop=not any(source.index.names))
        header = [f"annotator {column}" if isinstance(column, int) else column for column in frame.columns]
        columns = dict(zip(header, (cells.tolist() for _, cells in frame.items()), strict=True))
        if len(columns) < len(header):
            raise UnevenError("Two of the table's columns have the same name. Rename one.")
    elif hasattr(source, "features") and hasattr(source, "to_dict"):
        columns = {key: _with_names(cells, source.features[key]) for key, cells in source.to_dict().items()}
    elif hasattr(source, "to_pydict"):
        columns = source.to_pydict()
    elif isinstance(source, np.ndarray) and source.ndim == 2:
        columns = {f"annotator {position}": cells for position, cells in enumerate(source.T.tolist())}
    elif isinstance(source, Mapping) and all(isinstance(cells, list | np.ndarray) for cells in source.values()):
        columns = dict(source)
    elif isinstance(source, list | tuple):
        return Table.from_records(name, source, range(len(source)))
    else:
        raise UnevenError(f"Cannot read a {type(source).__name__}. Give a path, a data frame or one data set.")
    lengths = {len(cells) for cells in columns.values()}
    if len(lengths) > 1:
        raise UnevenError("The table's columns differ in length.")
    return Table.from_columns(name, columns, range(max(lengths, default=0)))


def _from_polars(name: str, frame: pl.DataFrame, start: int) -> Table:
    return Table.from_columns(name, frame.to_dict(as_series=False), range(start, start + len(frame)))


def _with_names(value: Any, feature: Any) -> Any:
    """A Hugging Face `ClassLabel` stores positions, with -1 for no label."""
    labels = getattr(getattr(feature, "feature", feature), "names", None)
    if labels is None or value is None:
        return value
    if isinstance(value, list):
        return [_with_names(part, feature) for part in value]
    return labels[value] if value >= 0 else None
