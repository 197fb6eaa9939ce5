"""Finding the columns that say who voted, and those with right answers and stored labels."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.columns import (
    free_columns,
    item_columns_of,
    named,
    numbered_families,
    row_keys,
    varies_within,
)
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.readings import ambiguous, flags
from uneven.support.errors import quoted

_CORPUS_VOTES = {"annotator_labels", "label_distribution", "label1"}  # beside these, `gold_label` is their majority


def annotator_column(table: Table, layout: Layout) -> str | None:
    return layout.annotator or named(table, layout, names.ANNOTATOR) or _user_column(table, layout)


def has_a_row_per_vote(table: Table, layout: Layout) -> bool:
    """Whether a column says whose row it is, so that no other column can be a rater."""
    person = annotator_column(table, layout)
    if person is None or person in layout.label:
        return False
    return person == layout.annotator or varies_within(table, person, item_columns_of(layout))


def people_families(table: Table, layout: Layout) -> list[dict[str, str]]:
    """Series such as `TurkId1`, `TurkId2`, whose cells name the row's people and not their votes."""
    keys = free_columns(table, layout)
    about_people = [name for name, key in keys.items() if names.PERSON_WORD.search(key)]
    families = numbered_families(name for name in about_people if not names.VOTE_WORD.search(keys[name]))
    return [family for family in families if _differ_within_rows(table, list(family.values()))]


def with_people(table: Table, layout: Layout, *, id_was_named: bool) -> Layout:
    if layout.is_fixed or not layout.has_votes:
        return layout
    if len(layout.label) == 1 or layout.labels_are_boxes or (layout.label and has_a_row_per_vote(table, layout)):
        layout = replace(layout, annotator=annotator_column(table, layout))
    elif layout.label and not layout.annotator:
        layout = replace(layout, annotator_slots=_annotator_slots(table, layout))
    if not (id_was_named or layout.tool):
        _check_id_is_no_row_number(table, layout)
    return _with_stored_labels(table, layout)


def _with_stored_labels(table: Table, layout: Layout) -> Layout:
    majority_names = names.MAJORITY
    if _CORPUS_VOTES.intersection(layout.label):
        majority_names += ("gold_label",)
    layout = replace(layout, majority=layout.majority or named(table, layout, majority_names))
    layout = replace(layout, old_label=layout.old_label or named(table, layout, ["old_label"]))
    if layout.gold:
        return layout
    if layout.label and layout.label[0] in layout.gold_for:
        return replace(layout, gold=layout.gold_for[layout.label[0]])
    gold = named(table, layout, names.GOLD)
    if gold and layout.annotator and varies_within(table, gold, item_columns_of(layout)):
        return layout  # an item has one right answer
    return replace(layout, gold=gold)


def _annotator_slots(table: Table, layout: Layout) -> tuple[str, ...]:
    """For `Score1` and `Score2`, the columns `TurkId1` and `TurkId2`."""
    number_of = {column: number for family in numbered_families(layout.label) for number, column in family.items()}
    numbers = [number_of.get(column, "") for column in layout.label]
    if len(set(numbers)) < len(numbers):
        return ()
    matching = [family for family in people_families(table, layout) if family.keys() >= set(numbers)]
    # Such columns as `worker1_age` may differ within rows too.
    matching.sort(key=lambda family: (not _is_only_a_name(family[numbers[0]]), -table[family[numbers[0]]].n_unique()))
    if matching and _is_only_a_name(matching[0][numbers[0]]):
        return tuple(matching[0][number] for number in numbers)
    return ()


def _is_only_a_name(column: str) -> bool:
    return bool(names.PERSON_SLOT.fullmatch(header_key(column)))


def _differ_within_rows(table: Table, columns: Sequence[str]) -> bool:
    """Nobody is in a row twice, whereas votes often agree."""
    first_rows = table.frame.select(columns).head(200)
    cells = first_rows.select(cells=pl.concat_list(pl.all()).list.drop_nulls())["cells"]
    cells = cells.filter(cells.list.len() > 1)
    return len(cells) > 0 and (cells.list.n_unique() < cells.list.len()).sum() <= len(cells) / 10


def _user_column(table: Table, layout: Layout) -> str | None:
    """A `user` who differs between the rows of one item voted on it; otherwise they may have written it."""
    column = named(table, layout, names.PERHAPS_ANNOTATOR)
    return column if column and varies_within(table, column, item_columns_of(layout)) else None


def _check_id_is_no_row_number(table: Table, layout: Layout) -> None:
    if not (layout.id and layout.annotator and layout.text) or table[layout.id].n_unique() < len(table):
        return
    if row_keys(table, layout.text).n_unique() > len(table) * 2 / 3:
        return
    raise ambiguous(
        table,
        f"texts repeat, but every row has its own {quoted(layout.id)}, which may number votes or items.",
        [
            f"{flags('id', layout.text[-1:])}  (rows with the same text are one item)",
            f"{flags('id', [layout.id])}  (each row is an item)",
        ],
    )
