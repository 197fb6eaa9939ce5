"""Finding the columns that hold votes, and who cast them."""

import re
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from uneven.console import log
from uneven.data.classes import as_number, class_key, has_signs, is_missing
from uneven.errors import UnevenError, listing, quoted
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.columns import free_columns, is_prose, named
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.readings import ambiguous, flags
from uneven.io.names import counted_class

_MOST_CLASSES_TO_GUESS = 30
_NOT_VOTES = re.compile(r"column_\d+|unnamed_\d+|index|split|lang|language|.*(^|_)(id|ids|time|date|at|comments?)")


def by_name(table: Table, layout: Layout, classes: Collection[str]) -> Layout:
    """The layout with the vote columns whose names leave no doubt, if there are any."""
    if layout.has_votes or layout.is_fixed:
        return layout
    free = free_columns(table, layout, layout.answers)
    if layout.answers is not None and len(free) == 1:
        return replace(layout, label=tuple(free))

    def called(keys: Collection[str]) -> list[str]:
        return [column for column, key in free.items() if key in keys]

    lists = [column for column in called(names.SEVERAL_VOTES) if _holds_several(table, column)]
    if len(lists) > 1:  # votes say more than the counts or shares that were worked out from them
        lists = [column for column in lists if not names.SAYS_COUNTS.search(free[column])] or lists
    if lists and layout.answers is None:
        return _only(table, layout, [("label", (column,)) for column in lists])

    slots = tuple(column for column, key in free.items() if names.SLOT.fullmatch(key))
    people = tuple(
        column
        for column, key in free.items()
        if names.PERSON.fullmatch(key) and key not in names.ANNOTATOR and not _NOT_VOTES.fullmatch(key)
    )
    families = [family for family in (slots, people) if len(family) > 1 and _are_numbered(family, free)]
    families = [family for family in families if _share_values(table, family, loosely=True)]
    single = called((*names.ONE_VOTE, *names.SEVERAL_VOTES)) or called(names.PERHAPS_VOTES)
    readings = [("label", family) for family in families]
    readings += [("label", (column,)) for column in single if not any(column in family for family in families)]
    if len(counts := _count_columns(table, free, classes)) > 1:
        readings.append(("counts", counts))
    if layout.answers is not None and len(free) > 1:
        answers = [column for column in free if not is_prose(table, column) and table[column].count()]
        readings = [("label", (column,)) for column in answers or free]
    return _only(table, layout, readings or [("label", (column,)) for column in called(names.CORPUS_LABEL)[:1]])


def by_content(table: Table, layout: Layout, classes: Collection[str], *, others_have_votes: bool) -> Layout:
    """For columns with unknown names. `classes` holds the keys of those that other files or options gave."""
    free = free_columns(table, layout, layout.answers)
    free = {column: key for column, key in free.items() if not _NOT_VOTES.fullmatch(key)}
    if len(counts := _count_columns(table, free, classes)) > 1:
        return replace(layout, counts=counts)
    values = {column: _values(table, column) for column in free if free[column] not in names.ANNOTATOR}
    few = tuple(
        column
        for column, found in values.items()
        if 0 < len(found) <= _MOST_CLASSES_TO_GUESS and not is_prose(table, column)
    )
    if others_have_votes:
        matching = tuple(column for column in few if values[column] <= set(classes))
        if matching and not all(_is_numeric(values[column]) for column in matching):
            return replace(layout, label=matching)
        if few:
            log.warning("Taking %s as unlabelled. If %s holds votes, name it with --label.", table.name, listing(few))
        return layout
    if len(few) == 1 and layout.text:
        log.warning("Taking %s for the votes of %s. If it has none, add --label none.", quoted(few[0]), table.name)
        return replace(layout, label=few)
    if len(few) > 1 and _share_values(table, few, loosely=False):
        has_gaps = any(table[column].null_count() for column in few)
        if not all(_is_numeric(values[column]) for column in few) or (has_gaps and not layout.text):
            return replace(layout, label=few)
    if not few:
        return layout
    readings = [flags("label", [column]) for column in few[:8]]
    if len(few) > 1:
        readings.append(f"{flags('label', few)}  (a column per rater)")
    if len(numeric := [column for column in few if _is_numeric(values[column])]) > 1:
        readings.append(f"{flags('counts', numeric)}  (votes per class)")
    if not layout.text:
        readings = [f"--text COLUMN --label COLUMN  (from {listing(table.columns)})", *readings[-2:]]
    raise ambiguous(table, "it is unclear which columns hold votes.", [*readings, "--label none  (no votes)"])


