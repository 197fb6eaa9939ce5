"""Checking the votes that a layout gives before they are accepted, whatever that layout is.

A check asks only about what the user has left open, so each of the options that it offers ends the doubt.
"""

from collections.abc import Sequence
from itertools import permutations

import polars as pl

from uneven.data.classes import class_key
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts import answers
from uneven.io.layouts.columns import (
    FEW_VALUES,
    are_numbers,
    free_columns,
    item_columns_of,
    row_keys,
    values_of,
    varies_within,
)
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.named_columns import columns_named_for
from uneven.io.layouts.parsed_files import ParsedFile
from uneven.io.layouts.questions import question_column
from uneven.io.layouts.readings import ambiguous, flags
from uneven.io.options import ReadOptions
from uneven.support.console import log
from uneven.support.errors import UnevenError, listing, quoted

_MANY = 10  # so many cases of something are no accident
_SEVERAL = 3
_MOST_PAIRED = 8
_AS_SETS = ("--task tick  (the boxes that each person ticked)", "--task tag  (one set of labels for each item)")


def have_several_boxes(files: Sequence[ParsedFile]) -> bool:
    """Whether so many answers have several labels that the form must have allowed it, and they are no slips."""
    unusual = total = 0
    for file in files:
        doubles = len(answers.double_picks(file.votes))
        if file.layout.labels_are_boxes:
            unusual += doubles + int(file.votes["is_empty"].sum())
            total += file.votes["row"].n_unique()
        elif doubles:
            labels = answers.numbered(file.votes.filter(pl.col("label") != ""))
            if labels.select("answer", "label").is_duplicated().any():
                return False  # nobody ticks a box twice
            unusual += doubles
            total += labels["answer"].n_unique()
        else:
            total += file.votes["label"].count()
    return unusual > 0 and (4 * unusual >= total or (unusual >= _MANY and 10 * unusual >= total))


def check(file: ParsedFile, options: ReadOptions) -> None:
    table, layout = file.table, file.layout
    if layout.is_fixed or not layout.has_votes:
        return
    _point_out_totals(file)
    if layout.tool:
        return  # its format has settled the rest
    _check_has_header(file)
    _check_names_its_items(file)
    _check_rows_of_one_item(file, options)
    if layout.annotator and len(layout.label) > 1 and not (layout.labels_are_boxes or layout.task):
        readings = [
            *(flags("label", [column]) for column in layout.label),
            f"{flags('label', layout.label)} {_AS_SETS[0]}",
        ]
        doubt = f"each row is one person's, so {listing(layout.label)} are no raters."
        raise ambiguous(table, doubt, readings)
    if layout.label and not layout.task:
        _check_repeated_answers(file)
        _check_votes_ever_agree(file)
    if not (columns_named_for("label", table, options) or columns_named_for("counts", table, options)):
        _check_other_columns(file)


def _point_out_totals(file: ParsedFile) -> None:
    table = file.table
    first_cell = table[table.columns[0]][-1] or ""
    if first_cell.strip(" :").casefold() in ("total", "totals", "grand total", "sum"):
        log.warning("%s looks like a row of totals, but is read as an item. If it is, delete it.", table.place(-1))


def _check_has_header(file: ParsedFile) -> None:
    if file.layout.labels_are_boxes or len(file.layout.label) > FEW_VALUES or _has_row_names(file.table):
        return
    for column in file.layout.label:
        is_known = header_key(column) in names.KNOWN or names.LIKE_A_QUESTION.search(header_key(column))
        if not is_known and class_key(column) in values_of(file.table, column):
            raise UnevenError(
                f"{file.table.name} seems to have no header: its first row has the label {quoted(column)}. "
                "Add --no-header, or a row that names the columns, such as 'text,label'."
            )


def _has_row_names(table: Table) -> bool:
    """The first column has no name, and a different value in each row."""
    first = table.columns[0]
    return first == "column 1" and table[first].drop_nulls().n_unique() == len(table)


