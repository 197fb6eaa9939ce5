"""Finding the columns that hold votes by their names."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts import boxes
from uneven.io.layouts.columns import FEW_VALUES, free_columns, is_prose, numbered_families, sharing_values, values_of
from uneven.io.layouts.count_columns import count_columns
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.people_columns import annotator_column, has_a_row_per_vote, people_families
from uneven.io.layouts.readings import Reading, ambiguous


def by_name(table: Table, layout: Layout, classes: Collection[str]) -> Layout:
    """The layout with the vote columns whose names leave no doubt, if there are any.

    `classes` holds the keys of those that the options gave.
    """
    if layout.is_fixed:
        return layout
    if layout.has_votes:
        return replace(layout, labels_are_boxes=_named_labels_are_boxes(table, layout))
    free = free_columns(table, layout, layout.answers)
    if layout.answers is not None:
        readings = _questions_of_tool(table, layout, free)
    else:
        readings = _lists_of_votes(table, free) or _named_readings(table, layout, free, classes)
    if len(readings) > 1:
        raise ambiguous(table, "several columns could hold the votes.", map(str, readings))
    return readings[0].applied_to(layout) if readings else layout


def _named_labels_are_boxes(table: Table, layout: Layout) -> bool:
    if len(layout.label) < 2 or not (layout.vote_rules.is_set or has_a_row_per_vote(table, layout)):
        return False
    return boxes.are_boxes(table, layout.label)


def _called(free: Mapping[str, str], keys: Collection[str]) -> list[str]:
    return [column for column, key in free.items() if key in keys]


def _questions_of_tool(table: Table, layout: Layout, free: Mapping[str, str]) -> list[Reading]:
    answers = [column for column in free if table[column].count() and not is_prose(table, column)] or list(free)
    if len(answers) > 1 and layout.vote_rules.is_set and len(found := boxes.box_columns(table, layout, answers)) > 1:
        return [Reading("boxes", found)]
    return [Reading("label", (column,)) for column in answers]


def _lists_of_votes(table: Table, free: Mapping[str, str]) -> list[Reading]:
    lists = [column for column in _called(free, names.SEVERAL_VOTES) if _holds_lists(table, column)]
    # Votes say more than the counts or shares that were worked out from them.
    raw = [column for column in lists if not names.SAYS_COUNTS.search(free[column])]
    return [Reading("label", (column,)) for column in raw or lists]


def _holds_lists(table: Table, column: str) -> bool:
    return any(cell[0] in "[{(" or re.search("[;|,]", cell) for cell in table.sample(column))


def _named_readings(table: Table, layout: Layout, free: Mapping[str, str], classes: Collection[str]) -> list[Reading]:
    families = _paired_with_people(table, layout, free) or _rater_families(table, free)
    in_families = {column for family in families for column in family}
    singles = _called(free, (*names.ONE_VOTE, *names.SEVERAL_VOTES)) or _called(free, names.PERHAPS_VOTES)
    readings = [Reading("label", family) for family in families]
    readings += [Reading("label", (column,)) for column in singles if column not in in_families]

    if layout.vote_rules.is_set:
        box_columns = boxes.box_columns(table, layout, list(free))
        if len(box_columns) > 1 and all(set(reading.columns) <= set(box_columns) for reading in readings):
            return [Reading("boxes", box_columns)]
    if counts := count_columns(table, free, classes):
        # One person's row cannot count several people.
        if not (annotator_column(table, layout) and boxes.are_boxes(table, counts)):
            readings.append(Reading("counts", counts))
        elif not readings:
            return [Reading("boxes", boxes.box_columns(table, layout, list(free)) or counts)]
    return readings or [Reading("label", (column,)) for column in _called(free, names.CORPUS_LABEL)[:1]]


def _paired_with_people(table: Table, layout: Layout, free: Mapping[str, str]) -> list[tuple[str, ...]]:
    """Series such as `Score1`, `Score2` that have a series of people beside them."""
    people = [
        family
        for family in people_families(table, layout)
        if all(names.PERSON_SLOT.fullmatch(header_key(column)) for column in family.values())
    ]
    if not people:
        return []
    paired = [
        tuple(family.values())
        for family in numbered_families(free)
        if family not in people and any(family.keys() == own.keys() for own in people)
    ]
    paired = [family for family in paired if not _is_about_votes(free[family[0]])]
    called_votes = [family for family in paired if names.VOTE_WORD.search(free[family[0]])]
    return called_votes or [family for family in paired if len(values_of(table, family[0])) <= FEW_VALUES]


def _is_about_votes(key: str) -> bool:
    return bool(names.ABOUT_A_VOTE.search(key) or re.search("time|date|comment", key))


def _rater_families(table: Table, free: Mapping[str, str]) -> list[tuple[str, ...]]:
    slots = [column for column, key in free.items() if names.SLOT.fullmatch(key)]
    people = [
        column
        for column, key in free.items()
        if names.PERSON.fullmatch(key) and key not in names.ANNOTATOR and not names.NOT_VOTES.fullmatch(key)
    ]
    if any(names.LIKE_A_QUESTION.search(free[column]) for column in people):
        people = []  # such as `rater_fluency` and `rater_relevance`
    families = [family for family in (slots, people) if len(family) > 1 and _are_numbered(family, free)]
    return [tuple(family) for family in families if _may_be_raters(table, family)]


def _are_numbered(family: Sequence[str], keys: Mapping[str, str]) -> bool:
    """`label` beside `rating` is two questions; `label` beside `label 2` is two votes."""
    return any(re.search(r"\d$|_[a-z]+$", keys[column]) for column in family)


def _may_be_raters(table: Table, columns: Sequence[str]) -> bool:
    """Raters choose among the same classes. A few rows show little of that, so the names must do."""
    if len(table) < FEW_VALUES:
        return True
    values = {column: found for column in columns if (found := values_of(table, column))}
    return len(values) < 2 or len(sharing_values(values, at_least_half=True)) == len(values)
