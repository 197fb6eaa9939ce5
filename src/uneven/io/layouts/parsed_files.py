"""The files that make one data set, each with its layout and its votes."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import polars as pl

from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout


@dataclass(frozen=True)
class ParsedFile:
    """`votes` has the columns of `LABEL_ROWS`."""

    table: Table
    layout: Layout
    votes: pl.DataFrame

    @property
    def labels(self) -> list[str]:
        """As the file spells them."""
        return self.votes["label"].drop_nulls().unique().to_list()


class ParsedFiles:
    """Their rows are numbered through all of them."""

    def __init__(self, files: Sequence[ParsedFile]) -> None:
        self._files = tuple(files)
        self.first_rows = tuple(accumulate((len(file.table) for file in files[:-1]), initial=0))

    def __len__(self) -> int:
        return len(self._files)

    def __iter__(self) -> Iterator[ParsedFile]:
        return iter(self._files)

    def __getitem__(self, position: int) -> ParsedFile:
        return self._files[position]

    def with_first_rows(self) -> Iterator[tuple[ParsedFile, int]]:
        return zip(self._files, self.first_rows, strict=True)

    def position_of(self, rows: pl.Series) -> pl.Series:
        """Which file each of these rows is in."""
        return pl.Series(self.first_rows, dtype=rows.dtype).search_sorted(rows, side="right") - 1

    def place(self, row: int) -> str:
        position = bisect_right(self.first_rows, row) - 1
        return self._files[position].table.place(row - self.first_rows[position])
