"""What a sample of each column looks like, and `Draft`, a reading in the making. All guesses draw on these."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import polars as pl

from uneven.data.classes import class_key, is_missing
from uneven.data.reading import Reading
from uneven.io import names
from uneven.io.doubts import Doubt, Proposal
from uneven.io.formats.paths import paths_in
from uneven.io.formats.table import Table, header_key
from uneven.io.options import ReadOptions
from uneven.io.parsing.cells import are_numbers
from uneven.io.parsing.classes import is_gap
from uneven.io.parsing.labels import BOX_MARKS
from uneven.io.source import Source
from uneven.io.tools.work_list import DRAWS
from uneven.tasks import TASKS, Task

FEW = 30  # more values than this are not taken for classes on the cells' evidence alone

_NUMBER_OR_LETTER = re.compile(r"\d+|(?<=_)[a-z](?=_|$)")


class Column:
    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name, self.key = table, name, header_key(name)

    @cached_property
    def cells(self) -> list[str]:
        return self.table.sample(self.name, 1000)

    @cached_property
    def values(self) -> set[str]:
        return {class_key(cell) for cell in set(self.cells) if not (is_missing(cell) or is_gap(cell))}

    @cached_property
    def labels(self) -> set[str]:
        """The labels in the cells, if each were a list."""
        return {piece.strip(" []\"'") for value in self.values for piece in re.split("[;|,]", value)} - {"", "null"}

    @cached_property
    def is_numeric(self) -> bool:
        """But for a few odd cells, which reading will name."""
        odd = {cell for cell in set(self.cells) if not (are_numbers([cell]) or is_missing(cell) or is_gap(cell))}
        return bool(self.values) and 2 * sum(cell in odd for cell in self.cells) < len(self.cells)

    @cached_property
    def is_nested(self) -> bool:
        return bool(self.cells) and all(cell[0] + cell[-1] in ("[]", "{}") for cell in self.cells)

    @cached_property
    def is_prose(self) -> bool:
        """Words that seldom repeat. Chinese, Japanese and Thai put no spaces between theirs."""
        distinct = set(self.cells)
        if self.is_nested or all(cell.count(":") == 2 and len(cell) < 35 for cell in distinct):  # or times
            return False
        words = sum(word[0].isalpha() for cell in distinct for word in cell[:200].split()) / len(distinct)
        other_letters = sum(not symbol.isascii() for cell in distinct for symbol in cell[:20]) / len(distinct)
        return words >= 4 or other_letters >= 8 or (words >= 2 and len(distinct) > len(self.cells) / 2)

    @cached_property
    def may_hold_votes(self) -> bool:
        """Unlike ids, times, remarks and texts."""
        if names.LIKE_AN_ID.fullmatch(self.key) or names.BOOKKEEPING.fullmatch(self.key) or self.key in names.ANNOTATOR:
            return False
        if not self.labels or any(cell[0] == "{" or cell[:2] == "[{" for cell in self.cells):
            return False
        if len(self.cells) > 2 and all(map(str.isdecimal, self.cells)) and _count_up(self.cells):
            return False
        if self.is_prose or names.REMARK.fullmatch(self.key):
            return 4 * len(self.labels) <= len(self.cells) and len(self.labels) <= FEW // 3
        return len(self.labels) <= max(FEW, len(self.cells) / 2) or (self.is_numeric and len(self.labels) <= 101)

    @property
    def may_be_peoples(self) -> bool:
        return self.may_hold_votes and not names.MACHINE.search(self.key)

    @cached_property
    def marks(self) -> int | None:
        """Which of `BOX_MARKS` it has, if it looks like a box."""
        values = self.values - {class_key(self.name), "?"}
        return next((at for at, marks in enumerate(BOX_MARKS) if self.values and values <= marks), None)


@dataclass(frozen=True)
class Draft:
    source: Source
    options: ReadOptions
    reading: Reading
    columns: dict[str, Column]

    @classmethod
    def of(cls, source: Source, options: ReadOptions) -> Draft:
        return cls(source, options, source.reading, {name: Column(source.table, name) for name in source.table.columns})

    @property
    def table(self) -> Table:
        return self.source.table

    @property
    def task(self) -> Task:
        return TASKS[self.reading.task or "classify"]

    def but(self, **roles: object) -> Draft:
        return replace(self, reading=self.reading.but(**roles))

    def finished(self) -> Source:
        return replace(self.source, reading=self.reading)

    def doubt(self, message: str, proposals: Iterable[Proposal]) -> Doubt:
        return Doubt(f"{self.table.name}: {message}", proposals)

    def free(self, among: Sequence[str] | None = None) -> list[Column]:
        """The columns without a role yet."""
        used = {*self.reading.roles(), *self.options.system, *(DRAWS if self.source.from_work_list else ())}
        return [each for name, each in self.columns.items() if name not in used and (among is None or name in among)]

    @cached_property
    def nested(self) -> list[Column]:
        """A column for each path into the free ones, from the first rows."""
        table = self.table.head(200)
        roots = [each.name for each in self.free()[:FEW] if each.is_nested]
        paths = [f"{root}.{path}" for root in roots for path in paths_in(table.parsed(root), FEW)][: 3 * FEW]
        table = table.with_paths(paths)
        return [Column(table, path) for path in paths if table.has(path)]

    def groups(self, *columns: str) -> int:
        """How many different rows these columns have."""
        return self.table.frame.select(*dict.fromkeys(columns)).hash_rows().n_unique() if columns else 1

    def varies_within(self, column: str, *key: str) -> bool:
        """Whether some rows have the same key, but different values in the column."""
        if not (key and self.table.has(column)):
            return False
        keys = self.table.frame.select(*dict.fromkeys(key)).hash_rows()
        filled = pl.DataFrame({"key": keys, "value": self.table[column]}).drop_nulls()
        return filled.hash_rows().n_unique() > filled["key"].n_unique()


def _count_up(cells: Sequence[str]) -> bool:
    """As the numbers of rows do."""
    return all((len(first), first) < (len(second), second) for first, second in pairwise(cells))


def called(columns: Iterable[Column], keys: Sequence[str]) -> list[Column]:
    """Those with one of these keys, in the keys' order."""
    return sorted((column for column in columns if column.key in keys), key=lambda column: keys.index(column.key))


def first_called(columns: Iterable[Column], keys: Sequence[str]) -> str | None:
    return next((column.name for column in called(columns, keys)), None)


def names_of(columns: Iterable[Column]) -> tuple[str, ...]:
    return tuple(column.name for column in columns)


def numbered_families(columns: Iterable[Column]) -> list[dict[str, Column]]:
    """Columns whose names differ only in a number or a letter, as `score1` and `score2` do, by that number."""
    families: dict[str, dict[str, Column]] = defaultdict(dict)
    for column in columns:
        if numbers := _NUMBER_OR_LETTER.findall(column.key):
            families[_NUMBER_OR_LETTER.sub("#", column.key)]["_".join(numbers)] = column
    return [family for family in families.values() if len(family) > 1]


def sharing_labels(columns: Sequence[Column]) -> list[Column]:
    """The columns that have half of their labels in common with others, as raters do."""
    uses = Counter(label for column in columns for label in column.labels)
    return [each for each in columns if 2 * sum(uses[label] > 1 for label in each.labels) >= len(each.labels)]
