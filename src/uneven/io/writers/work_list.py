"""Writing the work list of a plan: CSV with an empty cell to fill in for each question, or tasks for Label Studio."""

import json
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl

from uneven.data import draws
from uneven.data.annotations import Annotations
from uneven.data.items import text_columns
from uneven.io.formats.spreadsheets import guarded
from uneven.io.tools.work_list import ITEM_ID, WANTED
from uneven.support.atomic import new_file
from uneven.support.console import log
from uneven.support.errors import UnevenError
from uneven.support.outputs import check_output, new_output

VOTES_BEFORE = "votes_before"  # in a task's `meta`: the votes that the item had when the plan was made
_KIND = "a work list"


def check_target(path: Path, *, force: bool) -> None:
    if path.suffix.lower() not in (".csv", ".json"):
        raise UnevenError(f"A work list must end in .csv, or in .json for Label Studio, unlike {path}.")
    check_output(path, _KIND, force=force)


def config_path(work_list: Path) -> Path:
    """Where the labelling configuration for Label Studio lies."""
    return work_list.with_suffix(".xml")


def write(data: Annotations, work: pl.DataFrame, path: Path, *, force: bool = False) -> None:
    """`work` has each item's `position` in the data, its number of `votes`, and how it was `drawn`."""
    positions, texts = work["position"].to_numpy(), text_columns(data.items)
    rows = data.items.select("id").hstack(texts)[positions]
    if work["drawn"].count():
        rows = rows.with_columns(work["drawn"].alias(draws.COLUMNS[work["drawn"].drop_nulls()[0]]))
    rows = rows.with_columns(work["votes"].alias(WANTED))
    names = [question.name for question in data.questions]
    is_for_label_studio = path.suffix.lower() == ".json"
    with new_output(path, _KIND, force=force) as scratch:
        if is_for_label_studio:
            votes_before = np.min([data.question(name).votes_per_item for name in names], axis=0)
            _write_tasks(rows, votes_before[positions].tolist(), scratch)
        else:
            _write_csv(rows, [f"votes_{name}" for name in names] if len(names) > 1 else ["votes"], scratch)
    if is_for_label_studio:
        _write_config(texts.columns, data, config_path(path))


def _write_csv(rows: pl.DataFrame, to_fill: Sequence[str], path: Path) -> None:
    rows = pl.DataFrame([guarded(cells) if cells.dtype == pl.String else cells for cells in rows])
    # Without the mark, Excel would take another encoding, and the texts would not come back the same.
    rows.with_columns(pl.lit(None, pl.String).alias(name) for name in to_fill).write_csv(path, include_bom=True)


def _write_tasks(rows: pl.DataFrame, votes_before: Sequence[float], path: Path) -> None:
    tasks = [
        {"data": row, "meta": {VOTES_BEFORE: round(votes)}}
        for row, votes in zip(rows.rename({"id": ITEM_ID}).iter_rows(named=True), votes_before, strict=True)
    ]
    path.write_text(json.dumps(tasks, indent=1) + "\n")


def _write_config(text_names: Sequence[str], data: Annotations, path: Path) -> None:
    if any(len(question.classes) < 2 for question in data.questions):
        log.warning("The classes are not known yet. To get a labelling configuration too, list them with --classes.")
        return
    config = _labelling_config(text_names, data).encode()
    if not path.exists():
        with new_file(path) as scratch:
            scratch.write_bytes(config)
        log.info("Wrote the labelling configuration to %s.", path)
    elif not path.is_file() or path.read_bytes() != config:  # the user may have added instructions
        log.warning("Keeping %s as it is. For a labelling configuration with today's classes, delete it.", path)


def _labelling_config(text_names: Sequence[str], data: Annotations) -> str:
    view = ElementTree.Element("View")
    for name in text_names:
        paragraph = ElementTree.SubElement(view, "View", style="margin-bottom: 1em")
        ElementTree.SubElement(paragraph, "Text", name=name, value=f"${name}")
    for question in data.questions:
        if len(data.questions) > 1:
            ElementTree.SubElement(view, "Header", value=_literal(question.wording or question.name))
        _add_choices(view, data.question(question.name), question.name if len(data.questions) > 1 else "label")
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def _add_choices(view: ElementTree.Element, data: Annotations, question: str) -> None:
    how = {"choice": "multiple"} if data.has_boxes else {"choice": "single", "required": "true"}
    choices = ElementTree.SubElement(view, "Choices", {"name": question, "toName": "text"} | how)
    for name in data.classes:
        choice = ElementTree.SubElement(choices, "Choice", value=name)
        if "$" in name:  # the alias is what is stored
            choice.attrib = {"value": _literal(name), "alias": name}


def _literal(text: str) -> str:
    """A dollar sign would begin a variable."""
    return text.replace("$", "$\N{ZERO WIDTH SPACE}")
