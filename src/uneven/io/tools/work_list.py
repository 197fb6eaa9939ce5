"""The work list that `plan` writes: filled in by hand, or carried along inside a tool's export."""

import re
from dataclasses import replace
from itertools import count, takewhile

from uneven.data.items import text_column_name
from uneven.io.formats.spreadsheets import unguarded
from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout
from uneven.support.console import log
from uneven.support.errors import quoted

NAME = "a work list"
WANTED = "votes_wanted"
ITEM_ID = "item_id"  # the JSON form's name for `id`, since Label Studio numbers its tasks under that

# Mechanical Turk and Toloka put a prefix before the names of the columns that they were given.
INPUT_PREFIX = re.compile(r"^(Input\.|INPUT:|data\.|metadata\.|meta\.)")


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if table.columns in (["data"], ["data", "meta"]) and table["data"].str.contains(f'"{WANTED}"').all():
        table = table.without("meta").unnested("data")[0]
    id_column = table.find(ITEM_ID) or table.find("id")
    wanted = table.find(WANTED)
    if not (id_column and wanted and table.has("text")):
        return None

    table = table.without(wanted)
    layout = Layout(tool=NAME, id=id_column, text=_text_columns(table), from_work_list=True)
    others = [column for column in table.columns if column not in layout.used]
    if others == ["votes"]:
        return table, replace(layout, label=("votes",), is_fixed=True)
    # The votes may be in columns that the user added.
    if not table["votes"].count():
        table = table.without("votes")
    return table, layout


def restore_items(table: Table, layout: Layout) -> tuple[Table, Layout]:
    """If an export began as a work list, give its items the ids and texts that they had there."""
    table = _with_metadata_opened(table)
    wanted = next((column for column in table.columns if INPUT_PREFIX.sub("", column) == WANTED), None)
    if wanted is None:
        return table, layout
    prefix = wanted.removesuffix(WANTED)
    text = _text_columns(table, prefix)

    began_as_csv = table.has(prefix + "votes")
    if began_as_csv:
        table = replace(table, frame=table.frame.with_columns(unguarded(table[column]) for column in text))
    spent = [wanted]
    if began_as_csv and prefix + "votes" not in (*layout.label, *(layout.answers or ())):
        _point_out_earlier_votes(table, prefix + "votes")
        spent.append(prefix + "votes")
    table = table.without(*spent)

    layout = replace(layout, from_work_list=True)
    if layout.inputs is not None:
        layout = replace(layout, inputs=tuple(filter(table.has, layout.inputs)))
    if not set(layout.text) <= set(text):  # the tool made several items of each row, as Prodigy does per label
        return table, layout
    id_names = (prefix + ITEM_ID, "data.id", "metadata.id", "meta.id", prefix + "id")
    return table, replace(layout, id=next(filter(table.has, id_names), layout.id), text=text)


def _text_columns(table: Table, prefix: str = "") -> tuple[str, ...]:
    return tuple(takewhile(table.has, (prefix + text_column_name(position) for position in count())))


def _with_metadata_opened(table: Table) -> Table:
    """Prodigy and Argilla keep the columns that they do not show in an object."""
    for column in ("meta", "metadata"):
        cells = table.parsed(column) if table.has(column) else []
        if cells and all(isinstance(cell, dict) and WANTED in cell for cell in cells):
            return table.unnested(column)[0]
    return table


def _point_out_earlier_votes(table: Table, column: str) -> None:
    if table.sample(column):
        log.warning(
            "The column %s of %s was filled in before the work list went into the tool, and is not read. "
            "To count those votes, give the work list as one more file.",
            quoted(column),
            table.name,
        )
