"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from uneven.io import limits
from uneven.io.doubts import Doubt
from uneven.io.formats.header import SAMPLE_ROWS, Header
from uneven.io.formats.table import Table
from uneven.io.formats.workbook_sizes import check_size
from uneven.io.options import ReadOptions
from uneven.support.errors import UnevenError, listing


def read_chunks(path: Path, options: ReadOptions) -> Iterator[Table]:
    import fastexcel

    try:
        if zipfile.is_zipfile(path):
            check_size(path)
        frame = _chosen_sheet(fastexcel.read_excel(path), path, options.sheet)
    except (
        *(fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, pl.exceptions.PanicException),
        *(NotImplementedError, EOFError, OSError),
    ) as error:
        reason = str(error).partition("\n")[0]
        raise UnevenError(f"{path} is not a readable workbook ({reason}). Save it again.") from error
    if frame is None:
        return

    is_filled = frame.select(pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)).to_series()
    numbers = is_filled.arg_true().cast(pl.Int64) + 1
    frame = frame.filter(is_filled).fill_null("")
    if len(frame):
        header = Header.found_in(frame.head(SAMPLE_ROWS).rows(), options, str(path), "row")
        frame.columns = list(header.schema)
        yield header.table_of_frame(frame[header.rows_above_data :], numbers[header.rows_above_data :])


def _chosen_sheet(book: Any, path: Path, chosen: str | None) -> pl.DataFrame | None:
    """The sheet that the user chose, or else the only one that is neither empty nor hidden."""
    filled: list[str] = []
    frame: pl.DataFrame | None = None
    for name in sorted(book.sheet_names, key=lambda name: name != chosen):
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if not sheet.height or (sheet.visible != "visible" and name != chosen):
            continue
        if not filled:
            limits.Allowance(path).check_table(sheet.height, sheet.width)
            frame = sheet.to_polars()
        if name == chosen:
            return frame
        filled.append(name)
    if len(filled) > 1:
        message = f"{path} has the sheets {listing(filled)}. Choose one with --sheet."
        raise Doubt(message, [{"sheet": name} for name in filled])
    return frame
