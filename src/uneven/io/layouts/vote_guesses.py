"""Finding the columns that hold votes by their cells, where the names do not tell."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from uneven.data.classes import class_key
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts import boxes
from uneven.io.layouts.columns import (
    FEW_VALUES,
    are_numbers,
    free_columns,
    is_prose,
    pieces_of,
    sharing_values,
    values_of,
)
from uneven.io.layouts.count_columns import are_probabilities, are_whole, count_columns, holds_numbers
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.machine_answers import labels_of
from uneven.io.layouts.people_columns import annotator_column, has_a_row_per_vote
from uneven.io.layouts.questions import are_questions, columns_by_question
from uneven.io.layouts.readings import Reading, ambiguous, flags
from uneven.support.console import log
from uneven.support.errors import UnevenError, listing, quoted

_MOST_OFFERED = 8
_FEWEST_SURE_BOXES = 3  # two columns of 0 and 1 may as well be two questions

Values = Mapping[str, set[str]]


def by_content(table: Table, layout: Layout, classes: Collection[str], *, others_have_votes: bool) -> Layout:
    """`classes` holds the keys of those that other files or options gave."""
    free = _possible_columns(table, layout)
    if counts := count_columns(table, free, classes):
        return replace(layout, counts=counts)
    values = {column: found for column in free if (found := values_of(table, column))}
    values = {column: found for column, found in values.items() if not is_prose(table, column)}
    few = {column: found for column, found in values.items() if len(pieces_of(found)) <= FEW_VALUES}
    if layout.machines and layout.machine_answers is not None:
        # Beside a machine that the user named, people's votes have its labels. The rest may be further machines.
        answered = {class_key(label) for label in labels_of(layout.machine_answers)}
        few = {column: found for column, found in few.items() if pieces_of(found) & answered}
        if others_have_votes or all(names.MACHINE.search(free[column]) for column in few):
            _point_out_unread(table, list(few))
            return layout
        few = {column: found for column, found in few.items() if not names.MACHINE.search(free[column])}
    if not few:
        _point_out_unread(table, [column for column in values if 2 * len(values[column]) <= len(table.sample(column))])
        return layout

    is_row_per_vote = has_a_row_per_vote(table, layout)
    reading = _sure_boxes(table, layout, few) if annotator_column(table, layout) else None
    if reading is None and others_have_votes:
        reading = _matching_other_files(table, few, classes, is_row_per_vote=is_row_per_vote)
        if reading is None:
            _point_out_unread(table, list(few))
            return layout
    if reading is None and not any(names.MACHINE.search(free[column]) for column in few):
        reading = _evident_reading(table, layout, few, is_row_per_vote=is_row_per_vote)
    if reading is None:
        raise _unclear(table, layout, few, list(values), is_row_per_vote=is_row_per_vote)
    return reading.applied_to(layout)


def _possible_columns(table: Table, layout: Layout) -> dict[str, str]:
    free = free_columns(table, layout, layout.answers)
    if layout.has_no_header:
        # Beside a column whose values recur, one whose values never do holds ids.
        recurring = {column: key for column, key in free.items() if table[column].n_unique() < len(table)}
        return recurring or free
    person = annotator_column(table, layout)
    return {
        column: key
        for column, key in free.items()
        if not (names.NOT_VOTES.fullmatch(key) or key in names.ANNOTATOR or column == person)
    }


def _point_out_unread(table: Table, columns: Sequence[str]) -> None:
    if columns:
        log.warning(
            "Taking %s as unlabelled. If %s holds votes, name it with --label; a machine with --machine.",
            table.name,
            listing(columns),
        )


def _sure_boxes(table: Table, layout: Layout, few: Values) -> Reading | None:
    columns = boxes.box_columns(table, layout, list(few))
    if len(columns) >= _FEWEST_SURE_BOXES and boxes.are_plainly_boxes(table, columns):
        return Reading("boxes", columns)
    return None


def _matching_other_files(
    table: Table, few: Values, classes: Collection[str], *, is_row_per_vote: bool
) -> Reading | None:
    matching = tuple(
        column
        for column, found in few.items()
        if found <= set(classes) and not names.MACHINE.search(header_key(column))
    )
    if all(are_numbers(few[column]) for column in matching):
        return None
    if len(matching) > 1 and (is_row_per_vote or are_questions(matching)):
        readings = [flags("label", [column]) for column in matching]
        raise ambiguous(table, f"{listing(matching)} could each be the question that the other files ask.", readings)
    return Reading("label", matching)


def _evident_reading(table: Table, layout: Layout, few: Values, *, is_row_per_vote: bool) -> Reading | None:
    columns = tuple(few)
    if len(columns) == 1:
        if not layout.text:
            return None
        log.warning("Taking %s for the votes of %s. If it has none, add --label none.", quoted(columns[0]), table.name)
        return Reading("label", columns)
    if is_row_per_vote or sharing_values(few) != columns or are_questions(columns):
        return None
    has_gaps = any(table[column].null_count() for column in columns)
    is_bare_matrix = has_gaps and not layout.text
    if all(holds_numbers(table, column) for column in columns) and not is_bare_matrix:
        return None  # they may be counts
    log.warning(
        "Taking %s for raters in %s. If they are different questions, choose one with --label.",
        listing(columns, most=4),
        table.name,
    )
    return Reading("label", columns)


def _unclear(table: Table, layout: Layout, few: Values, others: Sequence[str], *, is_row_per_vote: bool) -> UnevenError:
    """The error offers only readings that these columns allow."""
    by_question = [] if is_row_per_vote else columns_by_question(list(few))
    readings = [Reading("label", columns, "one question, with a column per rater") for columns in by_question]
    if not readings:
        readings = [Reading("label", (column,)) for column in few][:_MOST_OFFERED]
        if not is_row_per_vote and len(raters := sharing_values(few)) > 1:
            readings.append(Reading("label", raters, "a column per rater"))
    if len(box_columns := boxes.box_columns(table, layout, list(few))) > 1:
        readings.append(Reading("boxes", box_columns, "a column per box"))
    if not is_row_per_vote:
        readings += [Reading("counts", columns, "votes per class") for columns in _possible_counts(table, others)]

    lines = [str(reading) for reading in readings]
    if machines := [column for column in few if names.MACHINE.search(header_key(column))]:
        lines.insert(0, f"{flags('machine', machines)}  (machines' answers, which are no votes)")
    if layout.text:
        lines.append("--label none  (no votes)")
    doubt = "it is unclear which columns hold votes."
    if is_row_per_vote and len(few) > 1:
        doubt = f"each person answers several questions ({listing(few)}), and a model learns one."
    elif not layout.text:
        doubt = f"no column seems to hold texts (name any with --text), and {doubt}"
    return ambiguous(table, doubt, lines)


def _possible_counts(table: Table, columns: Sequence[str]) -> list[tuple[str, ...]]:
    """Columns of numbers that begin alike, such as `sampled_yes` and `sampled_no`, or else all of them."""
    numeric = [column for column in columns if holds_numbers(table, column)]
    numeric = [
        column for column in numeric if not names.NOT_COUNTED_CLASS.fullmatch(header_key(names.counted_class(column)))
    ]
    by_first_word = defaultdict(list)
    for column in numeric:
        by_first_word[re.sub("_.*", "", header_key(column))].append(column)
    groups = [group for group in by_first_word.values() if len(group) > 1] or [numeric]
    return [
        tuple(group)
        for group in groups
        if len(group) > 1 and (are_whole(table, group) or are_probabilities(table, group))
    ]
