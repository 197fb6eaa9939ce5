"""The votes in the rows of a table, as one long frame."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from uneven.data.classes import class_key
from uneven.data.types import SUM_TOLERANCE
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts import boxes
from uneven.io.layouts.annotator_cells import annotator_of_each, is_list_of_people
from uneven.io.layouts.cells import amount
from uneven.io.layouts.item_rows import identifiers
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.readings import flags
from uneven.io.layouts.vote_cells import Hints, Vote, parse_cells, place_of_cell
from uneven.io.options import ReadOptions
from uneven.support.errors import UnevenError, quoted

# A row per label, and one for each empty answer.
LABEL_ROWS = pl.Schema(
    {
        "row": pl.UInt32(),
        "column": pl.UInt32(),  # which of the row's vote columns
        "place": pl.UInt32(),  # which of the votes in the cell
        "is_set": pl.Boolean(),  # the labels at this place are all of one person's answer
        "is_empty": pl.Boolean(),  # the person answered, but chose nothing
        "label": pl.String(),
        "annotator": pl.String(),
        "weight": pl.Float64(),
        "soft": pl.Boolean(),
    }
)
_DEFAULTS = {"column": 0, "place": 0, "is_set": False, "is_empty": False, "weight": 1.0, "soft": False}
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([., ]\d{3})+")


def vote_rows(table: Table, layout: Layout, options: ReadOptions, classes: Sequence[str]) -> pl.DataFrame:
    """In the order of the table's rows."""
    rules = layout.vote_rules
    hints = Hints(classes, options.vote_separator, holds_sets=rules.is_set, may_be_empty=rules.may_be_empty)
    missing = {class_key(value) for value in options.missing}
    parts = []
    if layout.labels_are_boxes:
        parts.append(_votes_in_boxes(table, layout, missing))
    elif layout.label:
        parts.append(_votes_in_label_columns(table, layout, hints))
        if rules.may_be_empty and layout.annotator and len(layout.label) == 1 and not layout.tool:
            parts.append(_blank_answers(table, layout.label[0], layout.annotator))
    if len(layout.counts) == 1 or layout.is_fixed:
        for position, column in enumerate(layout.counts, len(layout.label)):
            votes = _votes_in_cells(table, [column], replace(hints, holds_counts=True, holds_sets=False))
            parts.append(votes.with_columns(column=position))
    elif layout.counts:
        parts.append(_votes_in_count_columns(table, layout.counts, classes, missing))

    votes = pl.concat([pl.DataFrame(schema=LABEL_ROWS), *map(_completed, parts)])
    if not votes["row"].is_sorted():
        votes = votes.sort("row", maintain_order=True)
    if layout.vote_columns is None:
        return votes
    stored = layout.vote_columns.with_columns(column=pl.lit(0, LABEL_ROWS["column"]))
    return votes.join(stored, on=["row", "column", "place"], how="left", maintain_order="left")


def layout_name(layout: Layout, votes: pl.DataFrame) -> str:
    """What the manual calls this way to lay out votes."""
    if not layout.has_votes:
        return "unlabelled items"
    if votes["soft"].any():
        return "probabilities"
    if layout.counts or (votes["weight"] != 1).any():
        return "counts per class"
    if layout.labels_are_boxes:
        return "a column per box"
    if len(layout.label) > 1:
        return "a column per rater"
    if votes["row"].n_unique() < len(votes):
        return "a list of labels in a cell" if layout.vote_rules.is_set else "a list of votes in a cell"
    return "a row per vote" if layout.annotator else "one label per row"


def _completed(votes: pl.DataFrame) -> pl.DataFrame:
    absent = {name: pl.lit(_DEFAULTS.get(name), LABEL_ROWS[name]) for name in LABEL_ROWS if name not in votes.columns}
    return votes.with_columns(**absent).select(LABEL_ROWS.names()).cast(LABEL_ROWS)


def _votes_in_label_columns(table: Table, layout: Layout, hints: Hints) -> pl.DataFrame:
    holds_annotators = layout.annotator in layout.label
    votes = _votes_in_cells(table, layout.label, replace(hints, holds_annotators=holds_annotators))
    if layout.annotator_slots:
        people = pl.concat(identifiers(table, column) for column in layout.annotator_slots)
        people = people.gather(votes["column"].cast(pl.Int64) * len(table) + votes["row"])
    elif layout.annotator and not holds_annotators:
        people = annotator_of_each(votes, table, layout.annotator)
        if len(layout.label) > 1:  # the row's columns are together one person's answer
            votes = votes.with_columns(column=0, place=0, is_set=True)
    elif len(layout.label) > 1:
        raters = [None if names.SLOT.fullmatch(header_key(column)) else column for column in layout.label]
        people = pl.Series(raters, dtype=pl.String).gather(votes["column"])
    else:
        return votes
    return votes.with_columns(pl.col("annotator").fill_null(people))


