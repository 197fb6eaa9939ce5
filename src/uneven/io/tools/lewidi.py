"""The Learning With Disagreements shared tasks: an object per item, under its id."""

from typing import Any

from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if not table.has("text", "annotators", "annotations", "soft_label"):
        return None
    inputs: tuple[str, ...] = ("text",)
    if all(isinstance(cell, dict) for cell in table.parsed("text")):
        table, inputs = table.unnested("text")
    votes = table.mapped("annotations", _votes)
    table = table.without("soft_label", "hard_label").with_values({"annotations": votes})
    return table, Layout(
        tool="LeWiDi",
        id=table.find("id"),
        text=inputs,
        inputs=inputs,
        label=("annotations",),
        annotator="annotators",
    )


def _votes(annotations: Any) -> list[Any]:
    """In 2023 the labels are joined by commas, in the order of `annotators`; in 2025 each is under its annotator."""
    if isinstance(annotations, dict):
        return [{"annotator": person, "label": str(label).split(",")} for person, label in annotations.items()]
    return annotations.split(",") if isinstance(annotations, str) else list(annotations or ())
