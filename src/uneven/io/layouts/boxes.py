"""Columns that are a box each, with a mark where the row's person ticked it."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import polars as pl

from uneven.data.classes import as_number, class_key, is_missing
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.columns import item_columns_of, row_keys, values_of, varies_within
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.people_columns import annotator_column
from uneven.io.layouts.readings import flags
from uneven.io.layouts.vote_cells import place_of_cell
from uneven.support.errors import UnevenError, quoted

_WORDS = frozenset(("yes", "no", "y", "n"))
# Survey tools also mark a box with its own name.
_MARKS = (
    frozenset(("1", "0")),
    frozenset(("true", "false")),
    _WORDS,
    frozenset(("x", "\N{CHECK MARK}", "\N{HEAVY CHECK MARK}", "checked", "unchecked", "selected", "on", "off")),
)
_UNTICKED = frozenset(("0", "false", "no", "n", "unchecked", "off"))
_FEWEST_ROWS_TO_JUDGE = 100


def box_columns(table: Table, layout: Layout, columns: Sequence[str]) -> tuple[str, ...]:
    """Those of the columns that are boxes of one question. They are marked alike, unlike a flag beside them."""
    by_marks: dict[frozenset[str], list[str]] = defaultdict(list)
    blank = []
    for column in columns:
        if names.NOT_VOTES.fullmatch(header_key(column)) or _follows_item_or_person(table, layout, column):
            continue
        if not table[column].count():
            blank.append(column)
        elif marks := _marks_of(table, column):
            by_marks[marks].append(column)
    if not by_marks:
        return ()
    largest = max(by_marks.values(), key=len)
    found = set(largest)
    # Where only ticks are marked, the column of a box that nobody ticked is blank.
    inside = [position for position, column in enumerate(columns) if column in found]
    found |= set(blank).intersection(columns[inside[0] : inside[-1]])
    return tuple(column for column in columns if column in found)


def are_boxes(table: Table, columns: Sequence[str]) -> bool:
    """For columns that the user has named, among which an odd one is an error in a cell."""
    filled = [column for column in columns if table[column].count()]
    are_raters = all(names.PERSON.fullmatch(header_key(column)) for column in columns)
    return not are_raters and 2 * sum(bool(_marks_of(table, column)) for column in filled) > len(filled)


def are_plainly_boxes(table: Table, columns: Sequence[str]) -> bool:
    """Unlike questions, boxes are not answered with yes or no, and are not left open one by one."""
    values = {value for column in columns for value in values_of(table, column)}
    if values & _WORDS:
        return False
    filled_in_row = table.frame.select(
        pl.sum_horizontal(pl.col(column).is_not_null() for column in columns)
    ).to_series()
    return not values & _UNTICKED or bool(filled_in_row.is_in([0, len(columns)]).all())


def _marks_of(table: Table, column: str) -> frozenset[str] | None:
    """The way in which the column is marked, if it is a box. A few odd cells are errors that reading will name."""
    cells = [class_key(cell) for cell in table.sample(column, 200) if not is_missing(cell)]
    for marks in _MARKS:
        odd = [cell for cell in cells if cell not in marks and cell != class_key(column)]
        has_few_odd = len(set(odd)) == 1 and 4 * len(odd) <= len(cells) and as_number(odd[0]) is None
        if cells and (not odd or has_few_odd):
            return marks
    return None


def _follows_item_or_person(table: Table, layout: Layout, column: str) -> bool:
    """In a long file, a column of 0 and 1 in which people never differ, or in which nobody ever changes, is no box."""
    person = annotator_column(table, layout)
    if person is None or len(table) < _FEWEST_ROWS_TO_JUDGE or table[column].n_unique() < 2:
        return False
    if (
        table[column].has_nulls()
        or table[column].value_counts(normalize=True, name="share")["share"].to_numpy().min() < 0.1
    ):
        return False  # people may well agree on a rare box
    return any(
        2 * row_keys(table, group).n_unique() <= len(table) and not varies_within(table, column, group)
        for group in (item_columns_of(layout), (person,))
        if group
    )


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
        if key != class_key(column) and not any(key in marks for marks in _MARKS):
            raise UnevenError(
                f"{place_of_cell(table, [column], cell)}: {quoted(cell)} does not say whether the box is ticked. "
                f"Write 1 or 0, or if it stands for a blank, add {flags('missing', [cell.strip()])}"
            )
        ticks[cell] = key not in _UNTICKED or key == class_key(column)
    return table[column].replace_strict(ticks, default=None, return_dtype=pl.Boolean)
