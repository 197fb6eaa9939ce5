"""CSV and its relatives, as people save them."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl

from uneven.console import log
from uneven.errors import UnevenError, counted
from uneven.io import limits, names
from uneven.io.table import CELL_TOO_LONG, ROWS_PER_CHUNK, Table, distinct_names, header_key
from uneven.io.text_files import format_ending, open_text

_DELIMITERS = ",\t;|"
_NO_DELIMITER = "\x1f"
_CODE_FENCE = "```"  # closes a table that was pasted from a chat
_SAMPLE_LINES = 200
_MOST_TITLE_ROWS = 20
# A spreadsheet would run such a cell as a formula, unless an apostrophe comes first.
_FORMULA = r"'*\s*[=+\-@\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$"


def guarded(cells: pl.Series) -> pl.Series:
    """The cells as a spreadsheet can safely open them. Reading undoes this."""
    is_formula = cells.str.contains(f"^{_FORMULA}") & ~cells.str.contains(_NUMBER)
    return ("'" + cells).zip_with(is_formula.fill_null(False), cells).alias(cells.name)


def read_chunks(path: Path, wanted: Collection[str]) -> Iterator[Table]:
    """`wanted` holds the columns that the user named, which help to find the header."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.CELL_CHARACTERS))
    with open_text(path) as text:
        lines = _Lines(text, str(path))
        sample = lines.peek(_SAMPLE_LINES)
        delimiter, spaced = _dialect(sample, wanted, "\t" if format_ending(path) == ".tsv" else ",")
        rows = _loose_rows(sample, delimiter)
        if not rows:
            return
        start = find_header(rows, wanted)
        records = _records(lines, delimiter, spaced, len(rows[start]))
        yield from tables_of(str(path), records, start, "line")


def looks_delimited(sample: Sequence[str], wanted: Collection[str]) -> bool:
    """Whether a file that may be plain text begins with a header of several columns."""
    rows = [row for delimiter in _DELIMITERS for row in _loose_rows(sample, delimiter)[:1]]
    return any(_known(row, wanted) >= 2 for row in rows)


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The position of the header among rows that may begin with a title."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [_known(row, wanted) for row in rows[:_MOST_TITLE_ROWS]]
    usual = Counter(filled).most_common(1)[0][0]
    first_full = next(
        at for at, count in enumerate(filled) if count >= usual and (count > 1 or max(filled) == 1 or known[0])
    )
    by_names = (
        at for at, count in enumerate(known) if count >= 2 or (count and at <= first_full and filled[at] * 2 > usual)
    )
    return next(by_names, next(at for at, count in enumerate(filled) if at == first_full or count > max(1, usual / 2)))


def tables_of(name: str, records: Iterator[tuple[int, list[str]]], header_at: int, unit: str) -> Iterator[Table]:
    """Chunks of the numbered rows below the header. No row may be empty."""
    *titles, (_, header) = islice(records, header_at + 1)
    if titles:
        log.info("Skipping %s above the header of %s.", counted(len(titles), "row"), name)
    columns, width = distinct_names(header), len(header)
    while chunk := list(islice(records, ROWS_PER_CHUNK)):
        chunk = [(number, row) for number, row in chunk if row not in (header, [_CODE_FENCE]) or width == 1]
        for number, row in chunk:
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                raise UnevenError(
                    f"{name}, {unit} {number:,}: {len(row)} cells, but the header has {width}. "
                    "Put quotes around a text that holds the delimiter."
                )
            if len(row) != width:
                row[:] = (row + [""] * width)[:width]
        if chunk:
            numbers, rows = zip(*chunk, strict=True)
            frame = pl.DataFrame(dict(zip(columns, zip(*rows, strict=True), strict=True)))
            frame = frame.select(pl.all().str.replace(f"^'({_FORMULA})", "$1").replace("", None))
            yield Table(name, frame, pl.Series(numbers), unit).within_limits()