def with_people(table: Table, layout: Layout, *, id_was_named: bool) -> Layout:
    """Find the columns for annotators, right answers and stored labels."""
    if layout.is_fixed or not layout.has_votes:
        return layout
    for column in layout.label:
        if header_key(column) not in names.KNOWN and class_key(column) in _values(table, column):
            raise UnevenError(
                f"{table.name} seems to have no header: its first row has the label {quoted(column)}. "
                "Add a row that names the columns, such as 'text,label'."
            )
    if len(layout.label) == 1 and not layout.annotator:
        layout = replace(layout, annotator=named(table, layout, names.ANNOTATOR) or _user_column(table, layout))
    has_corpus_majority = {"annotator_labels", "label_distribution", "label1"} & set(layout.label)
    majority_names = (*names.MAJORITY, "gold_label") if has_corpus_majority else names.MAJORITY
    layout = replace(layout, majority=layout.majority or named(table, layout, majority_names))
    layout = replace(layout, old_label=layout.old_label or named(table, layout, ["old_label"]))
    own_gold = layout.gold_for.get(layout.label[0]) if layout.label else None
    layout = replace(layout, gold=layout.gold or own_gold or named(table, layout, names.GOLD))
    if not (id_was_named or layout.tool):
        _check_id_is_no_row_number(table, layout)
    return layout


def _only(table: Table, layout: Layout, readings: list[tuple[str, tuple[str, ...]]]) -> Layout:
    if len(readings) > 1:
        raise ambiguous(table, "several columns could hold the votes.", [flags(*reading) for reading in readings])
    for role, columns in readings:
        return replace(layout, counts=columns) if role == "counts" else replace(layout, label=columns)
    return layout


def _count_columns(table: Table, free: dict[str, str], classes: Collection[str]) -> tuple[str, ...]:
    known = names.COMMON_CLASSES | set(classes)
    by_class = [column for column in free if class_key(counted_class(column)) in known]
    if len(by_class) < 2:
        by_class = [column for column in free if re.search(r"(^|_)(counts?|votes)(_|$)", free[column])]
        by_class = [column for column in by_class if counted_class(column) != column]
    numeric = (
        [column for column in free if (found := _values(table, column)) and _is_numeric(found)] if by_class else []
    )
    counts = tuple(column for column in by_class if column in numeric)
    # Another numeric column beside bare class names might be one more class.
    others = [column for column in numeric if column not in counts and not _NOT_VOTES.fullmatch(free[column])]
    if len(counts) > 1 and not classes and all(counted_class(column) == column for column in counts):
        others = [column for column in others if free[column] not in (*names.KNOWN, "total", "count", "n")]
        return () if others else counts
    return counts


def _values(table: Table, column: str) -> set[str]:
    cells = set(table.sample(column))
    dash_is_class = has_signs(cells)
    return {class_key(cell) for cell in cells if not is_missing(cell, dash_is_class=dash_is_class)}


def _is_numeric(values: Collection[str]) -> bool:
    return all(as_number(value.replace(",", ".")) is not None for value in values)


def _holds_several(table: Table, column: str) -> bool:
    return any(cell[0] in "[{(" or re.search("[;|,]", cell) for cell in table.sample(column))


def _are_numbered(family: tuple[str, ...], keys: dict[str, str]) -> bool:
    """`label` beside `rating` is two questions; `label` beside `label 2` is two votes."""
    return any(re.search(r"\d$|_[a-z]+$", keys[column]) for column in family)


def _share_values(table: Table, columns: tuple[str, ...], *, loosely: bool) -> bool:
    """Raters choose among the same classes. A few rows show little of that, so names may make up for it."""
    values = [found for column in columns if (found := _values(table, column))]
    if loosely and len(table) < _MOST_CLASSES_TO_GUESS:
        return True
    return (
        all(
            len(found & set().union(*values[:at], *values[at + 1 :])) * 2 >= len(found) + (not loosely)
            for at, found in enumerate(values)
        )
        or len(values) < 2
    )


def _user_column(table: Table, layout: Layout) -> str | None:
    """A `user` who differs between the rows of one item voted on it; otherwise they may have written it."""
    column, item = (named(table, layout, names.PERHAPS_ANNOTATOR), [layout.id] if layout.id else list(layout.text))
    return column if column and item and table.frame.n_unique([*item, column]) > table.frame.n_unique(item) else None


def _check_id_is_no_row_number(table: Table, layout: Layout) -> None:
    if not (layout.id and layout.annotator and layout.text) or table[layout.id].n_unique() < len(table):
        return
    if table.frame.select(pl.struct(layout.text).n_unique()).item() <= len(table) * 2 / 3:
        raise ambiguous(
            table,
            f"texts repeat, but every row has its own {quoted(layout.id)}, which may number votes or items.",
            [
                f"{flags('id', layout.text[-1:])}  (rows with the same text are one item)",
                f"{flags('id', [layout.id])}  (each row is an item)",
            ],
        )
