"""Writing the work list of a plan: CSV with an empty cell to fill in for each question, or tasks for Label Studio."""

import json
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.items import text_columns
from uneven.io.formats.spreadsheets import guarded
from uneven.io.tools.sheets import word_for_no_box
from uneven.io.tools.work_list import DRAWS, ITEM_ID, WANTED, answer_columns, mark_columns
from uneven.io.writers import guideline_page
from uneven.support.atomic import new_file
from uneven.support.console import log
from uneven.support.errors import UnevenError
from uneven.support.outputs import check_output, new_output

VOTES_BEFORE = "votes_before"  # in a task's `meta`: the votes that the item had when the plan was made
_KIND = "a work list"


def check_target(path: Path, *, force: bool) -> None:
    if path.suffix.lower() not in (".csv", ".json"):
        raise UnevenError(
            f"A work list must end in .csv, or in .json for Label Studio, unlike {path}."
            " For a folder of sheets, add --people."
        )
    check_output(path, _KIND, force=force)


def config_path(work_list: Path) -> Path:
    """Where the labelling configuration for Label Studio lies."""
    return work_list.with_suffix(".xml")


def write(data: Annotations, work: pl.DataFrame, path: Path, *, force: bool = False) -> None:
    """`work` has each item's `position` in the data, its number of `votes`, and how it was `drawn`."""
    positions, texts = work["position"].to_numpy(), text_columns(data.items)
    rows = data.items.select("id").hstack(texts)[positions]
    rows = rows.with_columns(*mark_columns(work["drawn"]), work["votes"].alias(WANTED))
    names = [question.name for question in data.questions]
    is_for_label_studio = path.suffix.lower() == ".json"
    with new_output(path, _KIND, force=force) as scratch:
        if is_for_label_studio:
            votes_before = np.min([data.question(name).votes_per_item for name in names], axis=0)
            _write_tasks(rows, votes_before[positions].tolist(), scratch)
        else:
            to_fill = (pl.lit(None, pl.String).alias(name) for name in answer_columns(data.questions))
            write_csv(rows.with_columns(to_fill), scratch)
    if is_for_label_studio:
        _write_config(texts.columns, data, config_path(path))
    elif guideline_page.has_words(data):
        _write_beside(guideline_page.page(data, has_notes=False), "guideline", path.with_suffix(".guideline.html"))


def write_csv(rows: pl.DataFrame, path: Path) -> None:
    rows = pl.DataFrame([guarded(cells) if cells.dtype == pl.String else cells for cells in rows])
    # Without the mark, Excel would take another encoding, and the texts would not come back the same.
    rows.write_csv(path, include_bom=True)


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
    _write_beside(_labelling_config(text_names, data), "labelling configuration", path)


def _write_beside(text: str, what: str, path: Path) -> None:
    if not path.exists():
        with new_file(path) as scratch:
            scratch.write_bytes(text.encode())
        log.info("Wrote the %s to %s.", what, path)
    elif not path.is_file() or path.read_bytes() != text.encode():  # the user may have added instructions
        log.warning("Keeping %s as it is. For a %s with today's classes, delete it.", path, what)


def _labelling_config(text_names: Sequence[str], data: Annotations) -> str:
    view = ElementTree.Element("View")
    for line in filter(None, (guideline_page.instructions_of(data) or "").split("\n\n")):
        _add_remark(view, line)
    for name in text_names:
        paragraph = ElementTree.SubElement(view, "View", style="margin-bottom: 1em")
        ElementTree.SubElement(paragraph, "Text", name=name, value=f"${name}")
    # Label Studio refuses a name that a text has too, and its exports would mix up an answer with a task's own field.
    taken = {*text_names, *DRAWS, "id", "annotator"}
    for question in data.questions:
        if question.wording or len(data.questions) > 1:
            ElementTree.SubElement(view, "Header", value=_literal(question.wording or question.name))
        _add_choices(
            view, data.question(question.name), f"votes_{question.name}" if question.name in taken else question.name
        )
        for name, description in question.descriptions.items():
            _add_remark(view, f"{name}: {description}")
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def _add_remark(view: ElementTree.Element, text: str) -> None:
    """A `Text` would count as one of the item's, and a choice's `hint` is HTML."""
    ElementTree.SubElement(view, "Header", value=_literal(text), size="5", style="font-weight: normal; margin: 0.3em 0")


def _add_choices(view: ElementTree.Element, data: Annotations, question: str) -> None:
    how = {"choice": "multiple"} if word_for_no_box(data.asked) else {"choice": "single", "required": "true"}
    choices = ElementTree.SubElement(view, "Choices", {"name": question, "toName": "text"} | how)
    for name in data.classes:
        choice = ElementTree.SubElement(choices, "Choice", value=name)
        if "$" in name:  # the alias is what is stored
            choice.attrib = {"value": _literal(name), "alias": name}


def _literal(text: str) -> str:
    """A dollar sign would begin a variable."""
    return text.replace("$", "$\N{ZERO WIDTH SPACE}")
