"""JSON Lines, and JSON documents that hold a table in one of the usual ways."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from uneven.errors import UnevenError
from uneven.io.formats.table import NESTED_TOO_DEEP, ROWS_PER_CHUNK, Table
from uneven.io.formats.text_files import format_ending, open_text


def read_chunks(path: Path) -> Iterator[Table]:
    with open_text(path) as text:
        lines = ((number, line) for number, line in enumerate(text, 1) if line.strip())
        start = list(islice(lines, 2))
        if start and _is_line_by_line(path, [line for _, line in start]):
            all_lines = chain(start, lines)
            while chunk := list(islice(all_lines, ROWS_PER_CHUNK)):
                records = [parse(line, path, number) for number, line in chunk]
                yield Table.from_records(str(path), records, (number for number, _ in chunk), "line")
        elif start:
            text.seek(0)
            if records := _records_in(parse(text.read(), path)):
                yield Table.from_records(str(path), records, range(1, len(records) + 1))


def parse(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text.rstrip().lstrip("\ufeff"), strict=False)
    except RecursionError as error:
        raise UnevenError(f"{path}, line {first_line:,}: {NESTED_TOO_DEEP}") from error
    except ValueError as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "a number is too long").removesuffix(" at")
        raise UnevenError(f"{path}, line {line:,}: this is not valid JSON ({reason}). Mend or remove it.") from error


def _is_line_by_line(path: Path, start: list[str]) -> bool:
    first = start[0].strip()
    if format_ending(path) in (".jsonl", ".ndjson"):
        return first != "{" and not first.startswith("[")
    try:
        return len(start) > 1 and isinstance(json.loads(first), dict)
    except (ValueError, RecursionError):
        return False


def _records_in(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if all(isinstance(value, dict) for value in values):
        if all(key.isdigit() for value in values for key in value) and not any(map(str.isdigit, document)):
            rows = dict.fromkeys(key for value in values for key in value)  # as pandas writes a frame
            return [{column: cells.get(row) for column, cells in document.items()} for row in rows]
        return [{"id": key} | record for key, record in document.items()]
    tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) == 1 and not {"text", "sentence"} & set(document):
        return tables[0]
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]
