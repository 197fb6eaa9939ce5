"""The folder that `plan --people` writes: a sheet per person, and a key that says what was asked of which items."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, ConfigDict, ValidationError

from uneven.data import draws
from uneven.data.classes import as_number, positions_in
from uneven.data.question import Question
from uneven.data.reading import Reading
from uneven.io.formats.table import Table, header_key
from uneven.io.options import ReadOptions
from uneven.io.source import Source
from uneven.io.tools import work_list
from uneven.io.tools.questions import sole_answer, votes_under
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, listing, quoted

KEY, PAGE = "sheets.json", "guideline.html"
PERSON, NOTES = "sheet_of", "notes"

_ENDINGS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_LOCKS = (".", "~$")  # what a spreadsheet puts beside an open file
# A spreadsheet turns the classes true and false into its own language's words.
_TRUE = ("wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar", "prawda", "sant", "sand", "истина")
_FALSE = ("falsch", "faux", "falso", "onwaar", "fałsz", "falskt", "falsk", "ложь")
_TRANSLATED = dict.fromkeys(_TRUE, "true") | dict.fromkeys(_FALSE, "false")


class Key(BaseModel):
    """`questions` has what is known of the question in each column, and `items` each id, mark and texts."""

    model_config = ConfigDict(defer_build=True)

    uneven_sheets: Literal[1]
    people: list[str]
    questions: dict[str, Reading]
    items: list[tuple[str, str | None, tuple[str | None, ...]]]


def is_folder_of_sheets(path: Path) -> bool:
    with suppress(OSError), (path / KEY).open("rb") as file:
        return b'"uneven_sheets"' in file.read(100)
    return False


def files_at(path: Path) -> list[Path]:
    """The sheets of a folder. Any other path stands for itself, but for the key and page that `FOLDER/*` takes in."""
    if path.name in (KEY, PAGE) and is_folder_of_sheets(path.parent):
        return []
    if not is_folder_of_sheets(path):
        return [path]
    entries = sorted(each for each in path.iterdir() if not (each.name.startswith(_LOCKS) or each.name in (KEY, PAGE)))
    found = [each for each in entries if each.suffix.lower() in _ENDINGS]
    if not found:
        raise UnevenError(f"{path} has no sheets. Put them back into it, as .csv, .xlsx or .ods files.")
    if others := [each.name for each in entries if each not in found]:
        log.warning("Not reading %s in %s. A sheet must be a .csv, .xlsx or .ods file.", listing(others), path)
    return found


def questions_in(table: Table) -> list[str]:
    return [each.question for each in _questions(table, _key_of(table)).values() if each.question]


def flatten(table: Table, options: ReadOptions) -> Source | None:
    key = _key_of(table)
    if not (questions := _questions(table, key)):
        return None
    for column in ("id", "text", *questions):
        if not table.find(column):
            raise UnevenError(f"The sheet {table.name} has lost its column {quoted(column)}. Put its header back.")
    table = table.renamed({table.find(name) or name: name for name in ("id", "text", PERSON, *questions)})
    table = table.with_values({PERSON: _people(table)})
    if key:
        table = _with_items_restored(table, key)

    by_name = {header_key(each.question or ""): column for column, each in questions.items()}
    # A sheet that names no question answers whichever one is read.
    own = by_name.get(header_key(options.question[0]), by_name.get("")) if options.question else next(iter(questions))
    roles = {"id": ("id",), "texts": work_list.text_columns_in(table), "annotator": PERSON}
    table = table.without(*(column for column in questions if column != own))
    if own is None:
        reading = Reading().but(**roles)
        return Source(table, reading, questions=(), from_work_list=True, knows_question=True, lacks_question=True)
    asked = questions[own]
    if not table[own].count():
        log.warning("The sheet %s has no answer in its column %s.", table.name, quoted(own))
    answers = {cell: _answer(cell, asked) for cell in table[own].drop_nulls().unique()}
    return Source(
        table.with_values({own: [answers.get(cell) for cell in table[own]]}),
        asked.but(**roles, answers=votes_under(own), question=next(iter(options.question), asked.question)),
        questions=(own,),
        from_work_list=True,
        knows_question=bool(asked.question),
        offered=asked.classes,
    )


def check_copies(sources: Sequence[Source]) -> None:
    """Of two copies of one sheet, such as `ann.csv` and `ann.xlsx`, nothing tells which is the later."""
    given: dict[tuple[Any, ...], tuple[str, str]] = {}
    for source in sources:
        table = source.table
        if source.reading.annotator != PERSON or not source.reading.answers:
            continue
        folder, cells = Path(table.name).parent, table.frame.select(PERSON, "id", *source.reading.answer_columns[:1])
        for row, (person, item, answer) in enumerate(cells.iter_rows()):
            if answer is not None:
                first, place = given.setdefault((folder, person, item), (answer.casefold(), table.place(row)))
                if first != answer.casefold():
                    raise UnevenError(
                        f"{quoted(person)} answers one item in two ways: at {place}, and at {table.place(row)}. "
                        f"Remove the older one. If it is someone else's, put their name in the column {PERSON}."
                    )


def word_for_no_box(asked: Question | Reading) -> str | None:
    """An empty cell is no answer, so leaving all boxes empty needs a word. None if the question has no boxes."""
    if asked.task != "tick":
        return None
    return "none" if positions_in(asked.classes, ["none"]) == [None] else "[]"


def _key_of(table: Table) -> Key | None:
    path = Path(table.name).parent / KEY
    if not (Path(table.name).is_file() and is_folder_of_sheets(path.parent)):
        return None
    try:
        return Key.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise UnevenError(
            f"{path} is damaged, or from a newer release. Restore it, or delete it and name the sheets one by one."
        ) from error


def _questions(table: Table, key: Key | None) -> dict[str, Reading]:
    """By column. There are none if the table is no sheet."""
    if key and (table.find(PERSON) or Path(table.name).stem in key.people):
        return key.questions
    columns = [name for name in table.columns if re.fullmatch("votes(_.+)?", name)] if table.find(PERSON) else []
    return {name: Reading(question=name.partition("_")[2] or None) for name in columns}


def _people(table: Table) -> list[str]:
    """A spreadsheet makes 7 of `007`, and a row that someone added has no name."""
    stem, cells = Path(table.name).stem, table[PERSON].str.strip_chars().replace("", None)
    names = cells.fill_null(next(iter(cells.drop_nulls()), stem)).to_list()
    return [stem if as_number(stem) is not None and as_number(name) == as_number(stem) else name for name in names]


def _answer(cell: str, asked: Reading) -> list[list[str]] | None:
    def known(label: str) -> str | None:
        """Under any name that a spreadsheet may have given the class."""
        spellings = [label, label.replace(",", "."), _TRANSLATED.get(label.strip().casefold(), label)]
        return next((asked.classes[at] for at in positions_in(asked.classes, spellings) if at is not None), None)

    if not cell.strip():
        return None
    if not (no_box := word_for_no_box(asked)) or known(cell):
        return sole_answer([known(cell) or cell.strip()])
    if cell.strip().casefold() == no_box:
        return sole_answer([])
    boxes = [box for part in re.split(r"[;|\n]", cell) for box in ([part] if known(part) else part.split(","))]
    return sole_answer(known(box) or box.strip() for box in boxes if box.strip())


def _with_items_restored(table: Table, key: Key) -> Table:
    """A spreadsheet alters ids and texts that look like numbers or dates, and drops letters that its encoding lacks."""
    columns = work_list.text_columns_in(table)
    by_id, by_texts = defaultdict(list), defaultdict(list)
    for item in key.items:
        by_id[_as_saved(item[0])].append(item)
        by_texts[item[2]].append(item)
    restored, unknown = [], []
    for position, row in enumerate(table.frame.select("id", *columns).iter_rows()):
        item_id, texts = row[0], row[1:]
        found = by_texts.get(texts) or [each for each in by_id[_as_saved(item_id)] if _are_alike(each[2], texts)]
        if len(found) > 1:
            found = [each for each in found if each[0] == item_id] or [
                each for each in found if each in by_id[_as_saved(item_id)]
            ]
        if len(found) == 1 and by_id.get(_as_saved(item_id)) and found[0] not in by_id[_as_saved(item_id)]:
            raise UnevenError(
                f"{table.place(position)}: the id {quoted(item_id)} stands beside another item's text, as when only "
                "some columns were sorted. Undo that, or if the answers go with the texts, empty the column id."
            )
        restored.append(found[0] if len(found) == 1 else (item_id, None, texts))
        unknown += [position] * (len(found) != 1)
    if unknown:
        first = table.place(unknown[0])
        log.warning(
            "%s changed or added since the sheet was written, the first at %s.", counted(len(unknown), "item"), first
        )
    values: dict[str, Sequence[Any]] = {"id": [item[0] for item in restored]}
    values |= {name: [item[2][at] for item in restored] for at, name in enumerate(columns)}
    marks = work_list.mark_columns(pl.Series([item[1] for item in restored], dtype=pl.String))
    lost = not any(table[name].count() for name in draws.COLUMNS.values())
    return table.with_values(values | {cells.name: cells.to_list() for cells in marks if lost})


def _as_saved(item_id: str | None) -> str | None:
    """Excel saves a long number with six digits."""
    number = as_number((item_id or "").replace(",", "."))
    return item_id if number is None else f"{number:.5e}" if number >= 1e11 else repr(number)


def _are_alike(written: Sequence[str | None], found: Sequence[str | None]) -> bool:
    first, second = (" ".join(text or "" for text in texts).casefold() for texts in (written, found))
    no_letter = "[^a-z]" if second.count("?") > first.count("?") else r"[\W\d_]"
    first, second = (re.sub(no_letter, "", text)[:150] for text in (first, second))
    return len(written) == len(found) and SequenceMatcher(None, first, second).ratio() > 0.8
