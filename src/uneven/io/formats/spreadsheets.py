"""What CSV and workbooks share: a header that may stand below a title, rows of text, and the threat of formulas."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from uneven.console import log
from uneven.errors import UnevenError, counted
from uneven.io import names
from uneven.io.formats.table import Table, distinct_names, header_key

Record = tuple[int, list[str]]  # a row that is not empty, with its number

_CODE_FENCE = "```"  # closes a table that was pasted from a chat
_MOST_TITLE_ROWS = 20
# A spreadsheet would run such a cell as a formula, unless an apostrophe comes first.
_FORMULA = r"'*\s*[=+\-@\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$"


def guarded(cells: pl.Series) -> pl.Series:
    """The cells as a spreadsheet can safely open them. Reading undoes this."""
    is_formula = cells.str.contains(f"^{_FORMULA}") & ~cells.str.contains(_NUMBER)
    return ("'" + cells).zip_with(is_formula.fill_null(False), cells).alias(cells.name)


def unguarded(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^'({_FORMULA})", "$1") if cells.str.starts_with("'").any() else cells


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The position of the header among rows that may begin with a title."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [known_names(row, wanted) for row in rows[:_MOST_TITLE_ROWS]]
    usual = Counter(filled).most_common(1)[0][0]
    first_full = next(
        at for at, count in enumerate(filled) if count >= usual and (count > 1 or max(filled) == 1 or known[0])
    )
    by_names = (
        at for at, count in enumerate(known) if count >= 2 or (count and at <= first_full and filled[at] * 2 > usual)
    )
    return next(by_names, next(at for at, count in enumerate(filled) if at == first_full or count > max(1, usual / 2)))


def known_names(row: Sequence[str], wanted: Collection[str]) -> int:
    keys = {header_key(cell) for cell in row if len(cell) < 100}
    patterned = {key for key in keys if names.PATTERNED.fullmatch(key)}
    return len(keys & (names.KNOWN | patterned | {header_key(name) for name in wanted}))


@dataclass(frozen=True)
class Header:
    """Makes tables of the rows below it. `source` names the file, and `unit` what its rows are called."""

    source: str
    unit: str
    cells: list[str]

    @classmethod
    def taken_from(cls, records: Iterator[Record], position: int, source: str, unit: str) -> "Header":
        *titles, (_, cells) = islice(records, position + 1)
        if titles:
            log.info("Skipping %s above the header of %s.", counted(len(titles), "row"), source)
        return cls(source, unit, cells)

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema(dict.fromkeys(distinct_names(self.cells), pl.String()))

    def table_of_records(self, records: Iterable[Record]) -> Table:
        width, numbers, cells = len(self.cells), [], []
        for number, row in records:
            if len(row) != width:
                if any(cell.strip() for cell in row[width:]):
                    raise UnevenError(
                        f"{self.source}, {self.unit} {number:,}: {len(row)} cells, but the header has {width}. "
                        "Put quotes around a text that holds the delimiter."
                    )
                row = row + [""] * width
            numbers.append(number)
            cells += row[:width]
        frame = pl.DataFrame([pl.Series(name, cells[at::width], pl.String) for at, name in enumerate(self.schema)])
        return self.table_of_frame(frame, pl.Series(numbers, dtype=pl.Int64))

    def table_of_frame(self, frame: pl.DataFrame, numbers: pl.Series) -> Table:
        """Without empty rows, and without the header again where files were joined end to end."""
        frame = frame.fill_null("")
        is_filled = pl.any_horizontal(~pl.all().str.strip_chars().is_in(["", _CODE_FENCE]))
        is_header = pl.all_horizontal(pl.nth(at) == cell for at, cell in enumerate(self.cells))
        kept = frame.select(is_filled & ~is_header if len(self.cells) > 1 else is_filled).to_series()
        frame = pl.DataFrame([unguarded(cells) for cells in frame.filter(kept)]).select(
            pl.when(pl.all() != "").then(pl.all())
        )
        return Table(self.source, frame, numbers.filter(kept), self.unit).within_limits()
