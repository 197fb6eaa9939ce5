"""Finding the columns that look like votes by their cells. These are offered, and never assumed."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from uneven.data.types import SUM_TOLERANCE, Floats
from uneven.io import names
from uneven.io.doubts import Proposal
from uneven.io.guessing.items import records_proposals
from uneven.io.guessing.profile import FEW, Column, Draft, called, names_of, numbered_families, sharing_labels

_ROWS_TO_JUDGE = 1000


def several_votes(draft: Draft) -> list[Proposal]:
    """Ways in which a row may hold several votes on its item, likeliest first."""
    free, proposals = draft.free(), list[Proposal]()
    for column in _likeliest_first([each for each in (*free, *draft.nested) if _holds_votes(each)]):
        holder = column.name.rpartition(".")[0]
        people = [each.name for each in draft.nested if each.name.rpartition(".")[0] == holder and _names_people(each)]
        proposals += records_proposals(draft) if column.cells[0].startswith("[[") else []
        proposals.append({"label": [column.name]} | ({"annotator": people[0]} if people and column.is_nested else {}))
    if not draft.reading.annotator:
        proposals += [{"counts": names_of(group)} for group in _count_groups(free) or _named_like_counts(free)]
        proposals += [{"label": names_of(group)} for group in _rater_groups(free) if not _are_questions(group)]
    return proposals


def several_questions(draft: Draft) -> list[Proposal]:
    """Series such as `food_1`, `food_2` and `tone_1`, `tone_2`; or the columns of one person's row."""
    columns = [each for each in draft.free()[: 3 * FEW] if each.may_be_peoples and not names.DERIVED.search(each.key)]
    series = [next(iter(family.values())).name for family in numbered_families(columns)]
    stems = [re.sub(rf"(?i)[\W_]*(?:{names.PERSON.pattern}|\d+)[\W_]*", " ", name).strip() for name in series]
    if person := draft.reading.annotator:  # answers differ between the people who saw an item, if any item had several
        key = draft.reading.item_key
        named = [each for each in columns if names.LIKE_A_QUESTION.search(each.key)]
        columns = [each for each in columns if draft.varies_within(each.name, *key)] or named
    if len(stems) < 2 or "" in stems:
        stems = list(names_of(columns)) if len(columns) > 1 and (person or _are_questions(columns)) else []
        stems = stems if person else _questions_of_grid(columns) or stems
    asked = [each.name for each in called(draft.free(), names.QUESTION) if 1 < len(each.values) <= FEW]
    proposals: list[Proposal] = [
        *({"question_column": name} for name in asked[:1]),
        *[{"question": stems}] * bool(stems),
    ]
    return [] if draft.options.question else proposals


def _questions_of_grid(columns: Sequence[Column]) -> list[str]:
    """Where each first word goes with each last one, as in `eve_fun`, one of the two names the question."""
    pairs = [each.key.split("_", 1) for each in columns if "_" in each.key]
    sides = [list(dict.fromkeys(side)) for side in zip(*pairs, strict=True)]
    if not sides or min(map(len, sides)) < 2 or len(sides[0]) * len(sides[1]) != len(pairs):
        return []
    return next((side for side in sides if any(map(names.LIKE_A_QUESTION.search, side))), [])


def single_votes(draft: Draft) -> list[Proposal]:
    """Ways in which a row may hold one vote, and the less likely ways in which it may hold several."""
    free, person = draft.free(), draft.reading.annotator
    columns = [each for each in (*free[: 3 * FEW], *draft.nested) if each.may_be_peoples and not _names_people(each)]
    if person:  # votes differ between the people who saw an item, and between one person's items
        keys = (draft.reading.item_key, [person])
        columns.sort(key=lambda each: -sum(draft.varies_within(each.name, *key) for key in keys))
    singles: list[Proposal] = [{"label": [each.name]} for each in _likeliest_first(columns)[:5]]
    boxes: list[Proposal] = [{"label": names_of(own), "task": "tick"} for own in [box_columns(free)] if own]
    numbers = names_of(each for each in columns if each.is_numeric and each in free and each.marks is None)
    counts: list[Proposal] = [{"counts": numbers}] if 1 < len(numbers) <= FEW and not person else []
    if len(box_columns(free)) > 2:
        return [*boxes, *singles]
    raters: list[Proposal] = [{"label": names_of(own)} for own in _rater_groups(free)[:1] if not person]
    return [*singles[:2], *boxes, *counts, *singles[2:], *raters, *records_proposals(draft)]


def box_columns(columns: Sequence[Column]) -> list[Column]:
    """The boxes of one question are marked alike, unlike a flag beside them. One that nobody ticked may be blank."""
    marks = [each.marks if each.may_hold_votes else None for each in columns]
    for commonest, count in Counter(each for each in marks if each is not None).most_common(1):
        start, stop = marks.index(commonest), len(marks) - marks[::-1].index(commonest)
        boxes = zip(columns[start:stop], marks[start:stop], strict=True)
        return [each for each, own in boxes if count > 1 and (own == commonest or not each.cells)]
    return []


def adds_up(columns: Sequence[Column]) -> bool:
    """Whether each labelled item has as many votes, or probabilities that sum to 1."""
    sums = _numbers(columns).sum(axis=1) if len(columns) > 1 else np.zeros(0)
    sums = sums[sums != 0]
    return len(sums) > 0 and bool((len(sums) > 1 and np.ptp(sums) == 0) or np.allclose(sums, 1, atol=SUM_TOLERANCE))


