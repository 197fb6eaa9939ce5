"""The JSON Lines files that `split` writes. The first line's `uneven` key keeps what rows cannot say."""

from itertools import count, takewhile, zip_longest
from typing import Any

import polars as pl

from uneven.data.classes import distinct_classes
from uneven.data.items import text_column_name
from uneven.data.reading import AnswerColumns, AnswerKind, Reading
from uneven.data.tables import USER_PREFIX
from uneven.io.formats.table import Table, as_list
from uneven.io.options import ReadOptions
from uneven.io.parsing.machines import MACHINE_LABELS
from uneven.io.source import Source, Stored
from uneven.support.errors import UnevenError

FORMAT_VERSION = 3

# Each column of the items that has a role, with its key in a line.
LABEL_KEYS = {"group": "group", "gold": "gold", "majority": "majority_label", "old_label": "old_label"}
# Since format 2. The first two hold a list per column, with a value for each of the line's votes.
VOTE_COLUMNS, ANNOTATOR_COLUMNS, MACHINES = "vote_columns", "annotator_columns", "machines"
# Since format 3. With several questions, each has its own lines, and the first of them describes it.
QUESTION = "uneven_question"
EMBEDDING = "embedding"  # since format 3

_ANSWERS: dict[str, AnswerKind] = {"votes": "labels", "counts": "counts", "probabilities": "probabilities"}


def questions_in(table: Table) -> list[str]:
    return table[QUESTION].drop_nulls().unique(maintain_order=True).to_list()


def flatten(table: Table, options: ReadOptions) -> Source | None:
    if "uneven" not in table.typed or not table["uneven"].count():
        return None
    questions, asked = questions_in(table), options.question[0] if options.question else None
    if questions:
        own_lines = table[QUESTION] == (asked if asked in questions else questions[0])
        table = table.rows_at(own_lines.arg_true()).without(QUESTION)
    headers = table.mapped("uneven", lambda header: header and _described(header, table))
    version, reading = next(filter(None, headers), (1, Reading()))
    own = table if version > 1 else table.without(*table.columns)  # in format 1, such keys were the user's
    stored = Stored(_per_vote(own, VOTE_COLUMNS), _per_vote(own, ANNOTATOR_COLUMNS), _machine_labels(own))
    spent = list(filter(own.has, (VOTE_COLUMNS, ANNOTATOR_COLUMNS, MACHINES)))
    if questions and asked not in questions:  # it has only the items
        spent += reading.answer_columns
        reading = reading.of_items().but(group=reading.group)
        stored = Stored(*(each.clear() for each in stored))
    reading = reading.but(question=asked or reading.question)
    return Source(table.without("uneven", *spent), reading, stored=stored, knows_question=bool(questions))


def _described(header: dict[str, Any], table: Table) -> tuple[int, Reading]:
    version = header["format_version"]
    if version > FORMAT_VERSION:
        raise UnevenError("this was written by a newer release of uneven. Upgrade to open it.")
    roles = {"annotator": "annotators", "mention": "mention", "mention_start": "mention_start"} | LABEL_KEYS
    if version >= 3:
        roles["embedding"] = EMBEDDING
    return version, Reading(
        id=("id",),
        texts=tuple(takewhile(table.has, map(text_column_name, count())))[: int(header.get("texts", 2))],
        options=("options",) if table.has("options") else (),
        answers=tuple(AnswerColumns(columns=(key,), kind=kind) for key, kind in _ANSWERS.items() if table.has(key)),
        question=header.get("name"),
        task=header["task"],
        wording=header.get("wording"),
        descriptions=header.get("descriptions", {}),
        classes=distinct_classes(header["classes"]),
        levels=header["levels"],
        # Before format 3, false meant that nobody had said.
        ordinal=header["ordinal"] if version >= 3 else header["ordinal"] or None,
        double_picks="split",  # any that are here were kept on purpose
    ).but(**{role: column for role, column in roles.items() if table.has(column)})


def _per_vote(table: Table, key: str) -> pl.DataFrame:
    def records_of(columns: dict[str, Any] | None) -> list[dict[str, str | None]]:
        names = [USER_PREFIX + name for name in columns or {}]
        lists = [[None if value is None else str(value) for value in as_list(own)] for own in (columns or {}).values()]
        return [dict(zip(names, values, strict=True)) for values in zip(*lists, strict=True)]

    records = [
        {"row": row, "column": 0, "place": place} | record
        for row, of_row in enumerate(table.mapped(key, records_of))
        for place, record in enumerate(of_row)
    ]
    schema = {name: pl.String for record in records for name in record}
    return pl.DataFrame(records, schema=schema | dict.fromkeys(("row", "column", "place"), pl.UInt32))


def _machine_labels(table: Table) -> pl.DataFrame:
    def labels_of(machines: dict[str, Any] | None) -> list[tuple[Any, ...]]:
        labels = []
        for name, answer in (machines or {}).items():
            confidence = float(answer["confidence"]) if "confidence" in answer else None
            names: list[Any] = [str(label) for label in as_list(answer["labels"])] or [None]
            for label, weight in zip_longest(names, answer.get("weights", ()), fillvalue=1):
                labels.append((name, label, float(weight), "weights" not in answer, False, confidence))
        return labels

    rows = [(row, *label) for row, of_row in enumerate(table.mapped(MACHINES, labels_of)) for label in of_row]
    return pl.DataFrame(rows, schema=MACHINE_LABELS, orient="row")
