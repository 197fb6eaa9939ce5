"""CSV row by row, for the stretches of a file that have line breaks in cells or stray quotes."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

from uneven.io import limits
from uneven.io.formats.header import Record
from uneven.support.console import log
from uneven.support.errors import UnevenError

NO_DELIMITER = "\x1f"  # for a file of one column; no text has this character

_LONGEST_LINE = 4 * limits.CELL_CHARACTERS
# Recovering from stray quotes goes over the same text again. These bound that work.
_MOST_LINES_READ_AGAIN = 1_000_000
_MOST_MENDING_STEPS = 20_000_000


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    has_space_after_delimiter: bool = False


class Lines:
    """A file's lines, which can be put back. `number` is that of the last one given out."""

    def __init__(self, text: IO[str], source: str) -> None:
        self.source = source
        self.number = 0
        self._text = text
        self._waiting = deque[str]()

    def __iter__(self) -> Iterator[str]:
        while line := self._waiting.popleft() if self._waiting else self._text.readline(_LONGEST_LINE):
            self.number += 1
            if len(line) >= _LONGEST_LINE:
                raise UnevenError(f"{self.source}, line {self.number:,}: {limits.CELL_TOO_LONG}")
            yield line

    def put_back(self, lines: Sequence[str]) -> None:
        self._waiting.extendleft(reversed(lines))
        self.number -= len(lines)

    def next_block(self, characters: int) -> str:
        """Many whole lines at once. They are not counted."""
        block = "".join(self._waiting) + self._text.read(characters) + self._text.readline(_LONGEST_LINE)
        self._waiting.clear()
        return block

    def put_back_block(self, block: str) -> int:
        """Returns the number of its last line."""
        self._waiting.extend(io.StringIO(block, newline=""))
        return self.number + len(self._waiting)


class RecordReader:
    """Gives the rows that are not empty. A line with a stray quote is read on its own."""

    def __init__(self, lines: Lines, dialect: Dialect, width: int) -> None:
        self._lines = lines
        self._dialect = dialect
        self._width = width
        self._record_lines: list[str] = []
        self._lines_read_again = 0
        self._has_warned = False

    def __iter__(self) -> Iterator[Record]:
        while True:
            try:
                yield from self._well_quoted_records()
                return
            except csv.Error as error:
                yield self._first_line_alone(error)

    def _well_quoted_records(self) -> Iterator[Record]:
        dialect, record_lines = self._dialect, self._record_lines
        rows = csv.reader(
            self._noted_lines(),
            delimiter=dialect.delimiter,
            skipinitialspace=dialect.has_space_after_delimiter,
            strict=True,
        )
        for cells in rows:
            number = self._lines.number - len(record_lines) + 1
            if len(record_lines) > 1:
                self._check_for_joined_rows(number)
            record_lines.clear()
            if "".join(cells).strip():
                yield Record(number, cells)

    def _noted_lines(self) -> Iterator[str]:
        for line in self._lines:
            self._record_lines.append(line)
            yield line

    def _check_for_joined_rows(self, number: int) -> None:
        """Two stray quotes make one valid cell of all the rows between them."""
        delimiter, width = self._dialect.delimiter, self._width
        lines = [line for line in self._record_lines if line.strip()]
        if delimiter == "\t" and all(line.count("\t") == width - 1 for line in self._record_lines):
            raise csv.Error  # texts hold no tabs, so these are rows for sure
        if self._has_warned or width == 1:
            return
        # In prose, a space follows a comma.
        in_prose = NO_DELIMITER if self._dialect.has_space_after_delimiter else f"{delimiter} "
        like_rows = sum(line.count(delimiter) - line.count(in_prose) == width - 1 for line in lines)
        if like_rows >= max(2, 0.75 * len(lines)):
            self._has_warned = True
            log.warning(
                "%s, lines %s to %s: one cell holds what look like %s rows, and is read as one text. "
                'If they are rows, stray quotes have joined them: remove the " in the first and the last.',
                self._lines.source,
                f"{number:,}",
                f"{self._lines.number:,}",
                f"{like_rows:,}",
            )

    def _first_line_alone(self, error: csv.Error) -> Record:
        first, *rest = self._record_lines
        self._record_lines.clear()
        self._lines.put_back(rest)
        place = f"{self._lines.source}, line {self._lines.number:,}"
        if not rest and "field limit" in str(error):
            raise UnevenError(f"{place}: {limits.CELL_TOO_LONG}") from error
        # The quote is open at the end of the file. In TSV, rows after it show that it is a stray one.
        has_tabs = self._dialect.delimiter in ("\t", NO_DELIMITER)
        ends_within_line = not (rest or [first])[-1].endswith(("\n", "\r"))
        is_cut = (ends_within_line and not (has_tabs and rest)) or not (has_tabs or rest)
        if is_cut and "end of data" in str(error):
            raise UnevenError(f"{place}: the file ends inside a quote, so it may be cut short. Copy it again.")
        if self._lines_read_again <= _MOST_LINES_READ_AGAIN + self._lines.number:
            self._lines_read_again += len(rest)
            for cells in _readings(first.rstrip("\r\n"), self._dialect.delimiter):
                if len(cells) == self._width:
                    return Record(self._lines.number, cells)
        raise UnevenError(
            f"{place}: a quote is not closed, so the cells cannot be told apart. "
            'Close it, and write a quote inside a text as "".'
        ) from error


def _readings(line: str, delimiter: str) -> Iterator[list[str]]:
    """The cells that a line with stray quotes may have been meant to have, likeliest first."""
    try:
        if delimiter in ("\t", NO_DELIMITER):
            yield next(csv.reader([line], delimiter=delimiter, quoting=csv.QUOTE_NONE))
        if line.count(f'{delimiter}"') * len(line) <= _MOST_MENDING_STEPS:
            mark = re.escape(delimiter)
            for cell_end in (mark, f"{mark}(?! )"):
                yield next(csv.reader([_with_quotes_escaped(line, mark, cell_end)], delimiter=delimiter))
    except csv.Error:
        return


def _with_quotes_escaped(line: str, mark: str, cell_end: str) -> str:
    """The line as valid CSV: a quote is part of the text unless it is one of a pair around a whole cell."""

    def escaped(cell: re.Match[str]) -> str:
        text = cell["unclosed"] or cell["enclosed"].replace('""', '"')
        return '"' + text.replace('"', '""') + '"'

    return re.sub(f'(?<![^{mark}])(?:"(?P<enclosed>.*?)"(?={cell_end}|$)|(?P<unclosed>"[^{mark}]*))', escaped, line)
