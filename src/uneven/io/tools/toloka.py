"""Toloka: a row per answer, with `INPUT:`, `OUTPUT:`, `GOLDEN:` and `ASSIGNMENT:` columns."""

from typing import Any

import polars as pl

from uneven.data.reading import Reading
from uneven.io.formats.table import Table
from uneven.io.options import ReadOptions
from uneven.io.source import Source, reason_where
from uneven.io.tools.questions import sole_answer

_NO_VOTES = {"REJECTED": "rejected", "SKIPPED": "skipped", "EXPIRED": "expired", "ACTIVE": "unfinished"}


def flatten(table: Table, options: ReadOptions) -> Source | None:
    inputs = tuple(name for name in table.columns if name.startswith("INPUT:"))
    if not inputs:
        return None
    questions = tuple(name for name in table.columns if name.startswith("OUTPUT:"))
    table = table.with_values({name: table.mapped(name, _with_boxes_listed) for name in questions})
    status = table["ASSIGNMENT:status"].str.strip_chars().str.to_uppercase()
    no_vote = status.replace_strict(_NO_VOTES, default=None, return_dtype=pl.String)
    marked = reason_where(table["ACCEPT:verdict"].str.strip_chars() == "-", "rejected")  # in a review, not yet uploaded
    return Source(
        table,
        Reading(id=table.found("ASSIGNMENT:task_id"), annotator=table.find("ASSIGNMENT:worker_id")),
        inputs,
        questions,
        gold_for={name: gold for name in questions if (gold := table.find(name.replace("OUTPUT:", "GOLDEN:", 1)))},
        skip=no_vote.fill_null(marked),
        tool_made_ids=True,
    )


def _with_boxes_listed(cell: Any) -> Any:
    """A group of boxes is an object such as `{"food": true, "price": false}`, or a list of those ticked."""
    if isinstance(cell, dict) and all(isinstance(state, bool) for state in cell.values()):
        return sole_answer(box for box, state in cell.items() if state)
    return sole_answer(cell) if isinstance(cell, list) and all(isinstance(box, str) for box in cell) else cell
