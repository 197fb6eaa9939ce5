"""Mechanical Turk's batch results: a row per assignment, with `Input.` and `Answer.` columns."""

from collections import defaultdict
from typing import Any

import polars as pl

from uneven.data.reading import Reading
from uneven.io.formats.table import Table
from uneven.io.options import ReadOptions
from uneven.io.parsing.cells import structure_of
from uneven.io.source import Source, reason_where
from uneven.io.tools import mturk_slots
from uneven.io.tools.questions import is_free_text, sole_answer

_AS_JSON = "Answer.taskAnswers"


def flatten(table: Table, options: ReadOptions) -> Source | None:
    has_own_columns = all(_columns(table, prefix) for prefix in ("Input.", "Answer."))
    if not (table.has("HITId", "WorkerId") or (table.has("WorkerId") and has_own_columns)):
        return None
    if table.has(_AS_JSON):
        answers = table.mapped(_AS_JSON, lambda forms: _flattened(forms[0], "Answer") if forms else {})
        table = table.without(_AS_JSON).with_records(answers, "task")[0]
    table = _with_buttons_joined(table)

    ids = table.found("HITId")
    if stacked := mturk_slots.with_a_row_per_item(table, options):
        table = stacked
        ids = table.found("Input.id", "Input.item_id")[:1]
    if options.vote_separator is None:
        table = _with_boxes_split(table)

    is_rejected = (table["AssignmentStatus"].str.to_lowercase() == "rejected") | table["Reject"].is_not_null()
    reading, skip = Reading(id=ids, annotator="WorkerId"), reason_where(is_rejected, "rejected")
    return Source(table, reading, _columns(table, "Input."), _columns(table, "Answer."), skip=skip, tool_made_ids=True)


def _columns(table: Table, prefix: str) -> tuple[str, ...]:
    return tuple(column for column in table.columns if column.startswith(prefix))


def _flattened(answers: dict[str, Any], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in answers.items():
        flat |= _flattened(value, f"{prefix}.{key}") if isinstance(value, dict) else {f"{prefix}.{key}": value}
    return flat


def _with_buttons_joined(table: Table) -> Table:
    """A group of buttons comes as a true-or-false column each, such as `Answer.tone.polite` or `Answer.polite.on`."""
    groups = defaultdict(list)
    for column in _columns(table, "Answer."):
        is_button = {cell.lower() for cell in table.sample(column)} <= {"true", "false"}
        if is_button and column.count(".") > 1:
            groups["Answer.choice" if column.endswith(".on") else column.rpartition(".")[0]].append(column)
    for question, buttons in groups.items():
        if len(buttons) == 1:
            continue
        labels = [button.removesuffix(".on").rpartition(".")[2] for button in buttons]
        cells = []
        for states in table.frame.select(pl.col(buttons).str.strip_chars().str.to_lowercase() == "true").rows():
            was_shown = any(state is not None for state in states)
            pressed = [label for label, state in zip(labels, states, strict=True) if state]
            cells.append(sole_answer(pressed) if was_shown else None)
        table = table.without(*buttons).with_values({question: cells})
    return table


def _with_boxes_split(table: Table) -> Table:
    """Boxes that share a name come as a list in one cell, or joined by `|`."""
    for column in _columns(table, "Answer."):
        has_lists = table[column].str.contains(r"""^\[\s*["']""").any()
        has_bars = table[column].str.contains("|", literal=True).any()
        if has_lists or (has_bars and not table[column].str.starts_with("[").any() and _has_boxes(table, column)):
            table = table.with_values({column: table.mapped(column, lambda cell: sole_answer(_boxes_in(cell)))})
    return table


def _has_boxes(table: Table, column: str) -> bool:
    cells = [cell.split("|") for cell in set(table.sample(column))]
    boxes = [box for cell in cells for box in cell]
    return len(set(boxes)) < len(boxes) or not is_free_text(table, column)


def _boxes_in(cell: Any) -> list[Any]:
    if isinstance(cell, str):
        cell = structure_of(cell)
    if isinstance(cell, str):
        return [box for box in cell.split("|") if box]
    return list(cell or ())
