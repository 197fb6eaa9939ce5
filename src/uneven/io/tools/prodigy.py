"""Prodigy: a row per answer, which accepts or rejects a label, or accepts some of the options."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import polars as pl

from uneven.io.formats.table import Table, as_list
from uneven.io.layouts.cells import SPANS, structure_of
from uneven.io.layouts.layout import Layout
from uneven.io.options import ReadOptions
from uneven.io.tools.questions import sole_answer
from uneven.support.console import log
from uneven.support.errors import UnevenError

_MARKS = ("_task_hash", "_input_hash", "_view_id", "_session_id", "_annotator_id")
_SPAN_VIEWS = "^(ner|spans|pos|dep|image|audio|relations)"


def recognise(table: Table, options: ReadOptions) -> tuple[Table, Layout] | None:
    if not (table.has("answer") and any(map(table.has, _MARKS))):
        return None
    if _marks_spans(table):
        raise UnevenError(f"{table.name}: {SPANS}")

    people = table["_annotator_id"].fill_null(table["_session_id"])
    table = table.with_values({"_annotator_id": people.to_list()})
    layout = Layout(tool="Prodigy", annotator="_annotator_id")
    if table.has("accept"):
        table, layout = _read_choices(table, layout)
    elif table.has("text", "label") and options.task in ("tag", "tick"):
        table, layout = _read_accepted_labels(table, layout, needs_every_label=options.task == "tick")
    else:
        layout = _binary_layout(table, layout)
    return table.without("options", "config", "tokens"), layout


def _marks_spans(table: Table) -> bool:
    if table.has("image"):
        return True
    if table.has("accept"):
        return False
    return bool(table["_view_id"].str.contains(_SPAN_VIEWS).any()) or (table.has("spans") and not table.has("label"))


def _reasons_to_skip(table: Table, reasons: dict[str, str]) -> pl.Series:
    return table["answer"].replace_strict(reasons, default=None, return_dtype=pl.String)


def _binary_layout(table: Table, layout: Layout) -> Layout:
    """The classes are `accept` and `reject`. Where several labels were asked about, an item is a text and a label."""
    asks_about_several = table.has("text") and table["label"].n_unique() > 1
    if asks_about_several:
        log.info("An item of %s is a text with a label. For each text's accepted labels, add --task tag.", table.name)
    return replace(
        layout,
        text=("text", "label") if asks_about_several else (),
        label=("answer",),
        id=table.find("_task_hash"),
        skip=_reasons_to_skip(table, {"ignore": "ignored"}),
    )


def _read_choices(table: Table, layout: Layout) -> tuple[Table, Layout]:
    picks = table.mapped("accept", _picked)
    allows_several = table["config"].str.contains(r"choice_style\W+multiple").any()
    has_several = any(len(labels) > 1 for labels in picks if labels)

    skip = _reasons_to_skip(table, {"ignore": "ignored", "reject": "rejected"})
    is_binary = table["accept"].is_null() & table["label"].is_not_null()
    skip = skip.fill_null(pl.select(pl.when(is_binary).then(pl.lit("to a yes-or-no question"))).to_series())
    cells = [None if labels is None else sole_answer(labels) for labels in picks]
    return table.with_values({"accept": cells}), replace(
        layout,
        label=("accept",),
        id=table.find("_input_hash") or table.find("_task_hash"),
        task="tick" if allows_several and has_several else None,
        skip=skip,
    )


def _picked(cell: Any) -> list[Any] | None:
    if isinstance(cell, str):
        cell = structure_of(cell)
    if cell is None:
        return None
    return [cell] if isinstance(cell, str) else as_list(cell)


def _read_accepted_labels(table: Table, layout: Layout, *, needs_every_label: bool) -> tuple[Table, Layout]:
    """Turn a question per label into one answer per person and text: the labels that they accepted."""
    left_out: Counter[str] = Counter()
    verdicts: dict[tuple[str, str, str], dict[str, bool]] = defaultdict(dict)
    last_rows = {}
    columns = (table[name] for name in ("_input_hash", "text", "_annotator_id", "label", "answer"))
    for row, (input_hash, text, person, label, answer) in enumerate(zip(*columns, strict=True)):
        if answer not in ("accept", "reject"):
            left_out["ignored"] += 1
            continue
        key = (input_hash, text, person)
        left_out["answered again by the same person"] += label in verdicts[key]
        verdicts[key][label] = answer == "accept"
        last_rows[key] = row

    every_label = set(table["label"].drop_nulls())
    cells: list[Any] = [None] * len(table)
    for key, accepts in verdicts.items():
        # An empty box means no, which cannot be said of a label that the person was never shown.
        if needs_every_label and not every_label <= set(accepts):
            left_out["by people who were not asked about every label of that text"] += len(accepts)
        else:
            cells[last_rows[key]] = sole_answer(label for label, is_accepted in accepts.items() if is_accepted)
    table = table.without("label", "_task_hash").with_values({"answer": cells})
    return table, replace(layout, label=("answer",), id=table.find("_input_hash"), left_out=left_out)
