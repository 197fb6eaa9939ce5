"""CSV and its relatives, as people save them. polars reads the clean stretches, and the `csv` module the rest."""

import csv
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import polars as pl

from uneven.io import limits
from uneven.io.formats.csv_records import NO_DELIMITER, Dialect, Lines, RecordReader
from uneven.io.formats.header import SAMPLE_ROWS, Header, Record
from uneven.io.formats.header_search import find_header, known_names
from uneven.io.formats.table import Table
from uneven.io.formats.text_files import TextFile, format_ending
from uneven.io.options import ReadOptions

_DELIMITERS = ",\t;|"
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 200_000
_FEWEST_SAMPLE_LINES = 25
_BLOCK_CHARACTERS = 2_000_000
# Each block costs a fixed time per column, so those of a wide file are larger.
_COLUMNS_PER_BLOCK = 500


def read_chunks(file: TextFile, options: ReadOptions) -> Iterator[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.CELL_CHARACTERS))
    with file.open() as text:
        lines = Lines(text, str(file.path))
        sample = _peek(lines)
        dialect = _dialect(sample, options, "\t" if format_ending(file.path) in (".tsv", ".txt") else ",")
        first_rows = _loose_rows(sample, dialect.delimiter)
        if not first_rows:
            return
        header = Header.found_in(first_rows, options, str(file.path), "line")
        width = len(header.cells)
        limits.Allowance(file.path).check_table(file.line_count, width)

        records = iter(RecordReader(lines, dialect, width))
        if above_data := list(islice(records, header.rows_above_data)):
            header = replace(header, cells=above_data[-1].cells)  # the sample was read without care for quotes
        while block := lines.next_block(_BLOCK_CHARACTERS * (1 + width // _COLUMNS_PER_BLOCK)):
            frame = _parsed_at_once(block, dialect, header)
            if frame is None:
                last_line = lines.put_back_block(block)
                yield header.table_of_records(_up_to(records, last_line))
            else:
                numbers = pl.int_range(lines.number + 1, lines.number + len(frame) + 1, eager=True)
                lines.number += len(frame)
                yield header.table_of_frame(frame, numbers)


def looks_delimited(sample: Sequence[str], options: ReadOptions) -> bool:
    """Whether a file that may be plain text has a header of several columns, or the same tabs in each line."""
    first_rows = [row for delimiter in _DELIMITERS for row in _loose_rows(sample[:1], delimiter)]
    if any(known_names(row, options.named_columns()) >= 2 for row in first_rows):
        return True
    if options.no_header and options.named_columns():
        return True
    tabs = {line.strip().count("\t") for line in sample[:SAMPLE_ROWS] if line.strip()}
    return len(tabs) == 1 and tabs != {0}


def _peek(lines: Lines) -> list[str]:
    sample, characters = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        characters += len(line)
        if characters > _SAMPLE_CHARACTERS and len(sample) >= _FEWEST_SAMPLE_LINES:
            break
    lines.put_back(sample)
    return sample


def _parsed_at_once(block: str, dialect: Dialect, header: Header) -> pl.DataFrame | None:
    """Much faster than going row by row, but only for lines that are each one well-quoted row."""
    if dialect.has_space_after_delimiter or "\r" in block:
        return None
    delimiter = dialect.delimiter
    cell = f'("([^"]|"")*"|[^"{delimiter}]*)'
    lines = pl.Series([block.removesuffix("\n")]).str.split("\n").explode()
    if not lines.str.contains(f"^{cell}([{delimiter}]{cell})*$").all():
        return None
    try:
        frame = pl.read_csv(block.encode(), has_header=False, separator=delimiter, schema=header.schema)
    except pl.exceptions.PolarsError:  # such as a row with too many cells, which the other way names
        return None
    return frame if len(frame) == len(lines) else None


def _up_to(records: Iterator[Record], last_line: int) -> Iterator[Record]:
    for record in records:
        yield record
        if record.number >= last_line:
            return


def _dialect(sample: Sequence[str], options: ReadOptions, likeliest: str) -> Dialect:
    wanted = options.named_columns()
    tables = {delimiter: _from_header_on(_loose_rows(sample, delimiter), wanted) for delimiter in _DELIMITERS}

    def merit(delimiter: str) -> tuple[int, float, bool]:
        """Known names in the header count most, then rows of the header's width, then the file's ending."""
        header, *body = tables[delimiter]
        fitting = (1 + sum(len(row) == len(header) for row in body)) / (1 + len(body))
        regularity = round(fitting, 1) if len(header) > 1 else 0
        return min(known_names(header, wanted), 2), regularity, delimiter == likeliest

    delimiter = max(_DELIMITERS, key=merit)
    header = tables[delimiter][0]
    if len(header) <= 1:
        # Tabs in every line divide cells, however uneven the rows are.
        has_tabs = all(len(row) > 1 for row in _loose_rows(sample, "\t"))
        return Dialect("\t" if has_tabs else NO_DELIMITER)
    return Dialect(delimiter, has_space_after_delimiter=all(cell.startswith(" ") for cell in header[1:]))


def _from_header_on(rows: list[list[str]], wanted: Collection[str]) -> list[list[str]]:
    return rows[find_header(rows, wanted) :] if rows else [[]]


def _loose_rows(sample: Sequence[str], delimiter: str) -> list[list[str]]:
    """The rows that are not empty, whatever is wrong with their quotes. Good enough to find the header by."""
    try:
        rows = list(csv.reader(sample, delimiter=delimiter))
    except csv.Error:
        rows = [line.split(delimiter) for line in sample]
    return [row for row in rows if "".join(row).strip()]
