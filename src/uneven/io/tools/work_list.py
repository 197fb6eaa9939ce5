"""The work list that `plan` writes, once people have filled it in."""

from itertools import count, takewhile

from uneven.data.items import text_column_name
from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout

WANTED, LABEL_STUDIO_ID = "votes_wanted", "item_id"


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if not table.has("id", "text", WANTED, "votes"):
        return None
    table = table.without(WANTED)
    text = tuple(takewhile(table.has, map(text_column_name, count())))
    layout = Layout(tool="a work list", id="id", text=text)
    if len(table.columns) > len(text) + 2:  # the votes may be in columns that the user added
        return table if table["votes"].count() else table.without("votes"), layout
    return table, Layout(tool=layout.tool, id="id", text=text, label=("votes",), is_fixed=True)