def _numbers(columns: Sequence[Column]) -> Floats:
    cells = columns[0].table.frame.head(_ROWS_TO_JUDGE).select(names_of(columns))
    numbers = pl.all().str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    values: Floats = np.nan_to_num(cells.select(numbers).to_numpy(), posinf=0, neginf=0)
    return values


def _named_like_counts(free: Sequence[Column]) -> list[list[Column]]:
    by_affix = defaultdict(list)
    for column in (each for each in free if each.is_numeric and names.COUNT.fullmatch(each.name)):
        name = names.counted_class(column.name)
        if not names.NOT_A_CLASS.fullmatch(name.lower()):
            by_affix[column.name.replace(name, "", 1)].append(column)
    families = [family for affix, family in by_affix.items() if "count" not in affix or adds_up(family)]
    known = [[each for each in own if names.counted_class(each.name) in names.COMMON_CLASSES] for own in families]
    return [group for group in (*families, *known) if len(group) > 1]


def _count_groups(free: Sequence[Column]) -> list[list[Column]]:
    """Columns of numbers that sum to another column, or to much the same in each row. Least squares finds them."""
    numeric = [each for each in free if each.is_numeric and len(each.values) > 1 and not names.MACHINE.search(each.key)]
    if not 1 < len(numeric) <= 2 * FEW:
        return []
    values, groups = _numbers(numeric), []
    values = values[values.any(axis=1)]
    for total in [*range(len(numeric)), None] if len(values) > len(numeric) + 2 else []:
        others = np.array([position for position in range(len(numeric)) if position != total])
        target = np.ones(len(values)) if total is None else values[:, total]
        weights = np.linalg.lstsq(values[:, others], target, rcond=None)[0]
        chosen = others[weights > 0.6 * weights.max()]
        counts = values[:, chosen]
        # What one class gains the others lose, whereas raters rise and fall together.
        compete = len(values) >= 10 and counts.sum(axis=1).var() < counts.var(axis=0).sum() / 5
        fits = compete if total is None else np.array_equal(counts.sum(axis=1), target)
        if fits and len(chosen) > 1 and 0 <= counts.min() < 1 and (total is None or counts.max() > 1):
            groups.append([numeric[position] for position in chosen])
    return groups


def _likeliest_first(columns: Sequence[Column]) -> list[Column]:
    def rank(column: Column) -> tuple[bool, bool]:
        is_unlikely = bool(names.DERIVED.search(column.key)) or not 1 < len(column.labels) <= FEW
        return is_unlikely, not names.LIKE_VOTES.search(column.key)

    return sorted(columns, key=rank)


def _holds_votes(column: Column) -> bool:
    """Lists in which a label recurs, as it does where people agree. Or maps and objects with a name like `scores`."""
    if _names_people(column) or names.MACHINE.search(column.key) or not column.cells:
        return False
    if column.is_nested and all(cell[0] == "{" and "{" not in cell[1:] for cell in column.cells):
        return bool(names.LIKE_VOTES.search(column.key))
    lists = [re.split(r"\s*[;|,]\s*", cell.strip("[]")) for cell in column.cells[:100]]
    has_few_labels = column.may_hold_votes and (len(column.labels) <= FEW or column.is_nested)
    return has_few_labels and 10 * sum(len(set(labels)) < len(labels) for labels in lists) > len(lists)


def _names_people(column: Column) -> bool:
    last_key = column.name.rpartition(".")[2].lower()
    return column.is_nested and bool(names.LIKE_A_PERSON.search(last_key)) and not names.LIKE_VOTES.search(last_key)


def _rater_groups(free: Sequence[Column]) -> list[list[Column]]:
    """Series of names first, such as `ann_tone` and `bo_tone`, and then all columns with the same labels."""
    columns = [each for each in free if each.may_be_peoples and not (names.DERIVED.search(each.key) or each.is_nested)]
    columns = [each for each in columns if not names.COUNT.fullmatch(each.name)]
    by_word = defaultdict(list)
    for column in (each for each in columns if "_" in each.key):
        by_word["", column.key.partition("_")[2]].append(column)
        by_word[column.key.rpartition("_")[0], ""].append(column)
    series = [list(family.values()) for family in numbered_families(columns)] or list(by_word.values())
    if len(set(map(len, series))) > 3:  # names such as workers' ids fall into series by chance
        series = []
    groups = [group for group in map(sharing_labels, (*series[:FEW], columns)) if len(group) > 1]
    return [own for group in groups for own in (_without_majority(group), group)]


def _are_questions(group: Sequence[Column]) -> bool:
    """By the words in which their names differ."""
    shared = set.intersection(*(set(each.key.split("_")) for each in group))
    own_words = ["_".join(word for word in each.key.split("_") if word not in shared) for each in group]
    are_phrased = any(re.search(r"(?i)^(is|has|contains)[ _]|\?$", each.name) for each in group)
    return are_phrased or any(map(names.LIKE_A_QUESTION.search, own_words))


def _without_majority(group: list[Column]) -> list[Column]:
    """Without a last or first column that always holds the majority of the others."""
    rows = group[0].table.frame.head(_ROWS_TO_JUDGE).select(names_of(group)).rows() if 3 < len(group) <= FEW else []
    for position in (-1, 0):
        if rows and all(row.count(row[position]) == max(map(row.count, row)) for row in rows):
            return [each for each in group if each is not group[position]]
    return group