def _votes_in_cells(table: Table, columns: Sequence[str], hints: Hints) -> pl.DataFrame:
    """Each distinct cell is parsed once. `places` is the number of votes in a cell."""
    cells = _filled_cells(table, columns)
    parsed = parse_cells(table, columns, cells["cell"].unique(maintain_order=True), hints)
    distinct_votes = _as_frame([vote for of_cell in parsed.values() for vote in of_cell])
    sizes = pl.Series([len(of_cell) for of_cell in parsed.values()], dtype=pl.UInt32)
    distinct_cells = pl.DataFrame({"cell": pl.Series(list(parsed), dtype=pl.String), "places": sizes})
    distinct_cells = distinct_cells.with_columns(first_vote=sizes.cum_sum() - sizes).filter(sizes > 0)

    places = cells.join(distinct_cells, on="cell", maintain_order="left").drop("cell")
    places = places.with_columns(place=pl.int_ranges("places", dtype=pl.UInt32)).explode("place")
    votes = places.hstack(distinct_votes[places["first_vote"] + places["place"]]).explode("label")
    has_weights = hints.holds_counts or bool((votes["weight"] == 0).any())
    says_probabilities = bool(names.SAYS_PROBABILITIES.search(header_key(columns[0])))
    return _with_softness(table, votes, says_probabilities=has_weights and says_probabilities)


def _filled_cells(table: Table, columns: Sequence[str]) -> pl.DataFrame:
    """The `row`, `column` and `cell` of each, in one frame, so that many raters cost no more than their cells."""
    cells = pl.concat([table[column] for column in columns], rechunk=True)
    positions = cells.is_not_null().arg_true()
    return pl.DataFrame({"row": positions % len(table), "column": positions // len(table), "cell": cells.drop_nulls()})


def _as_frame(votes: Sequence[Vote]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "label": pl.Series([list(vote.labels) or [None] for vote in votes], dtype=pl.List(pl.String)),
            "is_set": pl.Series([vote.is_set for vote in votes], dtype=pl.Boolean),
            "is_empty": pl.Series([not vote.labels for vote in votes], dtype=pl.Boolean),
            "annotator": pl.Series([vote.annotator for vote in votes], dtype=pl.String),
            "weight": pl.Series([vote.weight for vote in votes], dtype=pl.Float64),
        }
    )


def _blank_answers(table: Table, label_column: str, annotator_column: str) -> pl.DataFrame:
    """A row that names a person but no box is that person's empty answer."""
    people = identifiers(table, annotator_column)
    is_blank = table[label_column].fill_null("").str.strip_chars() == ""
    rows = (is_blank & ~is_list_of_people(people)).arg_true()
    return pl.DataFrame({"row": rows, "annotator": people.gather(rows)}).with_columns(is_empty=True)


def _votes_in_boxes(table: Table, layout: Layout, missing: Collection[str]) -> pl.DataFrame:
    people = identifiers(table, layout.annotator or "")
    votes = boxes.ticked_boxes(table, layout.label, missing, people.is_not_null())
    return votes.with_columns(annotator=people.gather(votes["row"]), is_set=True, is_empty=pl.col("label").is_null())


def _votes_in_count_columns(
    table: Table, columns: Sequence[str], classes: Sequence[str], missing: Collection[str]
) -> pl.DataFrame:
    declared = {class_key(name) for name in classes}
    have_affixes = all(names.counted_class(name) != name and class_key(name) not in declared for name in columns)
    labels = pl.Series([names.counted_class(column) if have_affixes else column for column in columns])

    cells = pl.concat([table[column] for column in columns], rechunk=True)
    distinct = cells.drop_nulls().unique(maintain_order=True)
    has_bare_counts = distinct.str.contains(r"^\s*([2-9]|\d\d+)\s*$").any()
    weights = {}
    for cell in distinct:
        try:
            weights[cell] = _count_in(cell, missing, has_bare_counts=has_bare_counts)
        except UnevenError as error:
            raise UnevenError(f"{place_of_cell(table, columns, cell)}: {error}") from error
    positions = pl.int_range(len(cells), dtype=pl.UInt32, eager=True)
    votes = pl.DataFrame({"row": positions % len(table), "place": positions // len(table)})
    votes = votes.with_columns(
        label=labels.gather(votes["place"]), weight=cells.replace_strict(weights, default=0.0, return_dtype=pl.Float64)
    )
    return _with_softness(table, votes, says_probabilities=False)


def _count_in(cell: str, missing: Collection[str], *, has_bare_counts: bool) -> float:
    if class_key(cell) in missing:
        return 0.0
    if has_bare_counts and _THOUSANDS.fullmatch(cell.strip()):
        raise UnevenError(f"{quoted(cell)} may have a thousands separator. Write counts without one.")
    try:
        return amount(cell)
    except UnevenError as error:
        raise UnevenError(f"{error} If it stands for no votes, add {flags('missing', [cell.strip()])}") from error


def _with_softness(table: Table, votes: pl.DataFrame, *, says_probabilities: bool) -> pl.DataFrame:
    """Weights that are not all whole are probabilities."""
    if not (says_probabilities or (votes["weight"] % 1 != 0).any()):
        return votes
    sums = votes.group_by("row", maintain_order=True).agg(pl.col("weight").sum())
    wrong = sums.filter(pl.col("weight") > 0, (pl.col("weight") - 1).abs() > SUM_TOLERANCE)
    if len(wrong):
        row, total = wrong.row(0)
        raise UnevenError(
            f"{table.place(row)}: the numbers sum to {total:g}. Counts must all be whole, "
            "and probabilities must sum to 1."
        )
    return votes.with_columns(soft=True)
