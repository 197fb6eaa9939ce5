"""Parquet and Arrow files. Each is measured before it is unpacked, since a few bytes can stand for gigabytes."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from uneven.io import limits
from uneven.io.formats import class_labels
from uneven.io.formats.frames import from_polars
from uneven.io.formats.table import CHARACTERS_PER_CHUNK, ROWS_PER_CHUNK, Table
from uneven.support.errors import UnevenError

_PANDAS_INDEX = "__index_level_0__"
_ROWS_PER_MEASUREMENT = 16
_FOOTER_TRIAL = """
import sys, pyarrow.parquet
footer = pyarrow.parquet.read_metadata(sys.stdin.buffer)
print("opened", flush=True)
for group in map(footer.row_group, range(footer.num_row_groups)):
    list(map(group.column, range(group.num_columns)))
"""
# In an Arrow file, a compressed buffer is its unpacked size in 8 bytes, and then a Zstandard or LZ4 frame.
_COMPRESSED_BUFFER = re.compile(rb"\0\0\0(?:\x28\xb5\x2f\xfd|\x04\x22\x4d\x18)")


def parquet_chunks(path: Path) -> Iterator[Table]:
    import pyarrow.parquet

    with _reporting_damage(path, "Parquet"):
        with path.open("rb") as file:
            parquet = pyarrow.parquet.ParquetFile(file)
            if _footer_aborts(path.absolute(), path.stat().st_mtime_ns):
                raise OSError("its footer is damaged")
            size = _checked_parquet_size(parquet, limits.Allowance(path))
            features = class_labels.features_in(parquet.metadata.metadata)
        rows_at_once = _rows_in_a_chunk(parquet.metadata.num_rows, size)
        yield from _chunks(path, pl.scan_parquet(path.absolute(), glob=False), features, rows_at_once)


def arrow_chunks(path: Path) -> Iterator[Table]:
    """Either form: the file that Feather writes, or the stream in which Hugging Face saves a data set."""
    import pyarrow.ipc

    with _reporting_damage(path, "Arrow"):
        content = path.read_bytes()
        allowance = limits.Allowance(path)
        starts = (match.start() for match in _COMPRESSED_BUFFER.finditer(content))
        allowance.check_unpacked(size=sum(int.from_bytes(content[start - 5 : start], "little") for start in starts))
        opener = pyarrow.ipc.open_file if content.startswith(b"ARROW1") else pyarrow.ipc.open_stream
        table = opener(content).read_all()
        allowance.check_unpacked(rows=table.num_rows)
        allowance.check_table(table.num_rows, table.num_columns)
        table.validate(full=True)
        yield from _chunks(path, pl.DataFrame(table).lazy(), class_labels.features_in(table.schema.metadata))


@contextmanager
def _reporting_damage(path: Path, kind: str) -> Iterator[None]:
    import pyarrow

    of_polars = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
    try:
        yield
    except (pyarrow.ArrowException, *of_polars, OSError, UnicodeDecodeError) as error:
        raise UnevenError(f"{path} is not a readable {kind} file ({error}). Export it again.") from error


@lru_cache(64)
def _footer_aborts(path: Path, changed_at: int) -> bool:
    """pyarrow ends the whole process at some damage to a column's description, so another process tries it first."""
    with path.open("rb") as file, suppress(OSError):
        trial = subprocess.run([sys.executable, "-P", "-c", _FOOTER_TRIAL], stdin=file, capture_output=True)
        return bool(trial.returncode and trial.stdout)
    return False


def _checked_parquet_size(parquet: Any, allowance: limits.Allowance) -> int:
    footer = parquet.metadata
    limits.check_columns(allowance.path, len(parquet.schema_arrow))
    groups = [footer.row_group(position) for position in range(footer.num_row_groups)]
    columns = [group.column(position) for group in groups for position in range(group.num_columns)]
    size: int = sum(column.total_uncompressed_size for column in columns)
    allowance.check_unpacked(size=size, rows=footer.num_rows, cells=sum(column.num_values for column in columns))
    # This encoding stores only how each text differs from the last, so the footer does not tell their size.
    by_difference = {column.path_in_schema for column in columns if "DELTA_BYTE_ARRAY" in column.encodings}
    if by_difference:
        for batch in parquet.iter_batches(_ROWS_PER_MEASUREMENT, columns=sorted(by_difference), use_threads=False):
            size += batch.nbytes
            allowance.check_unpacked(size=size)
    return size


def _rows_in_a_chunk(rows: int, size: int) -> int:
    return max(1, min(ROWS_PER_CHUNK, rows * CHARACTERS_PER_CHUNK // max(size, 1)))


def _chunks(
    path: Path, source: pl.LazyFrame, features: class_labels.Features, rows_at_once: int = ROWS_PER_CHUNK
) -> Iterator[Table]:
    allowance = limits.Allowance(path)
    source = source.drop(_PANDAS_INDEX, strict=False)
    rows, size, cells = 0, 0, 0
    while len(frame := source.slice(rows, rows_at_once).collect()):
        # polars holds a repeated text once, but each row is about to get a copy.
        leaves = [leaf for column in frame for leaf in _leaves(column)]
        own_size = sum(map(_text_bytes, leaves))
        size, cells = size + own_size, cells + sum(map(len, leaves))
        allowance.check_unpacked(size=size, cells=cells)
        for part in frame.iter_slices(_rows_in_a_chunk(len(frame), own_size)):
            yield from_polars(str(path), part, rows, features)
            rows += len(part)


def _leaves(values: pl.Series) -> Iterator[pl.Series]:
    """The plain values within lists and structs."""
    if isinstance(values.dtype, pl.List | pl.Array):
        yield from _leaves(values.explode())
    elif isinstance(values.dtype, pl.Struct):
        for field in values.struct.unnest():
            yield from _leaves(field)
    else:
        yield values


def _text_bytes(values: pl.Series) -> int:
    if values.dtype == pl.String:
        sizes = values.str.len_bytes()
    elif values.dtype == pl.Binary:
        sizes = values.bin.size()
    elif isinstance(values.dtype, pl.Categorical | pl.Enum):
        sizes = values.cat.len_bytes()
    else:
        return 0
    return int(sizes.cast(pl.Int64).sum())
