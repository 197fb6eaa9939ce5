"""Label Studio: JSON with a task's annotations nested in it, or JSON-MIN and CSV with a row per annotation."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from uneven.io.formats.table import Table, as_list, header_key
from uneven.io.layouts.cells import SPANS
from uneven.io.layouts.layout import Layout
from uneven.io.options import ReadOptions
from uneven.io.tools.label_studio_columns import ANSWER_KEYS, REGION_KEYS, is_imported, question_columns
from uneven.io.tools.questions import answer_by, sole_answer, wants_votes
from uneven.io.tools.suggestions import ANY_MODEL, Suggestion, with_named_suggestions
from uneven.support.errors import UnevenError, quoted

_NAME = "Label Studio"
_BOOKKEEPING = ("annotation_id", "created_at", "updated_at", "lead_time", "agreement", "history")


def recognise(table: Table, options: ReadOptions) -> tuple[Table, Layout] | None:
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


def _read_tasks(table: Table, column: str, options: ReadOptions) -> tuple[Table, Layout]:
    left_out: Counter[str] = Counter()
    tasks = table.mapped(column, lambda annotations: _submitted(annotations or [], left_out))
    questions = dict.fromkeys(name for task in tasks for each in task for name in each.labels_by_question)
    if left_out["that mark spans or regions"] and not questions:
        raise UnevenError(f"{table.name}: {SPANS}")
    left_out["drafts"] = sum(table.mapped("drafts", lambda entries: len(entries or ())))
    suggestions = table.mapped("predictions", lambda entries: _suggestions(entries or [], options))

    records = [{name: _answers_to(name, task) for name in questions} for task in tasks]
    left_out["answered again by the same person"] = sum(map(_repeats, tasks))
    table = table.without(*(name for name in table.columns if name not in ("id", "data")))
    table, inputs = _with_data_opened(table, [name for name in questions if name in options.label])
    table, answers = table.with_records(records, "annotations")
    table, left_out["model suggestions"] = with_named_suggestions(table, suggestions, questions, options)
    return table, Layout(tool=_NAME, id=_task_id(table), inputs=inputs, answers=answers, left_out=left_out)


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
            found.append(Suggestion("", None, None, None))
    return found


def _with_data_opened(table: Table, reserved: list[str]) -> tuple[Table, tuple[str, ...]]:
    """`--label label` means the question of that name, so an imported `label` becomes `data.label`."""

    def renamed(data: dict[str, Any] | None) -> dict[str, Any]:
        return {f"data.{key}" if key in reserved else key: value for key, value in (data or {}).items()}

    return table.without("data").with_records(table.mapped("data", renamed), "data")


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
            submitted.append(_Annotation(person, _labels_by_question(annotation["result"] or [], left_out)))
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


def _repeats(annotations: list[_Annotation]) -> int:
    people = [each.person for each in annotations if each.person is not None and each.labels_by_question]
    return len(people) - len(set(people))


def _task_id(table: Table) -> str | None:
    return "id" if table.has("id") else None


def _read_rows(table: Table, options: ReadOptions) -> tuple[Table, Layout]:
    if not wants_votes(options):
        return table.without(*_BOOKKEEPING), Layout(tool=_NAME, id=_task_id(table), annotator="annotator")
    if table.has("id"):
        table = _oldest_first(table)
    is_annotated = table["annotation_id"].is_not_null() | table["annotator"].is_not_null()
    columns = [name for name in table.columns if name not in (*_BOOKKEEPING, "id", "annotator")]
    named = [column for name in options.label if (column := table.find(name))]
    questions = named or question_columns(table, columns, is_annotated)

    table = table.without(*_BOOKKEEPING)
    for question in questions:
        if named and is_imported(table, question, is_annotated):
            continue
        answers = zip(table.mapped(question, _labels_in_cell), is_annotated, strict=True)
        cells = [sole_answer(labels) if annotated else None for labels, annotated in answers]
        table = table.with_values({question: cells})
    inputs = tuple(name for name in columns if name not in questions)
    return table, Layout(tool=_NAME, id=_task_id(table), annotator="annotator", inputs=inputs, answers=tuple(questions))


def _oldest_first(table: Table) -> Table:
    """Each task's rows come newest first, but it is a person's last row that stands. The tasks keep their places."""
    rows = pl.DataFrame([table["id"], table["updated_at"], table["annotation_id"].cast(pl.Float64, strict=False)])
    by_time = pl.col("position").sort_by("updated_at", "annotation_id", maintain_order=True)
    order = rows.with_row_index("position").select(by_time.over("id")).to_series()
    return replace(table, frame=table.frame[order], numbers=table.numbers[order])


def _labels_in_cell(cell: Any) -> list[Any]:
    """A lone choice stands bare. Anything else is a control's value, or a list of them."""
    if cell is None or cell == "":
        return []
    if isinstance(cell, str):
        return [cell]
    labels = []
    for value in [cell] if isinstance(cell, dict) else as_list(cell):
        if not isinstance(value, dict):
            labels.append(value)
        elif REGION_KEYS & set(value):
            raise UnevenError(SPANS)
        else:
            labels += as_list(_labels_in(value))
    return labels
