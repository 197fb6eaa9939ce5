"""How the cells of the votes' columns are written: as one label or several, as counts, as boxes."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from uneven.data.classes import as_number, class_key
from uneven.data.types import SUM_TOLERANCE
from uneven.io import names
from uneven.io.doubts import Proposal
from uneven.io.formats.table import header_key
from uneven.io.guessing.profile import Draft
from uneven.io.parsing.answers import double_picks, numbered
from uneven.io.parsing.cells import BOX_SEPARATORS, DECIMAL_COMMA, are_numbers, is_one_answer, structure_of
from uneven.io.parsing.labels import each_cell, labels_in
from uneven.support.errors import quoted

_LIST_MARKS = (";", "|", ",")
_RARE_MARKS = ("+", "/", "&", " and ", " ")
_CELLS_TO_JUDGE = 5000
_MANY = 10  # so many cases of something are no accident


def with_cell_form(draft: Draft) -> Draft:
    (answers,) = draft.reading.answers
    is_one_column, key = len(answers.columns) == 1, header_key(answers.columns[0])
    if answers.kind != "labels" and not is_one_column:
        return draft
    kind, separator = answers.kind, draft.options.vote_separator
    values = each_cell(draft.table.head(_CELLS_TO_JUDGE // 10), answers.columns, structure_of).values()
    says_counts = kind == "counts" or (is_one_column and names.SAYS_COUNTS.search(key.replace("country", "")))
    maps = [each for each in values if isinstance(each, dict) and (says_counts or not is_one_answer(each))]
    lists = [own for own in (*(list(each.values()) for each in maps), *values) if isinstance(own, list) and own]
    keys = {class_key(name) for each in maps for name in each}

    if keys and not says_counts and all(names.PERSON.fullmatch(header_key(name)) for name in keys):
        draft = draft.but(annotator=answers.columns[0])
    elif lists and all(map(are_numbers, lists)) and draft.reading.annotator not in answers.columns:
        classes = {*names.COMMON_CLASSES, *map(class_key, draft.reading.classes)}
        if says_counts or any(map(_are_shares, lists)) or keys & classes:
            kind = "probabilities" if re.search("prob|soft", key) else "counts"
        elif keys:
            proposals: list[Proposal] = [{"counts": answers.columns}, {"annotator": answers.columns[0]}]
            raise draft.doubt(f"the keys in {quoted(maps[0])} could be classes or annotators.", proposals)
    if separator is None:
        separator = _separator(
            draft, draft.task.takes_sets or kind != "labels" or (is_one_column and key in names.SEVERAL_VOTES)
        )
    return draft.but(answers=(answers.but(kind=kind, separator=separator and separator.replace(r"\n", "\n")),))


def have_several_boxes(drafts: Sequence[Draft]) -> bool:
    """Whether so many answers have several labels that the form must have allowed it, and they are no slips."""
    unusual = total = 0
    for draft in drafts:
        labels = labels_in(draft.table.head(_CELLS_TO_JUDGE), draft.reading)
        doubles = len(double_picks(labels))
        chosen = numbered(labels.filter(pl.col("label") != ""))
        if doubles and chosen.select("answer", "label").is_duplicated().any():
            return False  # nobody ticks a box twice
        empty = int(labels["is_empty"].sum()) if any(each.kind == "boxes" for each in draft.reading.answers) else 0
        unusual += doubles + empty
        total += chosen["answer"].n_unique() + empty
    return unusual > 0 and (4 * unusual >= total or (unusual >= _MANY and 10 * unusual >= total))


def _are_shares(values: Sequence[Any]) -> bool:
    numbers = [as_number(str(value)) or 0 for value in values]
    return any(0 < number < 1 for number in numbers) and min(numbers) >= 0 and abs(sum(numbers) - 1) < SUM_TOLERANCE


def _separator(draft: Draft, expects_list: bool) -> str | None:
    """A mark divides labels if its pieces are found elsewhere as labels, unlike those of `Yes, often`."""
    columns, listed = draft.reading.answer_columns, (*draft.reading.classes, *draft.reading.missing, "n/a", "#n/a")
    texts = pl.concat(draft.table[name] for name in columns).drop_nulls().unique(maintain_order=True).str.strip_chars()
    texts = texts.filter(~texts.str.contains(r"(?s)^(\[.*\]|\{.*\}|\(.*\))$")).head(10 * _CELLS_TO_JUDGE)
    whole, are_raters = set(map(class_key, listed)), len(columns) > 1
    labels = whole | set(map(class_key, texts))
    for mark in (*_LIST_MARKS, *BOX_SEPARATORS, *_RARE_MARKS):
        cells = [text for text in texts if mark in text and class_key(text) not in whole][:_CELLS_TO_JUDGE]
        lists = [[class_key(piece) for piece in cell.split(mark) if piece.strip()] for cell in cells]
        lists = [own for own in lists if len(own) > 1 or (own and mark in _LIST_MARKS)]  # `C#` is no list
        if not lists:
            continue
        repeat = any(len(set(own)) < len(own) for own in lists)
        all_stand_alone = any(labels.issuperset(own) for own in lists)
        one_stands_alone = any(labels.intersection(own) for own in lists)
        change_places = bool({own[0] for own in lists} & {piece for own in lists for piece in own[1:]})
        if mark in BOX_SEPARATORS:
            is_list, is_label = one_stands_alone or change_places or (mark == "\n" and expects_list), True
        elif mark in _RARE_MARKS:
            is_list = mark == " " and expects_list and (repeat or all(map(are_numbers, lists)))
            is_label = not all_stand_alone
        elif not expects_list and all(map(DECIMAL_COMMA.fullmatch, cells)):
            is_list, is_label = False, are_raters or all(re.search(",(|25|5|75)0*$", cell) for cell in cells)
        else:
            is_list = repeat or all_stand_alone or expects_list or (mark != "," and one_stands_alone and are_raters)
            is_label = not change_places and (are_raters or all(", " in cell for cell in cells))
        if is_list:
            return mark
        if not is_label:
            proposals = [{"vote_separator": mark}, {"vote_separator": mark, "task": "tick"}, {"vote_separator": "none"}]
            raise draft.doubt(f"{quoted(cells[0])} could be one label or several.", proposals)
    return None
