"""Surveys with a row per person and a column per item, such as those of Google Forms and Qualtrics."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.columns import FEW_VALUES, are_prose, count_words, is_prose, pieces_of, sharing_values, values_of
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.named_columns import columns_named_for
from uneven.io.layouts.readings import ambiguous, flags
from uneven.io.layouts.survey_headers import Items, items_by_question
from uneven.io.options import ReadOptions
from uneven.support.console import log
from uneven.support.errors import listing

_SURVEY_TOOL = re.compile(
    r"timestamp|zeitstempel|horodateur|marca_temporal|carimbo_de_data_hora|startdate|start_date|recordeddate|"
    r"recorded_date|responseid|response_id|respondent_id|completion_time"
)
_BOOKKEEPING = re.compile(
    rf"{_SURVEY_TOOL.pattern}|id|status|progress|finished|score|responseset|.*(date|time)|ip_?address|duration.*|"
    r"recipient.*|external.*|location.*|distribution_?channel|user_?language|collector_id|email(_address)?|name"
)
_PERSON = (
    *names.ANNOTATOR,
    *names.PERHAPS_ANNOTATOR,
    "prolific_pid",
    "prolific_id",
    "respondent",
    "email_address",
    "email",
)
_RESPONSE = ("name", "responseid", "response_id", "respondent_id")
_NO_ANSWERS = {"survey preview": "previews", "1": "previews", "survey test": "previews", "spam": "spam", "8": "spam"}


def recognise(table: Table, options: ReadOptions) -> tuple[Table, Layout] | None:
    """The survey as a table with a row per vote, or None if this is no survey."""
    if any(columns_named_for(role, table, options) for role in ("text", "counts", "id", "option")):
        return None
    keys = {column: header_key(column) for column in table.columns}
    is_from_tool = any(map(_SURVEY_TOOL.fullmatch, keys.values()))
    if any(key in names.ALL_TEXT and not (is_from_tool and key == "comment") for key in keys.values()):
        return None
    person = _person_column(table, options, keys)
    answered = [column for column, key in keys.items() if column != person and not _BOOKKEEPING.fullmatch(key)]
    if any(keys[column] in names.KNOWN and keys[column] != "comment" for column in answered):
        return None

    questions = _questions(table, answered, is_from_tool=is_from_tool, has_person=person is not None)
    in_questions = {column for items in questions.values() for column in items}
    others = [column for column in answered if column not in in_questions]
    if not questions or (not is_from_tool and any(is_prose(table, column) for column in others)):
        return None
    items = _chosen_items(table, questions, answered, options)
    if others:
        log.warning("%s: taking %s to be about the person, and no items.", table.name, listing(others, most=6))
    return _a_row_per_vote(table, items, person, others)


def _person_column(table: Table, options: ReadOptions, keys: Mapping[str, str]) -> str | None:
    """Forms that collect no names may fill the column with `anonymous`, and two people may have one name."""
    if named := columns_named_for("annotator", table, options):
        return named[0]
    by_key = {key: column for column, key in keys.items()}
    for key in (*_PERSON, *_RESPONSE):
        if key in by_key:
            cells = table[by_key[key]].drop_nulls()
            fewest = len(cells) if key in _RESPONSE else len(cells) // 2 + 1
            if len(cells) and cells.n_unique() >= fewest:
                return by_key[key]
    return None


def _questions(table: Table, columns: Sequence[str], *, is_from_tool: bool, has_person: bool) -> dict[str, Items]:
    """The questions that are asked of several items, and answered from a list."""
    found = items_by_question(columns)
    if not is_from_tool:  # without a survey tool's marks, `Rating [Ann]` is more likely a rater than an item
        found = {question: items for question, items in found.items() if has_person or are_prose(list(items.values()))}
    found = {question: items for question, items in found.items() if not _are_free_text(table, list(items))}
    if found:
        return found

    if not (is_from_tool or has_person):
        columns = [column for column in columns if count_words(column) >= 3]
    elif table.find("id") and not is_from_tool and not any(count_words(column) >= 3 for column in columns):
        return {}  # it may be the item's
    elif not is_from_tool and all(names.LIKE_A_QUESTION.search(header_key(column)) for column in columns):
        columns = [column for column in columns if re.fullmatch(r"q(uestion)?_?\d+", header_key(column))]
    items = _bare_items(table, columns)
    return {"": {column: column for column in items}} if len(items) > 1 else {}


def _bare_items(table: Table, columns: Sequence[str]) -> list[str]:
    """Columns whose whole name is the item. They have their answers in common, unlike questions about the person."""
    labels = {column: pieces_of(values_of(table, column)) for column in columns}
    labels = {column: found for column, found in labels.items() if len(found) <= FEW_VALUES}
    shared = sharing_values(labels, at_least_half=True)
    about_person = [column for column in shared if re.search(r"(?i)\byour?\b.*\?|\bconsent\b", column)]
    if 2 * len(about_person) >= len(shared):
        return list(shared)
    return [column for column in shared if column not in about_person]


def _are_free_text(table: Table, columns: Sequence[str]) -> bool:
    cells = [cell for column in columns for cell in table.sample(column)]
    are_long = bool(cells) and sum(map(count_words, cells)) >= 4 * len(cells)
    return are_long and len(pieces_of(cells)) > 0.8 * len(cells)


def _chosen_items(table: Table, questions: Mapping[str, Items], columns: Sequence[str], options: ReadOptions) -> Items:
    """`--label` names a question, or some of the columns."""
    if named := columns_named_for("label", table, options):
        item_of = {column: item for items in questions.values() for column, item in items.items()}
        return {column: item_of.get(column, column) for column in named}
    wanted = {header_key(name) for name in options.label}
    chosen = [question for question in questions if header_key(question) in wanted] or list(questions)
    if len(chosen) > 1 and len(chosen) != len(wanted):
        doubt = "the survey asks several questions, and a model learns one."
        raise ambiguous(table, doubt, [flags("label", [question]) for question in chosen])
    return {column: item for question in chosen for column, item in questions[question].items()}


def _a_row_per_vote(
    table: Table, items: Items, person: str | None, about_person: Sequence[str]
) -> tuple[Table, Layout]:
    cells = pl.concat([table[column] for column in items], rechunk=True)
    positions = pl.int_range(len(cells), eager=True)
    positions = positions.filter(cells.is_not_null() | (positions % len(table) == 0))  # an item may have no votes
    rows = positions % len(table)

    # Codes such as `Q12` are ids, whose texts another file may have.
    are_codes = all(re.fullmatch(r"[^\W\d]{0,8}[ _-]?\d[\w.-]*", item) for item in items.values())
    item_role = "id" if are_codes else "text"
    row_names = f"{Path(table.name).name}, {table.unit} " + table.numbers.cast(pl.String)
    person_column = person or "annotator"
    columns = {column: table[column].gather(rows) for column in about_person}
    columns[item_role] = pl.Series(list(items.values())).gather(positions // len(table))
    columns[person_column] = table[person or ""].fill_null(row_names).gather(rows)
    columns["answer"] = cells.gather(positions)
    layout = Layout(
        tool="a survey with a row per person",
        text=() if are_codes else ("text",),
        id="id" if are_codes else None,
        label=("answer",),
        annotator=person_column,
        inputs=(),
        skip=_reasons_to_skip(table).gather(rows),
        former_columns=(*table.columns, *items_by_question(table.columns)),
    )
    return Table(table.name, pl.DataFrame(columns), table.numbers.gather(rows), table.unit), layout


def _reasons_to_skip(table: Table) -> pl.Series:
    """Qualtrics exports its previews and what it takes for spam beside the real responses."""
    is_qualtrics = table.find("ResponseId") is not None
    status = table["Status" if is_qualtrics else ""].str.strip_chars().str.to_lowercase()
    return status.replace_strict(_NO_ANSWERS, default=None, return_dtype=pl.String)