class _Lines:
    """A file's lines, of which those of a broken record can be put back."""

    def __init__(self, text: IO[str], name: str) -> None:
        self.name, self.number = name, 0
        self.taken: list[str] = []
        self._text, self._waiting = text, deque[str]()

    def __iter__(self) -> Iterator[str]:
        while line := self._waiting.popleft() if self._waiting else self._text.readline(4 * limits.CELL_CHARACTERS):
            self.number += 1
            if len(line) == 4 * limits.CELL_CHARACTERS:
                raise UnevenError(f"{self.name}, line {self.number:,}: {CELL_TOO_LONG}")
            self.taken.append(line)
            yield line

    def peek(self, count: int) -> list[str]:
        lines = list(islice(self, count))
        self.put_back(lines)
        return lines

    def put_back(self, lines: Sequence[str]) -> None:
        self._waiting.extendleft(reversed(lines))
        self.number -= len(lines)
        self.taken = []


def _records(lines: _Lines, delimiter: str, spaced: bool, width: int) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, with their line numbers. A line with a stray quote is read on its own."""
    while True:
        try:
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True):
                taken = lines.taken
                # Texts hold no tabs, so lines with a full set of them are rows that two stray quotes joined.
                if len(taken) > 1 and delimiter == "\t" and all(line.count("\t") == width - 1 for line in taken):
                    raise csv.Error
                number = lines.number - len(taken) + 1
                taken.clear()
                if "".join(row).strip():
                    yield number, row
            return
        except csv.Error as error:
            first, *rest = lines.taken
            lines.put_back(rest)
            if not rest and "field limit" in str(error):
                raise UnevenError(f"{lines.name}, line {lines.number:,}: {CELL_TOO_LONG}") from error
            row = _split_despite_quotes(first.rstrip("\r\n"), delimiter, width)
            if not row:
                raise UnevenError(
                    f"{lines.name}, line {lines.number:,}: a quote is not closed, so the cells cannot be told "
                    'apart. Close it, and write a quote inside a text as "".'
                ) from error
            yield lines.number, row


def _split_despite_quotes(line: str, delimiter: str, width: int) -> list[str]:
    mark = re.escape(delimiter)
    if delimiter in ("\t", _NO_DELIMITER) and line.count(delimiter) == width - 1:
        return line.split(delimiter)
    for ending in (f"{mark}|$", f"{mark}(?! )|$"):
        fields = re.findall(
            f'(?:^|{mark})(?:"(.*?)"(?={ending})|([^{mark}]*))', " " * line.startswith(delimiter) + line
        )
        if len(fields) == width:
            return [in_quotes.replace('""', '"') or bare for in_quotes, bare in fields]
    return []


def _dialect(sample: Sequence[str], wanted: Collection[str], likeliest: str) -> tuple[str, bool]:
    """The delimiter, and whether a space follows it."""

    def merit(delimiter: str) -> tuple[int, float, bool]:
        rows = _loose_rows(sample, delimiter)
        if not rows:
            return 0, 0, False
        header, *body = rows[find_header(rows, wanted) :]
        fitting = (1 + sum(len(row) == len(header) for row in body)) / (1 + len(body))
        return min(_known(header, wanted), 2), round(fitting, 1) * (len(header) > 1), delimiter == likeliest

    delimiter = max(_DELIMITERS, key=merit)
    rows = _loose_rows(sample, delimiter)
    header = rows[find_header(rows, wanted)] if rows else []
    if len(header) <= 1:
        return _NO_DELIMITER, False
    return delimiter, all(cell.startswith(" ") for cell in header[1:])


def _loose_rows(sample: Iterable[str], delimiter: str) -> list[list[str]]:
    try:
        return [row for row in csv.reader(sample, delimiter=delimiter) if "".join(row).strip()]
    except csv.Error:
        return [line.split(delimiter) for line in sample if line.strip()]


def _known(row: Sequence[str], wanted: Collection[str]) -> int:
    keys = {header_key(cell) for cell in row if len(cell) < 100}
    patterned = {key for key in keys if names.PATTERNED.fullmatch(key)}
    return len(keys & (names.KNOWN | patterned | {header_key(name) for name in wanted}))
