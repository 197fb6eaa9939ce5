"""`Table`: any source as named columns of text, with the row numbers that a user would look up."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from uneven.io import limits
from uneven.io.formats.paths import decoded, records_at, value_at
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, quoted

ROWS_PER_CHUNK, CHARACTERS_PER_CHUNK = 20_000, 4_000_000


@dataclass(frozen=True, eq=False)
class Table:
    """Cells are text or null. Lists and objects stand as JSON; `typed` names the columns that are all JSON."""

    name: str
    frame: pl.DataFrame
    numbers: pl.Series
    unit: str = "row"
    typed: frozenset[str] = frozenset()

    @classmethod
    def from_columns(
        cls, name: str, columns: Mapping[Any, Sequence[Any]], numbers: Iterable[int], unit: str = "row"
    ) -> Table:
        table = cls(name, pl.DataFrame(), pl.Series(list(numbers), dtype=pl.Int64), unit)
        return table.with_values(dict(zip(distinct_names(columns), columns.values(), strict=True)))

    @classmethod
    def from_records(cls, name: str, records: Sequence[Any], numbers: Iterable[int], unit: str = "record") -> Table:
        """A record is an object, or a bare text."""
        numbers = list(numbers)
        for number, record in zip(numbers, records, strict=True):
            if not isinstance(record, Mapping | str):
                raise UnevenError(f"{name}, {unit} {number:,}: expected an object, but found {quoted(record)}.")
        records = [{"text": record} if isinstance(record, str) else record for record in records]
        return cls.from_columns(name, _columns_of(records), numbers, unit)

    @classmethod
    def concatenated(cls, chunks: Sequence[Table]) -> Table:
        frame = pl.concat([chunk.frame for chunk in chunks], how="diagonal")
        untyped = {name for chunk in chunks for name in chunk.columns if name not in chunk.typed}
        numbers = pl.concat([chunk.numbers for chunk in chunks])
        return replace(chunks[0], frame=frame, numbers=numbers, typed=frozenset(frame.columns) - untyped)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, column: str) -> pl.Series:
        """All nulls for a column that these rows lack."""
        if column in self._column_set:
            return self.frame.get_column(column)
        return pl.repeat(None, len(self), dtype=pl.String, eager=True).alias(column)

    @cached_property
    def columns(self) -> list[str]:
        return self.frame.columns

    @cached_property
    def _column_set(self) -> frozenset[str]:
        return frozenset(self.columns)

    @cached_property
    def _column_by_key(self) -> dict[str, str]:
        """Of several columns with one key, the first."""
        return {header_key(column): column for column in reversed(self.columns)}

    def has(self, *columns: str) -> bool:
        return self._column_set.issuperset(columns)

    def find(self, name: str) -> str | None:
        """The column of this name, whatever its spaces and letter case."""
        return name if self.has(name) else self._column_by_key.get(header_key(name))

    def found(self, *names: str) -> tuple[str, ...]:
        """The columns of these names that there are."""
        return tuple(filter(None, map(self.find, names)))

    def place(self, position: int) -> str:
        return f"{self.name}, {self.unit} {self.numbers[position]:,}"

    def place_of(self, cell: str, columns: Iterable[str]) -> str:
        column = next(column for column in columns if (self[column] == cell).any())
        return f"{self.place((self[column] == cell).arg_true()[0])}, column {quoted(column)}"

    def rows_at(self, positions: pl.Series) -> Table:
        return replace(self, frame=self.frame[positions], numbers=self.numbers[positions])

    def head(self, rows: int) -> Table:
        return replace(self, frame=self.frame.head(rows), numbers=self.numbers.head(rows))

    def sample(self, column: str, size: int = 2000) -> list[str]:
        """Filled cells from all over the column."""
        cells = self[column].drop_nulls()
        return [cell for cell in cells.gather_every(len(cells) // size + 1).str.strip_chars() if cell]

    def parsed(self, column: str) -> list[Any]:
        """The column with lists and objects decoded, and other cells as text."""
        return [decoded(cell) for cell in self[column]]

    def natives(self, column: str) -> list[Any]:
        """The column with the types that it had in the source."""
        cells = self[column].to_list()
        return [cell and json.loads(cell) for cell in cells] if column in self.typed else cells

    def mapped(self, column: str, convert: Callable[[Any], Any]) -> list[Any]:
        """`convert` of each decoded cell. A cell that does not have the shape it expects is reported."""
        results = []
        for position, value in enumerate(self.parsed(column)):
            try:
                results.append(convert(value))
            except UnevenError as error:
                raise UnevenError(f"{self.place(position)}: {error}") from error
            except (LookupError, TypeError, AttributeError, ValueError) as error:
                raise UnevenError(
                    f"{self.place(position)}: {quoted(column)} holds {quoted(value)}, which is not "
                    "what this tool writes there. Export it again."
                ) from error
        return results

    def with_values(self, columns: Mapping[str, Sequence[Any]]) -> Table:
        added = [self._series(name, values) for name, values in columns.items()]
        kept = [self.frame[name] for name in self.columns if name not in columns]
        typed = {name for name, values in columns.items() if all(map(_is_json, values))}
        frame = pl.DataFrame(kept + added)
        return replace(self, frame=frame, typed=(self.typed - set(columns)) | typed).within_limits()

    def with_records(self, records: Sequence[Mapping[str, Any]], prefix: str) -> tuple[Table, tuple[str, ...]]:
        """Add a column per key, and say what they are called: `prefix.key` where the key is taken."""
        columns = {
            f"{prefix}.{key}" if self.has(key) else str(key): values for key, values in _columns_of(records).items()
        }
        return self.with_values(columns), tuple(columns)

    def unnested(self, column: str) -> tuple[Table, tuple[str, ...]]:
        """Replace a column of objects with a column per key."""
        return self.without(column).with_records(self.mapped(column, lambda cell: dict(cell or {})), column)

    def root_of(self, path: str) -> str | None:
        """The column that a dotted path leads into."""
        dots = reversed([match.start() for match in re.finditer(r"\.", path)])
        return next((path[:dot] for dot in dots if self.has(path[:dot])), None)

    def with_paths(self, names: Iterable[str]) -> Table:
        """With a column for each name that is a dotted path to some values."""
        columns = {}
        for name in names:
            if not self.find(name) and (root := self.root_of(name)):
                values = [value_at(cell, name[len(root) + 1 :]) for cell in self[root]]
                if any(value is not None for value in values):
                    columns[name] = values
        return self.with_values(columns) if columns else self

    def with_row_per_record(self, path: str | None) -> Table:
        """A row for each object under the path. Other files of the data set may be flat, and then stay as they are."""
        root = path and (path if self.has(path) else self.root_of(path))
        if not (path and root):
            return self
        columns = {name: self.parsed(name) if name == root else self.natives(name) for name in self.columns}
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        found = [list(records_at(row, path)) for row in rows]
        if not any(found):
            raise UnevenError(f"{self.name} has no records under {quoted(path)}. Check --records.")
        if not all(found):
            log.warning("Left out of %s: %s without records.", self.name, counted(found.count([]), self.unit))
        numbers = [number for number, records in zip(self.numbers, found, strict=True) for _ in records]
        return Table.from_records(self.name, [record for records in found for record in records], numbers, self.unit)

    def without(self, *columns: str) -> Table:
        return replace(self, frame=self.frame.drop(columns, strict=False), typed=self.typed - set(columns))

    def renamed(self, names: Mapping[str, str]) -> Table:
        typed = frozenset(names.get(column, column) for column in self.typed)
        return replace(self, frame=self.frame.rename(dict(names), strict=False), typed=typed)

    def within_limits(self) -> Table:
        for cells in self.frame:
            too_long = cells.str.len_bytes() > limits.CELL_CHARACTERS
            if too_long.any() and (too_long := cells.str.len_chars() > limits.CELL_CHARACTERS).any():
                raise UnevenError(f"{self.place(too_long.arg_true()[0])}: {limits.CELL_TOO_LONG}")
        return self

    def _series(self, name: str, values: Sequence[Any]) -> pl.Series:
        cells = [value if value is None or type(value) is str else _as_cell(value) for value in values]
        for position, cell in enumerate(cells):
            if cell and cell[0] in "[{" and cell is not values[position] and _is_too_deep(cell):
                raise UnevenError(f"{self.place(position)}: {limits.NESTED_TOO_DEEP}")
        try:
            return pl.Series(name, cells, pl.String)
        except (UnicodeError, TypeError):  # JSON can hold half of a surrogate pair, such as a cut emoji
            return pl.Series(_encodable(name), [cell and _encodable(cell) for cell in cells], pl.String)


def header_key(name: str) -> str:
    """What the spellings of a column's name have in common."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_") or name


