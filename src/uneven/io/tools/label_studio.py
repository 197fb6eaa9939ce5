"""Label Studio: JSON with a task's annotations nested in it, or JSON-MIN and CSV with a row per annotation."""

from collections import Counter, defaultdict
from typing import Any

from uneven.errors import UnevenError
from uneven.io.formats.table import Table
from uneven.io.layouts.cells import SPANS
from uneven.io.layouts.layout import Layout
from uneven.io.tools.work_list import LABEL_STUDIO_ID, WANTED

_BOOKKEEPING = ("annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_ANSWER_TYPES = ("choices", "rating", "taxonomy", "number")


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if table.has("annotation_id", "annotator", "lead_time"):
        table, own_id = _with_id(table.without(*_BOOKKEEPING))
        return table, Layout(tool="Label Studio", id=own_id, annotator="annotator")
    column = table.find("annotations") or table.find("completions")
    if not (
        column and "data" in table.typed and all(cell == "[]" or '"result"' in cell for cell in table.sample(column))
    ):
        return None

    left_out: Counter[str] = Counter()
    questions = table.mapped(column, lambda annotations: _votes_by_question(annotations or [], left_out))
    if left_out["spans"] and not any(questions):
        raise UnevenError(f"{table.name}: {SPANS}")
    left_out["that mark spans or regions"] = left_out.pop("spans", 0)
    for name, reason in (("drafts", "drafts"), ("predictions", "model suggestions")):
        left_out[reason] = sum(table.mapped(name, lambda entries: len(entries or ())))
    table, inputs = table.without(*(name for name in table.columns if name not in ("id", "data"))).unnested("data")
    table, answers = table.with_records(questions, "annotations")
    table, own_id = _with_id(table)
    inputs = tuple(name for name in inputs if table.has(name))
    return table, Layout(tool="Label Studio", id=own_id, inputs=inputs, answers=answers, left_out=left_out)


def _with_id(table: Table) -> tuple[Table, str | None]:
    """Tasks from a work list keep their items' ids, so that the new votes join the old ones."""
    if table.has(LABEL_STUDIO_ID, WANTED):
        return table.without("id", WANTED), LABEL_STUDIO_ID
    return table, "id" if table.has("id") else None


def _votes_by_question(annotations: list[dict[str, Any]], left_out: Counter[str]) -> dict[str, list[Any]]:
    latest = {}
    for position, annotation in enumerate(sorted(annotations, key=lambda each: each.get("updated_at") or "")):
        person = annotation.get("completed_by")
        person = person.get("email") or person.get("id") if isinstance(person, dict) else person
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            left_out["cancelled"] += 1
        elif annotation.get("last_action") == "rejected":
            left_out["rejected"] += 1
        else:
            key = (person, position if person is None else None)
            left_out["answered again by the same person"] += key in latest
            latest[key] = annotation

    votes = defaultdict(list)
    for (person, _), annotation in latest.items():
        for result in annotation["result"]:
            value = result.get("value", {})
            kind = next((kind for kind in _ANSWER_TYPES if kind in value), None)
            if "start" in value or "x" in value or "points" in value or "rle" in value:
                left_out["spans"] += 1
            elif kind:
                label = ["/".join(path) for path in value[kind]] if kind == "taxonomy" else value[kind]
                votes[result.get("from_name", "label")].append({"annotator": person, "label": label})
    return votes
