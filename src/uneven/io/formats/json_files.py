"""JSON Lines, and JSON documents that hold a table in one of the usual ways."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from uneven.io import limits
from uneven.io.formats.table import ROWS_PER_CHUNK, Table
from uneven.io.formats.text_files import TextFile, format_ending
from uneven.support.errors import UnevenError

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_TRAILING_COMMA = r",(?=\s*+[}\]])"


def read_chunks(file: TextFile) -> Iterator[Table]:
    path = file.path
    with file.open() as text:
        lines = ((number, line) for number, line in enumerate(text, 1) if line.strip())
        start = list(islice(lines, 2))
        if not start:
            return
        if _is_line_by_line(path, [line for _, line in start]):
            all_lines = chain(start, lines)
            while chunk := list(islice(all_lines, ROWS_PER_CHUNK)):
                records = [parse(line, path, number) for number, line in chunk]
                yield _table(path, records, [number for number, _ in chunk], "line")
        else:
            text.seek(0)
            if records := _records_in(parse(_without_trailing_commas(text.read()), path), path):
                yield _table(path, records, range(1, len(records) + 1), "record")


def parse(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text.rstrip().lstrip("\ufeff"), strict=False)
    except RecursionError as error:
        raise UnevenError(f"{path}, line {first_line:,}: {limits.NESTED_TOO_DEEP}") from error
    except ValueError as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "a number is too long").removesuffix(" at")
        raise UnevenError(f"{path}, line {line:,}: this is not valid JSON ({reason}). Mend or remove it.") from error


def _without_trailing_commas(document: str) -> str:
    """Files that are written by hand often have them."""
    if not re.search(_TRAILING_COMMA, document):
        return document
    return re.sub(rf"({_STRING})|{_TRAILING_COMMA}", r"\1", document)


def _table(path: Path, records: Sequence[Any], numbers: Sequence[int], unit: str) -> Table:
    keys = set[str]().union(*(record for record in records if isinstance(record, dict)))
    limits.Allowance(path).check_table(len(records), len(keys))
    return Table.from_records(str(path), records, numbers, unit)


def _is_line_by_line(path: Path, start: list[str]) -> bool:
    first = start[0].strip()
    if format_ending(path) in (".jsonl", ".ndjson"):
        return first != "{" and not first.startswith("[")
    try:
        return len(start) > 1 and isinstance(json.loads(first), dict)
    except (ValueError, RecursionError):
        return False


def _records_in(document: Any, path: Path) -> list[Any]:
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return [document]
    values = list(document.values())

    if all(isinstance(value, dict) for value in values):
        if _is_pandas_frame(document):
            rows = dict.fromkeys(row for cells in values for row in cells)
            limits.Allowance(path).check_table(len(rows), len(document))
            return [{column: cells.get(row) for column, cells in document.items()} for row in rows]
        return [{"id": key} | record for key, record in document.items()]

    lists_of_records = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    is_one_item = "text" in document or "sentence" in document
    if len(lists_of_records) == 1 and not is_one_item:
        return lists_of_records[0]
    is_list_per_column = all(isinstance(value, list) and len(value) == len(values[0]) for value in values)
    if is_list_per_column:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _is_pandas_frame(document: dict[str, dict[str, Any]]) -> bool:
    """pandas writes an object per column, which maps row numbers to cells."""
    has_row_numbers = all(key.isdigit() for cells in document.values() for key in cells)
    return has_row_numbers and not any(column.isdigit() for column in document)
