"""Mechanical Turk's batch results: a row per assignment, with `Input.` and `Answer.` columns."""

from collections import defaultdict
from typing import Any

import polars as pl

from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout

_AS_JSON = "Answer.taskAnswers"


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if not table.has("HITId", "WorkerId"):
        return None
    if table.has(_AS_JSON):
        answers = table.mapped(_AS_JSON, lambda forms: _flattened(forms[0], "Answer") if forms else {})
        table = table.without(_AS_JSON).with_records(answers, "task")[0]
    table = _with_buttons_joined(table)
    is_rejected = (table["AssignmentStatus"].str.to_lowercase() == "rejected") | table["Reject"].is_not_null()
    return table, Layout(
        tool="Mechanical Turk",
        id="HITId",
        annotator="WorkerId",
        inputs=tuple(column for column in table.columns if column.startswith("Input.")),
        answers=tuple(column for column in table.columns if column.startswith("Answer.")),
        skip=pl.select(pl.when(is_rejected).then(pl.lit("rejected"))).to_series(),
    )


def _flattened(answers: dict[str, Any], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in answers.items():
        flat |= _flattened(value, f"{prefix}.{key}") if isinstance(value, dict) else {f"{prefix}.{key}": value}
    return flat


def _with_buttons_joined(table: Table) -> Table:
    """A group of buttons comes as a true-or-false column each, such as `Answer.tone.polite`."""
    groups = defaultdict(list)
    for column in table.columns:
        is_button = {cell.lower() for cell in table.sample(column)} <= {"true", "false"}
        if column.startswith("Answer.") and column.count(".") > 1 and is_button:
            groups["Answer" if column.endswith(".on") else column.rpartition(".")[0]].append(column)
    for question, buttons in groups.items():
        if len(buttons) > 1:
            labels = [button.removesuffix(".on").rpartition(".")[2] for button in buttons]
            pressed = table.frame.select(pl.col(buttons).str.strip_chars().str.to_lowercase() == "true").rows()
            chosen = [[label for label, on in zip(labels, row, strict=True) if on] for row in pressed]
            table = table.without(*buttons).with_values({"Answer.choice" if question == "Answer" else question: chosen})
    return table
