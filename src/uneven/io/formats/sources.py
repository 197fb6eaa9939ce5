"""From a path or a data frame to tables, a chunk at a time."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from uneven.errors import UnevenError
from uneven.io.formats import delimited, frames, json_files
from uneven.io.formats.table import ROWS_PER_CHUNK, Table
from uneven.io.formats.text_files import check_readable, format_ending, open_text
from uneven.io.options import ReadOptions


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def chunks_of(source: Any, options: ReadOptions) -> Iterator[Table]:
    """At least one chunk, and no empty one."""
    chunks = _file_chunks(Path(source), options) if is_path(source) else iter([frames.from_memory(source)])
    found = False
    for chunk in chunks:
        if len(chunk) and chunk.columns:
            found = True
            yield chunk
    if not found:
        raise UnevenError(f"{source if is_path(source) else 'The table'} is empty: it has no rows of data.")


def whole_table(source: Any, options: ReadOptions) -> Table:
    return Table.concatenated(list(chunks_of(source, options)))


def _file_chunks(path: Path, options: ReadOptions) -> Iterator[Table]:
    check_readable(path)
    ending, wanted = format_ending(path), options.named_columns()
    if ending in (".parquet", ".pq"):
        return frames.parquet_chunks(path)
    if ending in (".xlsx", ".xlsm", ".xls", ".ods"):
        return frames.excel_chunks(path, wanted, options.sheet)
    if ending in (".json", ".jsonl", ".ndjson"):
        return json_files.read_chunks(path)
    if ending not in (".csv", ".tsv"):
        with open_text(path) as text:
            sample = text.read(100_000).lstrip()
        if sample.startswith(('{"', '[{"', "[\n", "{\n")):
            return json_files.read_chunks(path)
        if ending == ".txt" and not delimited.looks_delimited(sample.splitlines()[:1], wanted):
            return _line_chunks(path)
    return delimited.read_chunks(path, wanted)


def _line_chunks(path: Path) -> Iterator[Table]:
    with open_text(path) as text:
        lines = ((number, line.rstrip("\r\n")) for number, line in enumerate(text, 1) if line.strip())
        while chunk := list(islice(lines, ROWS_PER_CHUNK)):
            numbers, texts = zip(*chunk, strict=True)
            yield Table.from_columns(str(path), {"text": texts}, numbers, "line")