def _check_rows_of_one_item(file: ParsedFile, options: ReadOptions) -> None:
    """Rows with one text are not votes on one thing if they answer different questions or differ in a second text."""
    table, layout = file.table, file.layout
    text_was_named = bool(columns_named_for("text", table, options))
    questions = question_column(table, layout)
    if questions and (layout.annotator or not text_was_named) and _divides_answers(file, questions):
        readings = [flags("label", [name]) for name in table[questions].drop_nulls().unique(maintain_order=True)]
        readings += _readings_of_second_text(layout, questions, may_be_ignored=not layout.annotator)
        raise ambiguous(table, f"the column {quoted(questions)} names several questions for each item.", readings)
    if text_was_named or not layout.text:
        return
    for column, key in free_columns(table, layout).items():
        if key in names.ITEM_PART and _divides_answers(file, column):
            readings = _readings_of_second_text(layout, column, may_be_ignored=True)
            raise ambiguous(table, f"rows with the same text differ in {quoted(column)}.", readings)


def _divides_answers(file: ParsedFile, column: str) -> bool:
    """Whether many rows differ in the column although they have the same item, and the same person if one is named."""
    same = [*item_columns_of(file.layout), *file.layout.columns("annotator")]
    if not same:
        return False
    further_rows = row_keys(file.table, [*same, column]).n_unique() - row_keys(file.table, same).n_unique()
    return 10 * further_rows >= len(file.table)


def _readings_of_second_text(layout: Layout, column: str, *, may_be_ignored: bool) -> list[str]:
    if not layout.text:
        return []
    as_part = flags("text", [*layout.text, column])
    if layout.id:
        as_part += " " + flags("group", [layout.id])
    readings = [f"{as_part}  (it is a part of the item)"]
    if may_be_ignored:
        readings.append(f"{flags('text', layout.text)}  (it makes no difference)")
    return readings


def _check_repeated_answers(file: ParsedFile) -> None:
    """People who answer again mostly say the same. If none does, their rows may be the boxes that they ticked."""
    table, layout = file.table, file.layout
    if not (layout.annotator and item_columns_of(layout) and len(layout.label) == 1):
        return
    is_filled = table[layout.label[0]].is_not_null() & table[layout.annotator].is_not_null()
    answer = [*item_columns_of(layout), layout.annotator]
    people = row_keys(table, answer).filter(is_filled).n_unique()
    repeats = int(is_filled.sum()) - people
    if not repeats or row_keys(table, [*answer, *layout.label]).filter(is_filled).n_unique() < people + repeats:
        return
    if repeats >= _MANY or (repeats >= 2 and 4 * repeats >= people):
        doubt = f"{repeats:,} rows give a person's item a further label, and never the same one again."
        raise ambiguous(table, doubt, [*_AS_SETS, "--task classify  (each person's last answer stands)"])
    log.warning("If the rows of one person in %s are the boxes that they ticked, add --task tick.", table.name)


def _check_votes_ever_agree(file: ParsedFile) -> None:
    """If no two anonymous votes on an item ever agree, they may be one set of labels."""
    votes, item = file.votes, item_columns_of(file.layout)
    if votes["annotator"].count() or not (votes["weight"] == 1).all() or votes["is_set"].any():
        return
    items = row_keys(file.table, item).gather(votes["row"]) if item else votes["row"]
    pairs = pl.DataFrame({"item": items, "label": votes["label"].str.to_lowercase()}).filter(pl.col("label") != "")
    if pairs.hash_rows().n_unique() < len(pairs):
        return
    multi = pairs["item"].filter(pairs["item"].is_duplicated()).n_unique()
    is_called_votes = "votes" in map(header_key, file.layout.label)
    if multi >= _MANY and 10 * multi >= pairs["item"].n_unique() and not is_called_votes:
        doubt = f"{multi:,} items have several labels, but never one twice, as the votes of several people would."
        raise ambiguous(file.table, doubt, [*_AS_SETS, "--task classify  (each label is a vote)"])
    if multi >= 2 and 4 * multi >= pairs["item"].n_unique():
        log.warning("No two votes in %s agree. If they are one person's boxes, add --task tick.", file.table.name)


