"""What each row of a table says about its item."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from uneven.data.items import STORED_LABELS, find_mention
from uneven.data.tables import ITEMS, USER_PREFIX
from uneven.io.formats.table import Table
from uneven.io.layouts.cells import structure_of
from uneven.io.layouts.layout import Layout
from uneven.support.errors import UnevenError, quoted


def item_rows(table: Table, layout: Layout) -> pl.DataFrame:
    """The columns of `ITEMS`, and the user's own. Text and id are null where the row has none."""
    columns = {name: pl.repeat(None, len(table), dtype=dtype, eager=True) for name, dtype in ITEMS.items()}
    columns |= _texts(table, layout.text)
    for role in ("id", "group", *STORED_LABELS):
        for column in layout.columns(role):
            columns[role] = identifiers(table, column)
    if layout.option:
        columns["options"] = _options(table, layout.option)
    if layout.mention and layout.text:
        columns["mention_start"], columns["mention_stop"] = _mentions(table, layout, layout.mention)
    used = layout.used - {layout.group}
    columns |= {USER_PREFIX + column: table[column] for column in table.columns if column not in used}
    return pl.DataFrame(columns)


def identifiers(table: Table, column: str) -> pl.Series:
    """Ids or names, without the `.0` that whole numbers get in a column of floats."""
    cells = table[column].str.strip_chars().replace("", None)
    return cells.str.replace(r"^(-?\d+)\.0$", "$1") if column in table.typed else cells


def _texts(table: Table, columns: Sequence[str]) -> dict[str, pl.Series]:
    texts = {}
    if columns:
        texts["text"] = table[columns[0]]
    if len(columns) > 1:
        texts["pair"] = table[columns[1]].fill_null("")
    if len(columns) > 2:
        later = [table[column].fill_null("") for column in columns[2:]]
        texts["more_texts"] = pl.select(pl.concat_list(later)).to_series()
    return texts


def _options(table: Table, columns: Sequence[str]) -> pl.Series:
    rows: list[Any]
    if len(columns) == 1:
        rows = table.mapped(columns[0], lambda cell: structure_of(cell) if isinstance(cell, str) else cell)
    else:
        rows = [list(cells) for cells in zip(*(table[column] for column in columns), strict=True)]
    for position, row in enumerate(rows):
        while isinstance(row, list) and row and row[-1] is None:
            row.pop()
        if not isinstance(row, list) or len(row) < 2 or None in row:
            raise UnevenError(
                f"{table.place(position)}: expected two or more options without gaps, but found {quoted(row)}. "
                "Give --option once per column, or once for a column of lists."
            )
    return pl.Series([[str(option) for option in row] for row in rows], dtype=ITEMS["options"])


def _mentions(table: Table, layout: Layout, column: str) -> tuple[pl.Series, pl.Series]:
    """Where each mention starts, and where it stops."""
    texts, mentions = table[layout.text[0]].fill_null(""), table[column].fill_null("")
    stated_starts = table[layout.mention_start or ""].cast(pl.Int64, strict=False)
    starts, stops = [], []
    for position, (text, mention, start) in enumerate(zip(texts, mentions, stated_starts, strict=True)):
        is_placed = start is not None and start >= 0 and text.startswith(mention, start)
        span = (start, start + len(mention)) if is_placed else find_mention(text, mention.strip())
        if span is None:
            raise UnevenError(
                f"{table.place(position)}: the mention {quoted(mention)} is not in its text, {quoted(text)}. "
                "Spell it as the text does."
            )
        starts.append(span[0])
        stops.append(span[1])
    return pl.Series(starts), pl.Series(stops)
