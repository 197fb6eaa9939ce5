"""`Header`: what turns the rows of a CSV file or a sheet into tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from uneven.io import limits
from uneven.io.formats.header_search import Row, check_is_not_data, find_header, is_surely_header
from uneven.io.formats.spreadsheets import unguarded
from uneven.io.formats.table import Table, distinct_names
from uneven.io.options import ReadOptions
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted

SAMPLE_ROWS = 200
_CODE_FENCE = "```"  # closes a table that was pasted from a chat


class Record(NamedTuple):
    """A row that is not empty, with the number that a user would look it up by."""

    number: int
    cells: list[str]


@dataclass(frozen=True)
class Header:
    """The names of a file's columns, and where its data begin.

    Attributes:
        source: The file's name.
        unit: What its rows are called.
        cells: The columns' names as written; all empty if the file has no header.
        rows_above_data: How many rows the header and any title take, not counting empty ones.
    """

    source: str
    unit: str
    cells: Sequence[str]
    rows_above_data: int

    @classmethod
    def found_in(cls, first_rows: Sequence[Row], options: ReadOptions, source: str, unit: str) -> Header:
        limits.check_columns(source, max(map(len, first_rows)))
        if options.no_header:
            if not is_surely_header(first_rows):
                return cls(source, unit, [""] * _usual_width(first_rows), 0)
            log.warning("%s has a header, so --no-header is not applied to it.", source)
        wanted = options.named_columns()
        position = find_header(first_rows, wanted)
        check_is_not_data(first_rows, position, wanted, source)
        if position:
            log.info("Skipping %s above the header of %s.", counted(position, "row"), source)
        return cls(source, unit, first_rows[position], position + 1)

    @cached_property
    def schema(self) -> pl.Schema:
        return pl.Schema(dict.fromkeys(distinct_names(self.cells), pl.String()))

    def table_of_records(self, records: Iterable[Record]) -> Table:
        width = len(self.cells)
        numbers, cells = [], []
        for record in records:
            numbers.append(record.number)
            cells += record.cells if len(record.cells) == width else self._fitted(record)
        columns = [pl.Series(name, cells[position::width], pl.String) for position, name in enumerate(self.schema)]
        return self.table_of_frame(pl.DataFrame(columns), pl.Series(numbers, dtype=pl.Int64))

    def table_of_frame(self, frame: pl.DataFrame, numbers: pl.Series) -> Table:
        """Without empty rows, and without the header again where files were joined end to end."""
        frame = frame.fill_null("")
        is_data = pl.any_horizontal(~pl.all().str.strip_chars().is_in(["", _CODE_FENCE]))
        if len(self.cells) > 1:
            is_data &= pl.any_horizontal(pl.nth(position) != cell for position, cell in enumerate(self.cells))
        kept = frame.select(is_data).to_series()
        frame = pl.DataFrame([unguarded(cells) for cells in frame.filter(kept)])
        frame = frame.select(pl.when(pl.all() != "").then(pl.all()))
        return Table(self.source, frame, numbers.filter(kept), self.unit).within_limits()

    def _fitted(self, record: Record) -> list[str]:
        width = len(self.cells)
        if any(cell.strip() for cell in record.cells[width:]):
            expected = "the header has" if self.rows_above_data else "other rows have"
            raise UnevenError(
                f"{self.source}, {self.unit} {record.number:,}: {len(record.cells)} cells, but {expected} {width}. "
                "Put quotes around a text that holds the delimiter."
            )
        return (record.cells + [""] * width)[:width]


def _usual_width(rows: Sequence[Row]) -> int:
    """Not the greatest: a row with more cells than most may be a text that fell apart, and must be reported."""
    widths = sorted(map(len, rows))
    return widths[len(widths) // 2]
