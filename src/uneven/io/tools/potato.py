"""Potato: a row per person and item, with the value of every label that they picked under each question.

Version 1 writes `annotated_instances`, with `label_annotations` or columns `QUESTION:::LABEL`. Version 2 exports
`annotations`, with `labels` or columns `QUESTION.LABEL`, and no texts.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from uneven.data.reading import Reading
from uneven.io.formats.table import Table
from uneven.io.options import ReadOptions
from uneven.io.parsing.cells import SPANS
from uneven.io.source import Source, reason_where
from uneven.io.tools.questions import sole_answer

_BOOKKEEPING = ("label_annotations", "labels", "span_annotations", "spans", "links", "behavioral_data")
_FREE_TEXT = ("text_box", "free_response")
_HOLDS_ITS_ANSWER = ("slider", "select-one")
_OFF = ("", "false")

# One row's answers: for each question, the value of each label.
_Form = dict[str, dict[str, Any]]


def flatten(table: Table, options: ReadOptions) -> Source | None:
    has_spans = any(map(_is_span_column, table.columns))
    if table.has("id", "label_annotations", "displayed_text") or table.has("instance_id", "label_annotations"):
        forms = table.mapped("label_annotations", _form)
    elif table.has("instance_id", "user_id", "labels", "spans"):
        forms = table.mapped("labels", _form)
    elif separator := _separator(table):
        columns = [name for name in table.columns if separator in name]
        forms = _forms_in_columns(table, columns, separator)
        table = table.without(*columns)
    else:
        return None
    has_spans |= any(table[name].str.contains("start").any() for name in ("span_annotations", "spans"))

    id_column = "instance_id" if table.has("instance_id") else "id"
    # Pages of instructions, consent and surveys stand among the items, under their files' names.
    is_page = table[id_column].str.ends_with(".html").fill_null(False)
    forms = [{} if skip else form for form, skip in zip(forms, is_page, strict=True)]
    table, answers = table.without(*_BOOKKEEPING).with_records(_answers(forms), "labels")
    annotator = table.find("user_id") or table.find("user")
    if annotator is None:  # each person also has a file of their own, in a folder with their name
        path, annotator = Path(table.name).absolute(), "user_id"
        person = path.parent.name if path.name.startswith("annotated_instances.") else path.stem
        table = table.with_values({annotator: [person] * len(table)})
    reading = Reading(id=(id_column,), texts=table.found("displayed_text"), annotator=annotator)
    source = Source(table, reading, questions=answers, unsupported={"spans": SPANS} if has_spans else {})
    return source.without_rows(reason_where(is_page, "on pages before or after the items"))


def _separator(table: Table) -> str | None:
    if table.has("instance_id") and any(":::" in name for name in table.columns):
        return ":::"
    answers = table.columns[2:]
    if table.columns[:2] == ["instance_id", "user_id"] and answers and all("." in name for name in answers):
        return "."
    return None


def _is_span_column(name: str) -> bool:
    return name.startswith("span_annotation:::") or name.endswith("._spans")


def _form(cell: Any) -> _Form:
    return {name: dict(values) if isinstance(values, dict) else {"": values} for name, values in (cell or {}).items()}


def _forms_in_columns(table: Table, columns: list[str], separator: str) -> list[_Form]:
    forms: list[_Form] = [defaultdict(dict) for _ in range(len(table))]
    for column in columns:
        if _is_span_column(column):
            continue
        question, _, label = column.partition(separator)
        for form, cell in zip(forms, table[column], strict=True):
            if cell is not None:
                form[question][label] = cell
    return forms


def _answers(forms: list[_Form]) -> list[dict[str, Any]]:
    """A cell per question for each row."""
    values: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for form in forms:
        for question, labels in form.items():
            for label, value in labels.items():
                if label not in _FREE_TEXT and _plain(value) not in _OFF:
                    values[question][label].add(_plain(value))

    records: list[dict[str, Any]] = [{} for _ in forms]
    for question, by_label in values.items():
        # A button always has the same value. In a grid of ratings, each label is a question, and its value the answer.
        has_states = all(found <= {"0", "1"} for found in by_label.values())
        is_grid = not has_states and any(len(found) > 1 for found in by_label.values())
        uses_zero_for_off = has_states and any(len(found) > 1 for found in by_label.values())
        for record, form in zip(records, forms, strict=True):
            labels = form.get(question, {})
            if is_grid or set(by_label) <= {"", *_HOLDS_ITS_ANSWER}:
                for label in by_label:
                    record[question if len(by_label) == 1 else f"{question}.{label}"] = labels.get(label)
            else:
                off = (*_OFF, "0") if uses_zero_for_off else _OFF
                picked = [label for label in by_label if _plain(labels.get(label)) not in off]
                record[question] = sole_answer(re.sub(r"^scale_(?=\d+$)", "", label) for label in picked)
    return records


def _plain(value: Any) -> str:
    """pandas writes the value 2 as `2.0` in a column with gaps."""
    return "" if value is None else str(value).strip().lower().removesuffix(".0")
