"""CSV and its relatives, as people save them."""

import csv
import io
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl

from uneven.errors import UnevenError
from uneven.io import limits
from uneven.io.formats.spreadsheets import Header, Record, find_header, known_names
from uneven.io.formats.table import CELL_TOO_LONG, Table
from uneven.io.formats.text_files import format_ending, open_text

_DELIMITERS = ",\t;|"
_NO_DELIMITER = "\x1f"
_SAMPLE_LINES = 200
_BLOCK_CHARACTERS = 2_000_000
_LONGEST_LINE = 4 * limits.CELL_CHARACTERS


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
        header = Header.taken_from(records, start, str(path), "line")
        while block := lines.next_block():
            frame = None if spaced else _parsed_at_once(block, delimiter, header)
            if frame is not None:
                numbers = pl.int_range(lines.number + 1, lines.number + len(frame) + 1, eager=True)
                lines.number += len(frame)
                yield header.table_of_frame(frame, numbers)
            else:
                yield header.table_of_records(_through(records, lines.put_back_block(block)))


def looks_delimited(sample: Sequence[str], wanted: Collection[str]) -> bool:
    """Whether a file that may be plain text begins with a header of several columns."""
    rows = [row for delimiter in _DELIMITERS for row in _loose_rows(sample, delimiter)[:1]]
    return any(known_names(row, wanted) >= 2 for row in rows)


class _Lines:
    """A file's lines, of which those of a broken record can be put back."""

    def __init__(self, text: IO[str], name: str) -> None:
        self.name, self.number = name, 0
        self.taken: list[str] = []
        self._text, self._waiting = text, deque[str]()

    def __iter__(self) -> Iterator[str]:
        while line := self._waiting.popleft() if self._waiting else self._text.readline(_LONGEST_LINE):
            self.number += 1
            if len(line) >= _LONGEST_LINE:
                raise UnevenError(f"{self.name}, line {self.number:,}: {CELL_TOO_LONG}")
            self.taken.append(line)
            yield line

    def peek(self, count: int) -> list[str]:
        lines = list(islice(self, count))
        self.put_back(lines)
        return lines

    def next_block(self) -> str:
        """Many whole lines at once. They are not counted."""
        block = "".join(self._waiting) + self._text.read(_BLOCK_CHARACTERS) + self._text.readline(_LONGEST_LINE)
        self._waiting.clear()
        return block

    def put_back_block(self, block: str) -> int:
        """Returns the number of its last line."""
        self._waiting.extend(io.StringIO(block, newline=""))
        return self.number + len(self._waiting)

    def put_back(self, lines: Sequence[str]) -> None:
        self._waiting.extendleft(reversed(lines))
        self.number -= len(lines)
        self.taken = []


def _parsed_at_once(block: str, delimiter: str, header: Header) -> pl.DataFrame | None:
    """Much faster than going row by row, but only for lines that are each one well-quoted row."""
    cell = f'("([^"]|"")*"|[^"{delimiter}]*)'
    lines = pl.Series([block.removesuffix("\n")]).str.split("\n").explode()
    if "\r" in block or not lines.str.contains(f"^{cell}([{delimiter}]{cell})*$").all():
        return None
    try:
        frame = pl.read_csv(block.encode(), has_header=False, separator=delimiter, schema=header.schema)
    except pl.exceptions.PolarsError:  # such as a row with too many cells, which the other way names
        return None
    return frame if len(frame) == len(lines) else None


def _through(records: Iterator[Record], last_line: int) -> Iterator[Record]:
    for record in records:
        yield record
        if record[0] >= last_line:
            return


def _records(lines: _Lines, delimiter: str, spaced: bool, width: int) -> Iterator[Record]:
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
        return min(known_names(header, wanted), 2), round(fitting, 1) * (len(header) > 1), delimiter == likeliest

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
