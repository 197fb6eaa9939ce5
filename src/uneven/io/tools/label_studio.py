"""Label Studio: JSON with a task's annotations nested in it, or JSON-MIN and CSV with a row per annotation."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from uneven.data.reading import Reading
from uneven.io.formats.table import Table, header_key
from uneven.io.options import NONE, ReadOptions
from uneven.io.parsing.answers import REPEATED
from uneven.io.parsing.cells import SPANS
from uneven.io.source import Source, Suggestion
from uneven.io.tools.label_studio_columns import ANSWER_KEYS, REGION_KEYS, question_columns
from uneven.io.tools.questions import answer_by, sole_answer
from uneven.io.tools.suggestions import ANY_MODEL
from uneven.support.errors import UnevenError, quoted

_BOOKKEEPING = ("annotation_id", "created_at", "updated_at", "lead_time", "agreement", "history")


def flatten(table: Table, options: ReadOptions) -> Source | None:
    if table.has("annotation_id", "annotator", "lead_time"):
        return _read_rows(table, options)
    column = table.find("annotations") or table.find("completions")
    if column and "data" in table.typed and all(cell == "[]" or '"result"' in cell for cell in table.sample(column)):
        return _read_tasks(table, column, options)
    return None


def _labels_in(value: Mapping[str, Any]) -> list[Any] | None:
    """What was picked in one control; None for a region, a free text or the like."""
    key = next((key for key in ANSWER_KEYS if key in value), None)
    if key is None or REGION_KEYS & set(value):
        return None
    if key == "taxonomy":
        return ["/".join(path) for path in value[key]]
    if value[key] is None:
        return []
    return value[key] if isinstance(value[key], list) else [value[key]]


@dataclass(frozen=True)
class _Annotation:
    person: Any
    labels_by_question: dict[str, list[Any]]
    is_empty: bool


def _read_tasks(table: Table, column: str, options: ReadOptions) -> Source:
    left_out: Counter[str] = Counter()
    tasks = table.mapped(column, lambda annotations: _submitted(annotations or [], left_out))
    questions = dict.fromkeys(name for task in tasks for each in task for name in each.labels_by_question)
    if not questions:  # otherwise they are counted with the question
        left_out["empty answers"] = sum(each.is_empty for task in tasks for each in task)
    left_out["drafts"] = sum(table.mapped("drafts", lambda entries: len(entries or ())))
    suggestions = table.mapped("predictions", lambda entries: _suggestions(entries or [], options))

    records = [{name: _answers_to(name, task) for name in questions} for task in tasks]
    people = [[each.person for each in task if each.person is not None and each.labels_by_question] for task in tasks]
    left_out[REPEATED] = sum(len(own) - len(set(own)) for own in people)
    # `--label label` means the question of that name, so an imported `label` becomes `data.label`.
    table = table.without(*(name for name in table.columns if name not in ("id", "data")))
    data = table.mapped("data", lambda own: {f"data.{key}" if key in questions else key: own[key] for key in own or ()})
    table, inputs = table.without("data").with_records(data, "data")
    table, answers = table.with_records(records, "annotations")
    return Source(
        table,
        Reading(id=table.found("id")),
        inputs,
        answers,
        unsupported={"regions": SPANS} if left_out["that mark spans or regions"] else {},
        suggestions=suggestions,
        left_out=left_out,
        tool_made_ids=True,
    )


def _suggestions(predictions: list[Any], options: ReadOptions) -> list[Suggestion]:
    found = []
    for prediction in sorted(
        predictions, key=lambda each: str(each.get("created_at")) if isinstance(each, dict) else ""
    ):
        if isinstance(prediction, dict):
            answers = _labels_by_question(prediction.get("result") or [], Counter())
            score, model = prediction.get("score"), prediction.get("model_version")
            found += [Suggestion(question, labels, score, model) for question, labels in answers.items()]
        elif any(header_key(name) in ANY_MODEL for name in options.machine):
            raise UnevenError(
                "this export has only the numbers of the predictions. Make a snapshot that has them whole: POST "
                '{"serialization_options": {"predictions": {"only_id": false}}} to /api/projects/ID/exports/.'
            )
        else:
            found.append(Suggestion("", None))
    return found


def _submitted(annotations: list[dict[str, Any]], left_out: Counter[str]) -> list[_Annotation]:
    """A task's finished annotations, oldest first."""
    submitted = []
    for annotation in sorted(annotations, key=lambda each: each.get("updated_at") or ""):
        person = annotation.get("completed_by")
        if isinstance(person, dict):
            person = person.get("email") or person.get("id")
        if isinstance(person, list | dict):
            raise UnevenError(f"'completed_by' holds {quoted(person)}, which names no person. Export it again.")
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            left_out["cancelled"] += 1
        elif annotation.get("last_action") == "rejected":
            left_out["rejected"] += 1
        else:
            results = annotation["result"] or []
            submitted.append(_Annotation(person, _labels_by_question(results, left_out), not results))
    return submitted


def _labels_by_question(results: list[dict[str, Any]], left_out: Counter[str]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for result in results:
        value = result.get("value", {})
        labels = _labels_in(value)
        if labels is not None:
            found.setdefault(result.get("from_name", "label"), []).extend(labels)
        elif REGION_KEYS & set(value):
            left_out["that mark spans or regions"] += 1
        else:
            left_out["free texts, rankings or the like"] += 1
    return found


def _answers_to(question: str, annotations: list[_Annotation]) -> list[dict[str, Any]]:
    """Each person's last answer. One that leaves the question blank is passed on as well, and erases nothing."""
    last = {}
    for position, annotation in enumerate(annotations):
        labels = annotation.labels_by_question.get(question, [])
        key = position if annotation.person is None else (annotation.person, bool(labels))
        last[key] = answer_by(annotation.person, labels)
    return list(last.values())


def _read_rows(table: Table, options: ReadOptions) -> Source:
    reading = Reading(id=table.found("id"), annotator="annotator")
    if options.label == (NONE,):
        return Source(table.without(*_BOOKKEEPING), reading, tool_made_ids=True)
    table = _oldest_first(table)
    is_annotated = table["annotation_id"].is_not_null() | table["annotator"].is_not_null()
    columns = [name for name in table.columns if name not in (*_BOOKKEEPING, "id", "annotator")]
    questions = question_columns(table, columns, is_annotated)
    table = table.without(*_BOOKKEEPING)
    for question in questions:
        answers = zip(table.mapped(question, _answer_in_cell), is_annotated, strict=True)
        table = table.with_values({question: [answer if annotated else None for answer, annotated in answers]})
    inputs = tuple(name for name in columns if name not in questions)
    return Source(table, reading, inputs, tuple(questions), tool_made_ids=True)


def _oldest_first(table: Table) -> Table:
    """Each task's rows come newest first, but it is a person's last row that stands. The tasks keep their places."""
    rows = pl.DataFrame([table["id"], table["updated_at"], table["annotation_id"].cast(pl.Float64, strict=False)])
    by_time = pl.col("position").sort_by("updated_at", "annotation_id", maintain_order=True)
    order = rows.with_row_index("position").select(by_time.over("id")).to_series()
    return table.rows_at(order)


def _answer_in_cell(cell: Any) -> Any:
    """A lone choice stands bare. Anything else is a control's value, or a list of them. Regions stay, to be refused."""
    values = cell if isinstance(cell, list) else [cell] if cell else []
    picks = [_labels_in(value) if isinstance(value, dict) else [value] for value in values]
    return cell if None in picks else sole_answer(label for own in picks for label in own or ())
