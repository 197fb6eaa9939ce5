"""From a path or a data frame to tables, a chunk at a time."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from uneven.io import limits
from uneven.io.formats import arrow_files, delimited, frames, json_files, qualtrics, workbooks
from uneven.io.formats.table import Table
from uneven.io.formats.text_files import TextFile, check_readable, format_ending, in_chunks
from uneven.io.options import ReadOptions
from uneven.support.errors import UnevenError

_SAMPLE_CHARACTERS = 100_000
_FASTTEXT_LINE = re.compile(r'^"?__label__\S', re.MULTILINE)
_JSON_STARTS = ('{"', '[{"', "[\n", "{\n")


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def chunks_of(source: Any, options: ReadOptions) -> Iterator[Table]:
    """At least one chunk, and no empty one."""
    chunks = _file_chunks(Path(source), options) if is_path(source) else _in_memory(source, options)
    found = False
    for chunk in qualtrics.with_one_header(chunks, options.named_columns()):
        if len(chunk) and chunk.columns:
            found = True
            yield chunk
    if not found:
        raise UnevenError(f"{source if is_path(source) else 'The table'} is empty: it has no rows of data.")


def whole_table(source: Any, options: ReadOptions) -> Table:
    chunks: list[Table] = []
    rows, columns = 0, set[str]()
    for chunk in chunks_of(source, options):
        chunks.append(chunk)
        rows += len(chunk)
        columns.update(chunk.columns)
        if is_path(source):  # each chunk of JSON may bring new columns, which all the others then get
            limits.Allowance(Path(source)).check_table(rows, len(columns))
    return Table.concatenated(chunks)


def _in_memory(source: Any, options: ReadOptions) -> Iterator[Table]:
    yield frames.from_memory(source).with_row_per_record(options.records)


def _file_chunks(path: Path, options: ReadOptions) -> Iterator[Table]:
    check_readable(path)
    ending = format_ending(path)
    if ending in (".parquet", ".pq"):
        return (chunk.with_row_per_record(options.records) for chunk in arrow_files.parquet_chunks(path))
    if ending in (".arrow", ".feather"):
        return (chunk.with_row_per_record(options.records) for chunk in arrow_files.arrow_chunks(path))
    if ending in (".xlsx", ".xlsm", ".xls", ".ods"):
        return workbooks.read_chunks(path, options)

    file = TextFile.checked(path, options.encoding)
    if ending in (".json", ".jsonl", ".ndjson"):
        return json_files.read_chunks(file, options.records)
    if ending not in (".csv", ".tsv"):
        with file.open() as text:
            sample = text.read(_SAMPLE_CHARACTERS).lstrip()
        if sample.startswith(_JSON_STARTS):
            return json_files.read_chunks(file, options.records)
        if ending == ".txt" and _FASTTEXT_LINE.search(sample):
            raise UnevenError(
                f"{path} has labels in fastText's format, inside its texts. Export it as JSON Lines or CSV."
            )
        whole_lines = sample.split("\n")
        if len(sample) > _SAMPLE_CHARACTERS / 2 and len(whole_lines) > 1:
            whole_lines.pop()
        if ending == ".txt" and not delimited.looks_delimited(whole_lines, options):
            return _line_chunks(file)
    return delimited.read_chunks(file, options)


def _line_chunks(file: TextFile) -> Iterator[Table]:
    with file.open() as text:
        lines = ((number, line.rstrip("\r\n")) for number, line in enumerate(text, 1) if line.strip())
        for chunk in in_chunks(lines):
            numbers, texts = zip(*chunk, strict=True)
            yield Table.from_columns(str(file.path), {"text": texts}, numbers, "line")
