"""Columns that are a box each, with a mark where the row's person ticked it."""

from collections.abc import Collection, Sequence

import polars as pl

from uneven.data.classes import class_key, is_missing
from uneven.errors import UnevenError, quoted
from uneven.io.formats.table import Table
from uneven.io.layouts.vote_cells import place_of_cell

_TICKED = frozenset(
    ("1", "true", "yes", "y", "x", "checked", "selected", "on", "\N{CHECK MARK}", "\N{HEAVY CHECK MARK}")
)
_UNTICKED = frozenset(("0", "false", "no", "n", "unchecked", "off"))


def is_box(column: str, values: Collection[str]) -> bool:
    """`values` are the keys of the column's cells. Survey tools mark a box with its own name."""
    return all(value in _TICKED or value in _UNTICKED or value == class_key(column) for value in values)


def ticked_boxes(table: Table, columns: Sequence[str], missing: Collection[str], is_named: pl.Series) -> pl.DataFrame:
    """The `row` and `label` of each ticked box, and a null label for each answer that ticks nothing.

    A row of blank cells is no answer, unless a blank is all that an unticked box ever has and the row `is_named`.
    """
    ticks = pl.DataFrame([_ticks(table, column, missing) for column in columns])
    has_tick = ticks.select(pl.any_horizontal(pl.all()).fill_null(False)).to_series()
    is_answer = ticks.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if all(column.all() for column in ticks):
        is_answer |= is_named
    parts = [pl.DataFrame({"row": column.arg_true()}).with_columns(label=pl.lit(column.name)) for column in ticks]
    empty = pl.DataFrame({"row": (is_answer & ~has_tick).arg_true()}).with_columns(label=pl.lit(None, pl.String))
    return pl.concat([*parts, empty]).sort("row", maintain_order=True)


def _ticks(table: Table, column: str, missing: Collection[str]) -> pl.Series:
    """True, false, or null for a blank."""
    ticks = {}
    for cell in table[column].drop_nulls().unique(maintain_order=True):
        key = class_key(cell)
        if is_missing(cell) or key in missing:
            continue
        if not is_box(column, [key]):
            raise UnevenError(
                f"{place_of_cell(table, [column], cell)}: {quoted(cell)} does not say whether the box is ticked. "
                f"Write 1 or 0, or if it stands for a blank, add --missing {quoted(cell)}."
            )
        ticks[cell] = key not in _UNTICKED or key == class_key(column)
    return table[column].replace_strict(ticks, default=None, return_dtype=pl.Boolean)
