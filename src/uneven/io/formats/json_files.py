"""JSON Lines, and JSON documents that hold a table in one of the usual ways."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from uneven.io import limits, names
from uneven.io.doubts import Doubt
from uneven.io.formats.table import Table, header_key
from uneven.io.formats.text_files import TextFile, format_ending, in_chunks
from uneven.support.errors import UnevenError, listing

_FEW_KEYS = 10
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_TRAILING_COMMA = r",(?=\s*+[}\]])"


def read_chunks(file: TextFile, records_path: str | None) -> Iterator[Table]:
    path = file.path
    with file.open() as text:
        lines = ((number, line) for number, line in enumerate(text, 1) if line.strip())
        start = list(islice(lines, 2))
        if not start:
            return
        if _is_line_by_line(path, [line for _, line in start]):
            for chunk in in_chunks(chain(start, lines)):
                records = [parse(line, path, number) for number, line in chunk]
                yield _table(path, records, [number for number, _ in chunk], "line").with_row_per_record(records_path)
        else:
            text.seek(0)
            document = parse(_without_trailing_commas(text.read()), path)
            records, records_path = _records_under(document, records_path, path)
            if records:
                yield _table(path, records, range(1, len(records) + 1), "record").with_row_per_record(records_path)


def parse(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text.rstrip().lstrip("\ufeff"), strict=False)
    except RecursionError as error:
        raise UnevenError(f"{path}, line {first_line:,}: {limits.NESTED_TOO_DEEP}") from error
    except ValueError as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "a number is too long").removesuffix(" at")
        raise UnevenError(f"{path}, line {line:,}: this is not valid JSON ({reason}). Fix or remove it.") from error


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


def _records_under(document: Any, records_path: str | None, path: Path) -> tuple[list[Any], str | None]:
    """The document's records, and the rest of the path. What stands beside them describes the file, not an item."""
    while records_path and isinstance(document, dict) and records_path.partition(".")[0] in document:
        key, _, records_path = records_path.partition(".")
        document = document[key]
    return _records_in(document, path), records_path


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

    lengths = {len(value) if isinstance(value, list) else 0 for value in values}
    is_list_per_column = len(lengths) == 1 and 0 not in lengths and not all(map(_holds_records, values))
    if is_list_per_column and (_names_columns(document) or max(lengths) > len(document)):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if "text" in document or "sentence" in document:
        return [document]
    nested = [key for key, value in document.items() if _holds_records(value)]
    if len(nested) == 1 and isinstance(document[nested[0]], list):
        return list(document[nested[0]])
    if 0 < len(nested) <= _FEW_KEYS:
        nested.sort(key=lambda key: -len(document[key]))
        message = f"{path}: the items could be under {listing(nested)}. Say where with --records."
        raise Doubt(message, [{"records": key} for key in nested])
    if _names_columns(document) or len(set(map(type, values))) > 1:
        return [document]
    return [{"id": key, "value": value} for key, value in document.items()]


def _holds_records(value: Any) -> bool:
    entries = list(value.values()) if isinstance(value, dict) else value
    return isinstance(entries, list) and {type(entry) for entry in entries[:_FEW_KEYS]} == {dict}


def _names_columns(document: dict[str, Any]) -> bool:
    """Or else its keys are the items' ids."""
    return any(header_key(key) in names.KNOWN or names.PERSON.fullmatch(header_key(key)) for key in document)


def _is_pandas_frame(document: dict[str, dict[str, Any]]) -> bool:
    """pandas writes an object per column, which maps row numbers to cells."""
    has_row_numbers = all(key.isdigit() for cells in document.values() for key in cells)
    return has_row_numbers and not any(column.isdigit() for column in document)