def _check_other_columns(file: ParsedFile) -> None:
    """Nothing that looks like votes is passed over without a word."""
    table, layout = file.table, file.layout
    free = {
        column: key
        for column, key in free_columns(table, layout).items()
        if not (names.NOT_VOTES.fullmatch(key) or names.ABOUT_A_VOTE.search(key) or key in names.ID)
    }
    few = {column: found for column in free if 0 < len(found := values_of(table, column)) <= FEW_VALUES}
    if not few:
        return
    classes = {class_key(label) for label in file.labels}
    if layout.annotator and len(layout.label) == 1:
        _check_other_answers(file, few, classes)
    elif not are_numbers(classes):
        alike = [column for column, found in few.items() if 2 * len(found & classes) > len(found)]
        alike = [column for column in alike if not names.DERIVED_FROM_VOTES.search(free[column])]
        if alike:
            log.warning(
                "%s: not reading %s, which has the same classes. To read raters, give --label for each.",
                table.name,
                listing(alike),
            )


def _check_other_answers(file: ParsedFile, few: dict[str, set[str]], classes: set[str]) -> None:
    """In a file with a row per vote, another column in which people differ may be the real answer, or a second one."""
    table, layout = file.table, file.layout
    (label,), item = layout.label, item_columns_of(layout)
    differing = [column for column in few if varies_within(table, column, item)]
    others = [column for column in differing if varies_within(table, column, layout.columns("annotator"))]
    if not varies_within(table, label, item):
        multi = row_keys(table, item).filter(row_keys(table, item).is_duplicated()).n_unique() if differing else 0
        rivals = [
            column
            for column in differing
            if few[column] & classes
            or names.VOTE_WORD.search(header_key(column))
            or (column in others and multi >= _SEVERAL)
        ]
        if rivals:
            doubt = f"{quoted(label)} never differs between the people who saw an item, but {listing(rivals)} does."
            raise ambiguous(table, doubt, [flags("label", [column]) for column in (*rivals, label)])
    if header_key(label) in names.NAMED_AFTER_QUESTION:
        rivals = [
            column
            for column in others
            if not are_numbers(few[column]) or names.LIKE_A_QUESTION.search(header_key(column))
        ]
        if rivals:
            doubt = "each person answers several questions, and a model learns one."
            raise ambiguous(table, doubt, [flags("label", [column]) for column in (label, *rivals)])
    if others:
        log.warning(
            "%s: reading %s, and not %s. To read another, name it with --label.",
            table.name,
            quoted(label),
            listing(others),
        )


def _check_names_its_items(file: ParsedFile) -> None:
    """With a row per vote but no text or id, every vote would become an item of its own."""
    table, layout = file.table, file.layout
    if layout.text or layout.id or len(layout.label) != 1 or len(file.votes) > len(table):
        return
    unused = (column for column in table.columns if column not in layout.used)
    recurring = [column for column in unused if 1 < table[column].n_unique() < len(table)]
    if layout.annotator in table.columns:
        readings = [flags("id", [column]) for column in recurring]
    else:
        pairs = [pair for pair in permutations(recurring[:_MOST_PAIRED], 2) if _are_crossed(table, pair)]
        readings = [f"{flags('id', [item])} {flags('annotator', [person])}" for item, person in pairs]
    if readings:
        raise ambiguous(table, "each row is one person's vote, but no column is known to name the item.", readings)


def _are_crossed(table: Table, columns: Sequence[str]) -> bool:
    """As items and people are: the values of each recur, but no two come together twice."""
    recur = all(2 * table[column].n_unique() <= len(table) for column in columns)
    return recur and row_keys(table, columns).n_unique() == len(table)