def distinct_names(names: Iterable[Any]) -> list[str]:
    """A column without a name gets its number, and a second `label` becomes `label 2`."""
    distinct: dict[str, None] = {}
    last_copy: dict[str, int] = {}
    for position, written in enumerate(names, 1):
        stem = _usable_name(written) or f"column {position}"
        name = stem
        while name in distinct:
            last_copy[stem] = last_copy.get(stem, 1) + 1
            name = f"{stem} {last_copy[stem]}"
        distinct[name] = None
    return list(distinct)


def _usable_name(written: Any) -> str:
    name = "" if written is None else _encodable(str(written)).strip().replace("\0", "")
    is_pattern_to_polars = name == "*" or (name.startswith("^") and name.endswith("$"))
    return f"({name})" if is_pattern_to_polars else name


def as_list(value: Any) -> list[Any]:
    """For `Table.mapped`, which reports a cell that is no list."""
    if not isinstance(value, list):
        raise TypeError
    return value


def _columns_of(records: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    keys = dict.fromkeys(key for record in records for key in record)
    return {name: [record.get(key) for record in records] for name, key in zip(distinct_names(keys), keys, strict=True)}


def _as_cell(value: Any) -> str | None:
    if type(value) is int:
        return str(value)
    value = _plain(value)
    if isinstance(value, float) and value != value:
        return None
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=_plain, skipkeys=True)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float | list | tuple | dict):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)


def _is_json(value: Any) -> bool:
    return (
        value is None
        or isinstance(value, int | float | list | tuple | dict)
        or (hasattr(value, "ndim") and (not isinstance(_plain(value), str)))
    )


def _is_too_deep(cell: str) -> bool:
    if cell.count("[") + cell.count("{") <= limits.NESTING:
        return False
    level = [json.loads(cell)]
    for _ in range(limits.NESTING):
        inner = (value.values() if isinstance(value, dict) else value for value in level)
        level = [value for values in inner for value in values if isinstance(value, list | dict)]
    return bool(level)


def _encodable(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
