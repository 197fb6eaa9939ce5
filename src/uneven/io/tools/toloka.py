"""Toloka: a row per answer, with `INPUT:`, `OUTPUT:`, `GOLDEN:` and `ASSIGNMENT:` columns."""

import polars as pl

from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout

_NO_VOTES = {"REJECTED": "rejected", "SKIPPED": "skipped", "EXPIRED": "expired", "ACTIVE": "unfinished"}


def recognise(table: Table) -> tuple[Table, Layout] | None:
    inputs, answers = (tuple(name for name in table.columns if name.startswith(kind)) for kind in ("INPUT:", "OUTPUT:"))
    if not inputs:
        return None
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
