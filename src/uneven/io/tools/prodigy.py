"""Prodigy: a row per answer, which accepts or rejects a label, or accepts some of the options."""

import polars as pl

from uneven.errors import UnevenError
from uneven.io.formats.table import Table
from uneven.io.layouts.cells import SPANS
from uneven.io.layouts.layout import Layout

_MARKS = ("_task_hash", "_input_hash", "_view_id", "_session_id", "_annotator_id")


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if not (table.has("answer") and any(map(table.has, _MARKS))):
        return None
    is_choice = table.has("accept")
    marks_spans = table["_view_id"].str.contains("^(ner|spans|pos|dep|image|audio|relations)").any()
    if table.has("image") or (not is_choice and (marks_spans or (table.has("spans") and not table.has("label")))):
        raise UnevenError(f"{table.name}: {SPANS}")

    reasons = {"ignore": "ignored", "reject": "rejected"} if is_choice else {"ignore": "ignored"}
    skip = table["answer"].replace_strict(reasons, default=None, return_dtype=pl.String)
    people = table["_annotator_id"].fill_null(table["_session_id"])
    table = table.without("options", "config", "tokens").with_values({"_annotator_id": people.to_list()})
    # Whether one label fits and whether another does are two questions about a text.
    asks_about_labels = not is_choice and table.has("text") and table["label"].n_unique() > 1
    return table, Layout(
        tool="Prodigy",
        text=("text", "label") if asks_about_labels else (),
        label=("accept" if is_choice else "answer",),
        id=(is_choice and table.find("_input_hash")) or table.find("_task_hash"),
        annotator="_annotator_id",
        skip=skip,
    )
