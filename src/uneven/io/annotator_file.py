"""A file with a row per annotator, whose columns become their attributes."""

from dataclasses import replace
from typing import Any

import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.classes import class_name, is_missing
from uneven.data.tables import USER_PREFIX, merged_annotators
from uneven.io.formats.sources import whole_table
from uneven.io.formats.table import Table
from uneven.io.options import ReadOptions
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, listing, quoted

_LEADING_LETTERS = r"^[A-Za-z_]+"


def with_attributes(data: Annotations, source: Any, options: ReadOptions) -> Annotations:
    """People in the file who cast no vote are kept too."""
    voters = data.annotators["name"]
    if not len(voters):
        raise UnevenError("--annotators describes people, but the data does not say who voted. Add --annotator.")
    table = whole_table(source, ReadOptions(encoding=options.encoding))
    column, names = _names_in(table, voters)
    attributes = {USER_PREFIX + name: _values(table[name]) for name in table.columns if name != column}
    people = pl.DataFrame({"name": names} | attributes).drop_nulls("name").unique(maintain_order=True)

    if len(twice := people["name"].filter(people["name"].is_duplicated())):
        raise UnevenError(f"{table.name} has two different rows for {quoted(twice[0])}. Keep one.")
    if len(absent := voters.filter(~voters.is_in(people["name"].implode()))):
        log.warning("%s has no row for %s: %s.", table.name, counted(len(absent), "annotator"), listing(absent, most=4))
    log.info("Read %s as attributes of annotators: %s.", table.name, listing(table.without(column).columns))
    # The voters keep their positions, and the file's values come before those in the votes' own rows.
    return replace(data, annotators=merged_annotators(merged_annotators(voters.to_frame(), people), data.annotators))


def _names_in(table: Table, voters: pl.Series) -> tuple[str, pl.Series]:
    """The column that names most of the voters, with its cells in the votes' spelling."""
    spellings = [voters, voters.str.to_lowercase(), voters.str.replace(_LEADING_LETTERS, "")]  # `0` for `Ann0`
    for spelling in spellings:
        if spelling.is_duplicated().any():
            continue
        candidates = _identifying_columns(table, by_number=spelling is spellings[-1])
        cells = {column: table[column].str.strip_chars() for column in candidates}
        if spelling is not voters:
            cells = {column: own.str.to_lowercase() for column, own in cells.items()}
        matches = {column: int(spelling.is_in(own.implode()).sum()) for column, own in cells.items()}
        best = max(matches, key=lambda column: matches[column])
        if not matches[best]:
            continue
        names = cells[best].replace(spelling, voters)
        if spelling is not voters:
            row = (names != cells[best]).arg_max() or 0
            log.warning("Taking %s in %s for %s, and so on.", quoted(table[best][row]), table.name, quoted(names[row]))
        return best, names
    raise UnevenError(
        f"No column of {table.name} has the annotators' names, such as {listing(voters[:3])}. "
        f"Found the columns {listing(table.columns)}. Spell the names as the votes do."
    )


def _identifying_columns(table: Table, *, by_number: bool) -> list[str]:
    """Bare numbers could as well be ages, so they count as names only in the first column."""
    return table.columns[:1] if by_number else table.columns


def _values(cells: pl.Series) -> pl.Series:
    cleaned = {cell: None if is_missing(cell) else class_name(cell) for cell in cells.drop_nulls().unique()}
    return cells.replace_strict(cleaned, default=None, return_dtype=pl.String)
