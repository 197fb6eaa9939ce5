"""Toloka: a row per answer, with `INPUT:`, `OUTPUT:`, `GOLDEN:` and `ASSIGNMENT:` columns."""

from typing import Any

import polars as pl

from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout
from uneven.io.options import ReadOptions
from uneven.io.tools.questions import sole_answer

_NO_VOTES = {"REJECTED": "rejected", "SKIPPED": "skipped", "EXPIRED": "expired", "ACTIVE": "unfinished"}


def recognise(table: Table, options: ReadOptions) -> tuple[Table, Layout] | None:
    inputs = tuple(name for name in table.columns if name.startswith("INPUT:"))
    answers = tuple(name for name in table.columns if name.startswith("OUTPUT:"))
    if not inputs:
        return None
    for column in answers:
        table = _with_boxes_listed(table, column)
    status = table["ASSIGNMENT:status"].str.strip_chars().str.to_uppercase()
    return table, Layout(
        tool="Toloka",
        id=table.find("ASSIGNMENT:task_id"),
        annotator=table.find("ASSIGNMENT:worker_id"),
        inputs=inputs,
        answers=answers,
        gold_for={name: gold for name in answers if (gold := table.find(name.replace("OUTPUT:", "GOLDEN:", 1)))},
        skip=status.replace_strict(_NO_VOTES, default=None, return_dtype=pl.String),
    )


def _with_boxes_listed(table: Table, column: str) -> Table:
    """A group of boxes is an object such as `{"food": true, "price": false}`, or a list of those ticked."""
    if not table[column].str.contains(r"^[\[{]").any():
        return table
    answers = [_ticked(cell) for cell in table.parsed(column) if cell is not None]
    if None in answers:
        return table
    cells = [None if cell is None else sole_answer(_ticked(cell) or ()) for cell in table.parsed(column)]
    return table.with_values({column: cells})


def _ticked(cell: Any) -> list[str] | None:
    """None for a cell that is no group of boxes."""
    if isinstance(cell, dict) and all(isinstance(state, bool) for state in cell.values()):
        return [box for box, state in cell.items() if state]
    if isinstance(cell, list) and all(isinstance(box, str) for box in cell):
        return cell
    return None
