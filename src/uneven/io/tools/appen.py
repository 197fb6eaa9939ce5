"""Appen's and CrowdFlower's full report: a row per judgment, with its own columns beginning in `_`."""

import polars as pl

from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if not table.has("_unit_id", "_worker_id"):
        return None
    own = [name for name in table.columns if not name.startswith("_") and not name.endswith(("_gold", "_gold_reason"))]
    # Nothing marks a column as an answer, except that workers differ in it or that it has gold answers.
    varies = table.frame.group_by("_unit_id").agg(pl.col(name).str.strip_chars().n_unique() > 1 for name in own)
    answers = tuple(name for name in own if varies[name].any() or table.has(f"{name}_gold"))
    is_tainted = table["_tainted"].str.strip_chars().str.to_lowercase() == "true"
    return table, Layout(
        tool="Appen",
        id="_unit_id",
        annotator="_worker_id",
        inputs=tuple(name for name in own if name not in answers),
        answers=answers or None,
        gold_for={name: f"{name}_gold" for name in answers if table.has(f"{name}_gold")},
        skip=pl.select(pl.when(is_tainted).then(pl.lit("rejected as tainted"))).to_series(),
    )
