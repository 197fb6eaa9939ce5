"""The JSON Lines files that `split` writes. The first line's `uneven` key keeps what rows cannot say."""

from dataclasses import replace
from itertools import count, takewhile
from typing import Any

import polars as pl

from uneven.data.classes import distinct_classes
from uneven.data.items import text_column_name
from uneven.data.tables import MACHINE_ANSWERS, USER_PREFIX
from uneven.data.task_names import TASK_NAMES
from uneven.data.types import Level
from uneven.io.formats.table import Table, as_list
from uneven.io.layouts.layout import Layout
from uneven.support.errors import UnevenError, require_choice

FORMAT_VERSION = 3

# Each column of the items that has a role, with its key in a line.
LABEL_KEYS = {"group": "group", "gold": "gold", "majority": "majority_label", "old_label": "old_label"}
# Since format 2. The first two hold a list per column, with a value for each of the line's votes.
VOTE_COLUMNS, ANNOTATOR_COLUMNS, MACHINES = "vote_columns", "annotator_columns", "machines"


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if "uneven" not in table.typed or not table["uneven"].count():
        return None
    headers = table.mapped("uneven", lambda header: header and _stored(header))
    stored: dict[str, Any] = next(filter(None, headers), {})
    version, texts = stored.pop("format_version", 1), stored.pop("texts", 2)

    def present(*columns: str) -> tuple[str, ...]:
        return tuple(column for column in columns if table.has(column))

    roles = {"annotator": "annotators", "mention": "mention", "mention_start": "mention_start"} | LABEL_KEYS
    stored |= {role: column for role, column in roles.items() if table.has(column)}
    layout = Layout(
        tool="a file from uneven split",
        id="id",
        text=tuple(takewhile(table.has, map(text_column_name, count())))[:texts],
        option=present("options"),
        label=present("votes"),
        counts=present("counts", "probabilities"),
        is_fixed=True,
        **stored,
    )
    if version == 1:
        return table.without("uneven"), layout
    layout = replace(
        layout,
        vote_columns=_per_vote(table, VOTE_COLUMNS),
        annotator_columns=_per_vote(table, ANNOTATOR_COLUMNS),
        machine_answers=_machine_answers(table),
    )
    return table.without("uneven", VOTE_COLUMNS, ANNOTATOR_COLUMNS, MACHINES), layout


def _stored(header: dict[str, Any]) -> dict[str, Any]:
    if header["format_version"] > FORMAT_VERSION:
        raise UnevenError("this was written by a newer release of uneven. Upgrade to open it.")
    require_choice("task", header["task"], TASK_NAMES)
    return {
        "format_version": header["format_version"],
        "texts": int(header.get("texts", 2)),
        "task": header["task"],
        "classes": distinct_classes(header["classes"]),
        # Before format 3, false meant that nobody had said.
        "ordinal": header["ordinal"] if header["format_version"] >= 3 else header["ordinal"] or None,
        "levels": tuple(Level(str(name), int(start), int(stop)) for name, start, stop in header["levels"]),
    }


def _per_vote(table: Table, key: str) -> pl.DataFrame | None:
    """A row for each `row` and `place` in it, with the columns stored under this key."""
    if not table.has(key):
        return None

    def records_of(columns: dict[str, Any] | None) -> list[dict[str, str | None]]:
        names = [USER_PREFIX + name for name in columns or {}]
        lists = [[_text(value) for value in as_list(values)] for values in (columns or {}).values()]
        return [dict(zip(names, values, strict=True)) for values in zip(*lists, strict=True)]

    records = [
        {"row": row, "place": place} | record
        for row, of_row in enumerate(table.mapped(key, records_of))
        for place, record in enumerate(of_row)
    ]
    schema = {name: pl.String for record in records for name in record}
    return pl.DataFrame(records, schema=schema | {"row": pl.UInt32, "place": pl.UInt32})


def _machine_answers(table: Table) -> pl.DataFrame | None:
    """Here `item` is a row of the table."""
    if not table.has(MACHINES):
        return None

    def answers_of(machines: dict[str, Any] | None) -> list[tuple[Any, ...]]:
        return [_machine_answer(name, answer) for name, answer in (machines or {}).items()]

    answers = [(row, *answer) for row, of_row in enumerate(table.mapped(MACHINES, answers_of)) for answer in of_row]
    return pl.DataFrame(answers, schema=MACHINE_ANSWERS, orient="row")


def _machine_answer(name: str, answer: dict[str, Any]) -> tuple[Any, ...]:
    labels = [str(label) for label in as_list(answer["labels"])]
    weights = [float(weight) for weight in answer["weights"]] if "weights" in answer else None
    confidence = float(answer["confidence"]) if "confidence" in answer else None
    return name, labels, weights, confidence


def _text(value: Any) -> str | None:
    return None if value is None else str(value)
