"""Writing a folder with a sheet for each person of a team, and the guideline beside them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.items import text_columns
from uneven.data.question import Question
from uneven.data.reading import Reading
from uneven.data.team import Team, checked_names
from uneven.io.tools.sheets import KEY, NOTES, PAGE, PERSON, Key, word_for_no_box
from uneven.io.tools.work_list import DRAWS, answer_columns, mark_columns
from uneven.io.writers import guideline_page
from uneven.io.writers.work_list import write_csv
from uneven.support.console import log
from uneven.support.errors import UnevenError, quoted
from uneven.support.outputs import check_output_folder, new_output_folder

_KIND = "a folder of sheets"
# Excel's limits
_CELL_CHARACTERS, _HINT_CHARACTERS, _ROW_POINTS = 32_767, 255, 409
_TEXT_WIDTH, _LINE_POINTS = 70, 15


def check_target(folder: Path, *, force: bool) -> None:
    if folder.suffix.lower() in (".csv", ".json", ".xlsx"):
        raise UnevenError(f"With --people, -o names a folder, unlike {folder}. For workbooks in it, add --xlsx.")
    check_output_folder(folder, _KIND, force=force)


def write(
    data: Annotations,
    work: pl.DataFrame,
    people: str | Sequence[str],
    folder: Path,
    *,
    xlsx: bool = False,
    seed: int = 0,
    force: bool = False,
) -> dict[str, int]:
    """`work` has each item's `position` in the data, its number of `votes`, and how it was `drawn`.

    Nobody gets an item that they have answered. Returns the number of items on each person's sheet.
    """
    check_target(folder, force=force)
    team, positions = Team.of(data, checked_names(people)), work["position"].to_numpy()
    takes = team.assigned(positions, work["votes"].to_numpy(), seed)
    items = data.items.select("id").hstack(text_columns(data.items))[positions]
    questions = dict(zip(answer_columns(data.questions), data.questions, strict=True))
    if any(not question.classes for question in data.questions):
        log.warning("The classes are not known yet. To have them shown and checked, give --guideline or --classes.")
    rows = items.with_columns(
        *(pl.lit(None, pl.String).alias(name) for name in (*questions, NOTES, PERSON)), *mark_columns(work["drawn"])
    )
    key = Key(
        uneven_sheets=1,
        people=list(team.names),
        questions={column: _as_reading(data.question(each.name), column) for column, each in questions.items()},
        items=[(row[0], mark, row[1:]) for row, mark in zip(items.iter_rows(), work["drawn"], strict=True)],
    )
    rng = np.random.default_rng(seed)
    with new_output_folder(folder, _KIND, force=force) as fresh:
        for name, is_own in zip(team.names, takes.T, strict=True):
            own = rows[rng.permutation(np.flatnonzero(is_own))].with_columns(pl.lit(name).alias(PERSON))
            if len(own) and xlsx:
                _write_workbook(own, questions, fresh / f"{name}.xlsx")
            elif len(own):
                write_csv(own, fresh / f"{name}.csv")
        (fresh / PAGE).write_text(guideline_page.page(data, has_notes=True), "utf-8")
        (fresh / KEY).write_text(key.model_dump_json(exclude_defaults=True) + "\n", "utf-8")
    return dict(zip(team.names, takes.sum(axis=0).tolist(), strict=True))


def _as_reading(data: Annotations, column: str) -> Reading:
    """Numbers that nobody has called a scale, or no scale, are left for the votes to tell."""
    asked, is_stated = data.asked, any(each.reading.ordinal is not None for each in data.accounts)
    return Reading(
        question=None if column == "votes" else asked.name,
        task=asked.task,
        classes=asked.classes,
        ordinal=asked.ordinal if is_stated else asked.ordinal or None,
        wording=asked.wording,
        descriptions=dict(asked.descriptions),
        instructions=guideline_page.instructions_of(data),
    )


def _write_workbook(rows: pl.DataFrame, questions: Mapping[str, Question], path: Path) -> None:
    """All cells are text, so that nothing typed or shown turns into a number, a date or a formula."""
    import xlsxwriter

    texts = [name for name in rows.columns if name.startswith("text")]
    with xlsxwriter.Workbook(path) as book:
        sheet, lists = book.add_worksheet("votes"), book.add_worksheet("classes")
        lists.hide()  # a list within the rule itself could hold no comma, and only 255 characters
        plain = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        bold = book.add_format({"num_format": "@", "bold": True, "bottom": 1})
        sheet.freeze_panes(1, 0)
        for at, name in enumerate(rows.columns):
            width = _TEXT_WIDTH if name in texts else 30 if name == NOTES else 12 if name == "id" else 20
            sheet.set_column(at, at, width, plain, {"hidden": name in DRAWS})
            sheet.write_string(0, at, name, bold)
        for number, row in enumerate(rows.iter_rows(named=True), 1):
            for at, cell in enumerate(row.values()):
                if cell and len(cell) > _CELL_CHARACTERS:
                    raise UnevenError(f"The item {quoted(row['id'])} is too long for Excel's cells. Leave out --xlsx.")
                if cell:
                    sheet.write_string(number, at, cell, plain)
            lines = max(sum(1 + len(line) // _TEXT_WIDTH for line in (row[name] or "").split("\n")) for name in texts)
            sheet.set_row(number, min(_ROW_POINTS, _LINE_POINTS * lines + 3))
        for position, (column, question) in enumerate(questions.items()):
            at, no_box = rows.columns.index(column), word_for_no_box(question)
            choices = (*question.classes, no_box) if no_box else question.classes
            for number, name in enumerate(choices):
                lists.write_string(number, position, name, plain)
            cells = xlsxwriter.utility.xl_range_abs(0, position, max(0, len(choices) - 1), position)
            hint = " ".join(filter(None, (question.wording, guideline_page.how_to_answer(question))))
            rule = {"validate": "list", "source": f"=classes!{cells}", "show_error": not no_box} if choices else {}
            sheet.data_validation(
                1, at, len(rows), at, {"validate": "any", "input_message": hint[:_HINT_CHARACTERS]} | rule
            )
            if question.descriptions:
                meanings = "\n".join(f"{name}: {meaning}" for name, meaning in question.descriptions.items())
                sheet.write_comment(0, at, f"{hint}\n{meanings}"[:_CELL_CHARACTERS], {"x_scale": 3, "y_scale": 3})
