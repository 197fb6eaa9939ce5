"""Appen and CrowdFlower: the full report with a row per judgment, the aggregated report, and the JSON report."""

from collections import Counter, defaultdict
from typing import Any

from uneven.data.reading import Reading
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.options import ReadOptions
from uneven.io.source import Source, reason_where
from uneven.io.tools.questions import answer_by, differing_columns, sole_answer
from uneven.support.console import log

_TAINTED = "rejected as tainted"


def flatten(table: Table, options: ReadOptions) -> Source | None:
    if table.has("_unit_id", "_worker_id"):
        return _read_full_report(table)
    if table.has("_unit_id", "_trusted_judgments") and _aggregated_questions(table):
        return _read_aggregated_report(table)
    if table.has("id", "data", "results") and any('"judgments"' in cell for cell in table.sample("results")):
        return _read_json_report(table)
    return None


def _own_columns(table: Table) -> list[str]:
    """The imported data and the answers. Appen's bookkeeping begins with `_`."""
    endings = ("_gold", "_gold_reason", ":confidence")
    return [name for name in table.columns if not name.startswith("_") and not name.endswith(endings)]


def _read_full_report(table: Table) -> Source:
    own = _own_columns(table)
    # Nothing marks a column as an answer, except that workers differ in it or that it has gold answers.
    differing = differing_columns(table, "_unit_id", own)
    answers = tuple(name for name in own if name in differing or table.has(f"{name}_gold"))
    is_tainted = table["_tainted"].str.strip_chars().str.to_lowercase() == "true"
    return Source(
        _with_boxes_split(table, answers or tuple(own)),
        Reading(id=("_unit_id",), annotator="_worker_id"),
        inputs=tuple(name for name in own if name not in answers),
        questions=answers or None,
        gold_for={name: f"{name}_gold" for name in answers if table.has(f"{name}_gold")},
        skip=reason_where(is_tainted, _TAINTED),
        tool_made_ids=True,
    )


def _aggregated_questions(table: Table) -> tuple[str, ...]:
    return tuple(name for name in table.columns if table.has(f"{name}:confidence"))


def _read_aggregated_report(table: Table) -> Source:
    answers = _aggregated_questions(table)
    log.warning("%s has one merged label per item, which counts as one vote. For all, get the full report.", table.name)
    inputs = tuple(name for name in _own_columns(table) if name not in answers)
    return Source(_with_boxes_split(table, answers), Reading(id=("_unit_id",)), inputs, answers, tool_made_ids=True)


def _with_boxes_split(table: Table, columns: tuple[str, ...]) -> Table:
    """The boxes that a worker ticked stand in one cell, a line each."""
    for column in columns:
        if header_key(column) in names.ALL_TEXT or not table[column].str.strip_chars().str.contains("\n").any():
            continue
        answers = [[line.strip() for line in (cell or "").splitlines() if line.strip()] for cell in table[column]]
        if _are_boxes(answers):
            table = table.with_values({column: [sole_answer(labels) for labels in answers]})
    return table


def _are_boxes(answers: list[list[str]]) -> bool:
    """The lines of a written text are not found again in other texts, as boxes are in other answers."""
    uses = Counter(line for answer in set(map(frozenset, answers)) for line in answer)
    recurring = sum(count > 1 for count in uses.values())
    are_short = all(len(line.split()) <= 2 for line in uses)
    return are_short or 4 * recurring >= len(uses)


def _read_json_report(table: Table) -> Source:
    left_out: Counter[str] = Counter()

    def answers_in(results: dict[str, Any] | None) -> dict[str, list[Any]]:
        by_question = defaultdict(list)
        for judgment in (results or {}).get("judgments", ()):
            if judgment.get("tainted") or judgment.get("rejected"):
                left_out[_TAINTED] += 1
                continue
            for question, label in judgment["data"].items():
                by_question[question].append(answer_by(judgment["worker_id"], label))
        return by_question

    records = table.mapped("results", answers_in)
    table, inputs = table.without(*(name for name in table.columns if name not in ("id", "data"))).unnested("data")
    table, answers = table.with_records(records, "results")
    return Source(table, Reading(id=("id",)), inputs, answers, left_out=left_out, tool_made_ids=True)
