"""Argilla: records with their `fields` and `responses` nested, or flattened into `QUESTION.responses` columns."""

from collections import Counter
from typing import Any

from uneven.io.formats.table import Table, as_list
from uneven.io.layouts.layout import Layout

_ENDING = ".responses"


def recognise(table: Table) -> tuple[Table, Layout] | None:
    left_out: Counter[str] = Counter()
    inputs: tuple[str, ...] | None = None
    if table.has("fields", "responses"):
        questions = table.mapped("responses", lambda responses: _nested(responses or {}, left_out))
        left_out["model suggestions"] = sum(table.mapped("suggestions", lambda entries: len(entries or ())))
        table, inputs = table.without("responses", "suggestions", "vectors").unnested("fields")
    elif flat := [column.removesuffix(_ENDING) for column in table.columns if column.endswith(_ENDING)]:
        columns = {question: _flat(table, question, left_out) for question in flat}
        questions = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        left_out["model suggestions"] = sum(table[f"{question}.suggestion"].count() for question in flat)
        table = table.without(*(column for column in table.columns if _ENDING in column or ".suggestion" in column))
    else:
        return None
    table, answers = table.without("status", "_server_id").with_records(questions, "responses")
    return table, Layout(tool="Argilla", id=table.find("id"), inputs=inputs, answers=answers, left_out=left_out)


def _nested(responses: dict[str, list[dict[str, Any]]], left_out: Counter[str]) -> dict[str, list[Any]]:
    return {question: _submitted(answers, left_out) for question, answers in responses.items()}


def _flat(table: Table, question: str, left_out: Counter[str]) -> list[list[Any]]:
    values, users, states = (
        table.mapped(question + _ENDING + part, lambda cell: as_list(cell or [])) for part in ("", ".users", ".status")
    )
    rows = (
        [
            {"value": value, "user_id": dict(enumerate(people)).get(at), "status": dict(enumerate(status)).get(at)}
            for at, value in enumerate(answers)
        ]
        for answers, people, status in zip(values, users, states, strict=True)
    )
    return [_submitted(answers, left_out) for answers in rows]


def _submitted(answers: list[dict[str, Any]], left_out: Counter[str]) -> list[Any]:
    votes = []
    for answer in answers or ():
        value, status = answer["value"], answer.get("status") or "submitted"
        if status != "submitted":
            left_out["drafts" if status == "draft" else str(status)] += 1
        elif isinstance(value, list) and any(isinstance(part, dict) for part in value):
            votes += value  # spans, which are refused if this is the question that is read
        else:
            votes.append({"annotator": answer.get("user_id"), "label": value})
    return votes
