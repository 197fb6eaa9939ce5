"""The answers in a table, as one long frame with a row per label."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

import polars as pl

from uneven.data.classes import class_key, is_missing
from uneven.data.reading import AnswerColumns, Reading
from uneven.data.types import SUM_TOLERANCE
from uneven.io import names
from uneven.io.doubts import Doubt
from uneven.io.formats.table import Table, header_key
from uneven.io.options import NONE
from uneven.io.parsing.cells import CellForm, Vote, amount, structure_of, votes_in
from uneven.io.parsing.classes import is_gap
from uneven.io.parsing.items import identifiers
from uneven.support.errors import UnevenError, quoted

LABELS = pl.Schema(
    {
        "row": pl.UInt32(),
        "column": pl.UInt32(),  # which of the row's vote columns
        "place": pl.UInt32(),  # which of the votes in the cell
        "is_set": pl.Boolean(),  # the labels at this place are all of one person's answer
        "is_empty": pl.Boolean(),  # the answer chose nothing, and `label` is null
        "label": pl.String(),
        "annotator": pl.String(),
        "weight": pl.Float64(),
        "soft": pl.Boolean(),
    }
)
# The ways in which a column says whether a box is ticked. Survey tools also mark a box with its own name.
BOX_MARKS = (
    {"1", "0"},
    {"true", "false"},
    {"yes", "no", "y", "n"},
    {"x", "\N{CHECK MARK}", "\N{HEAVY CHECK MARK}", "checked", "unchecked", "selected", "on", "off"},
)
_UNTICKED = {"0", "false", "no", "n", "unchecked", "off"}
_DEFAULTS = {"column": 0, "place": 0, "is_set": False, "is_empty": False, "weight": 1.0, "soft": False}
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([., ]\d{3})+")
_LIST_OF_PEOPLE = r"""(?s)^\[(["'\d].*|.*[,;].*|null)?\]$|^\(["'\d].*,.*\)$"""  # unlike Reddit's `[deleted]`
_BETWEEN_PEOPLE = r"\s*[;|,]\s*"


def labels_in(table: Table, reading: Reading) -> pl.DataFrame:
    """People's labels as they are spelled, in the order of the rows."""
    parts = [pl.DataFrame(schema=LABELS)]
    for position, answers in enumerate(reading.answers):
        if answers.kind == "boxes":
            labels = _ticked_boxes(table, answers.columns, reading)
        elif answers.kind == "labels":
            labels = _with_annotators(_in_label_columns(table, answers, reading), table, answers, reading)
        else:
            labels = _with_probabilities_marked(_counts(table, answers, reading), table, answers)
        parts.append(completed(labels).with_columns(pl.col("column") + position))
    labels = pl.concat(parts)
    return labels if labels["row"].is_sorted() else labels.sort("row", maintain_order=True)


def completed(labels: pl.DataFrame) -> pl.DataFrame:
    absent = {name: pl.lit(_DEFAULTS.get(name), LABELS[name]) for name in LABELS if name not in labels.columns}
    return labels.with_columns(**absent).select(LABELS.names()).cast(LABELS)


def each_cell(table: Table, columns: Sequence[str], convert: Callable[[str], Any]) -> dict[str, Any]:
    """Each distinct cell is converted once. One that cannot be is named with its place."""
    results = {}
    for cell in pl.concat(table[column] for column in columns).drop_nulls().unique(maintain_order=True):
        try:
            results[cell] = convert(cell)
        except UnevenError as error:
            proposals = error.proposals if isinstance(error, Doubt) else ()
            raise Doubt(f"{table.place_of(cell, columns)}: {error}", proposals) from error
    return results


def labels_in_cells(table: Table, columns: Sequence[str], parse: Callable[[str], list[Vote]]) -> pl.DataFrame:
    """`places` is the number of votes in a label's cell."""
    parsed = each_cell(table, columns, parse)
    votes = [
        (number, place, len(own), vote) for number, own in enumerate(parsed.values()) for place, vote in enumerate(own)
    ]
    schema: dict[str, pl.DataType] = dict.fromkeys(("cell", "place", "places"), pl.UInt32())
    schema |= {name: LABELS[name] for name in ("label", "annotator", "weight", "is_set", "is_empty")}
    rows = [
        (number, place, places, label, vote.annotator, vote.weight, vote.is_set, not vote.labels)
        for number, place, places, vote in votes
        for label in vote.labels or [None]
    ]
    distinct = pl.DataFrame(rows, schema, orient="row")

    cells = pl.concat([table[column] for column in columns], rechunk=True)
    positions = cells.is_not_null().arg_true()
    numbers = cells.drop_nulls().cast(pl.Enum(list(parsed))).to_physical().cast(pl.UInt32)
    filled = pl.DataFrame({"row": positions % len(table), "column": positions // len(table), "cell": numbers})
    if all(len(own) == 1 and len(own[0].labels) < 2 for own in parsed.values()):
        return filled.hstack(distinct.drop("cell")[numbers])  # much quicker than the join
    return filled.join(distinct, on="cell", maintain_order="left_right")


def weights_in_columns(table: Table, by_class: dict[str, str], missing: Collection[str]) -> pl.DataFrame:
    """A label for each row and class, weighted by that class's cell."""
    cells = pl.concat([table[column] for column in by_class.values()], rechunk=True)
    has_bare_counts = cells.str.contains(r"^\s*([2-9]|\d\d+)\s*$").any()

    def weight_in(cell: str) -> float:
        if class_key(cell) in map(class_key, missing):
            return 0.0
        if has_bare_counts and _THOUSANDS.fullmatch(cell.strip()):
            raise UnevenError(f"{quoted(cell)} may have a thousands separator. Write counts without one.")
        try:
            return amount(cell.strip().removesuffix("%"))
        except UnevenError as error:
            raise Doubt(f"{error} Fix it, or give it to --missing.", [{"missing": [cell.strip()]}]) from error

    weights = each_cell(table, list(by_class.values()), weight_in)
    positions = pl.int_range(len(cells), dtype=pl.UInt32, eager=True)
    return pl.DataFrame({"row": positions % len(table), "place": positions // len(table)}).with_columns(
        label=pl.lit(pl.Series(list(by_class))).gather("place"),
        weight=cells.replace_strict(weights, default=0.0, return_dtype=pl.Float64),
    )


def _form_of(answers: AnswerColumns, reading: Reading) -> CellForm:
    separator = None if answers.separator == NONE else answers.separator
    return CellForm(separator, answers.kind != "labels", reading.annotator in answers.columns, reading.classes)


def _in_label_columns(table: Table, answers: AnswerColumns, reading: Reading) -> pl.DataFrame:
    """Among flat lists, an empty one may be an answer that ticks nothing. Among lists of answers, it is none."""
    form = _form_of(answers, reading)
    values = each_cell(table, answers.columns, structure_of)
    entries = [entry for value in values.values() if isinstance(value, list) for entry in value]
    are_flat = bool(entries) and not any(isinstance(entry, list | tuple | dict) for entry in entries)

    def parse(cell: str) -> list[Vote]:
        return [Vote(())] if are_flat and values[cell] == [] else votes_in(values[cell], form)

    return labels_in_cells(table, answers.columns, parse)


def _counts(table: Table, answers: AnswerColumns, reading: Reading) -> pl.DataFrame:
    columns = answers.columns
    if len(columns) == 1:
        form = _form_of(answers, reading)
        return labels_in_cells(table, columns, lambda cell: votes_in(structure_of(cell), form))
    declared = {class_key(name) for name in reading.classes}
    have_affixes = all(names.counted_class(name) != name and class_key(name) not in declared for name in columns)
    by_class = {names.counted_class(column) if have_affixes else column: column for column in columns}
    if len(by_class) < len(columns):
        raise UnevenError(f"{table.name}: two of the columns given to --counts are for one class. Leave one out.")
    return weights_in_columns(table, by_class, reading.missing)


def _with_probabilities_marked(labels: pl.DataFrame, table: Table, answers: AnswerColumns) -> pl.DataFrame:
    """Weights that are not all whole are probabilities."""
    if answers.kind == "counts" and (labels["weight"] % 1 == 0).all():
        return labels
    sums = labels.group_by("row", maintain_order=True).agg(pl.col("weight").sum())
    for row, total in sums.filter(pl.col("weight") > 0, (pl.col("weight") - 1).abs() > SUM_TOLERANCE).head(1).rows():
        raise UnevenError(
            f"{table.place(row)}: the numbers sum to {total:g}. Counts must be whole, and probabilities must sum to 1."
        )
    return labels.with_columns(soft=True)


def _with_annotators(labels: pl.DataFrame, table: Table, answers: AnswerColumns, reading: Reading) -> pl.DataFrame:
    """For the votes whose cell does not name one."""
    if answers.annotators:
        people = pl.concat(identifiers(table, column) for column in answers.annotators)
        people = people.gather(labels["column"].cast(pl.Int64) * len(table) + labels["row"])
    elif reading.annotator and reading.annotator not in answers.columns:
        people = _people_beside(labels, table, reading.annotator)
        if len(answers.columns) > 1:  # the row's columns are together one person's answer
            labels = labels.with_columns(column=0, place=0, is_set=True)
    elif len(answers.columns) > 1:
        raters = [None if names.SLOT.fullmatch(header_key(column)) else column for column in answers.columns]
        people = pl.Series(raters, dtype=pl.String).gather(labels["column"])
    else:
        return labels
    labels = labels.with_columns(pl.col("annotator").fill_null(people))
    if reading.annotator and len(answers.columns) == 1 and not (reading.tool or reading.item_columns):
        # A row that names a person but no label is that person's empty answer.
        people = identifiers(table, reading.annotator)
        blank = ((table[answers.columns[0]].fill_null("").str.strip_chars() == "") & people.is_not_null()).arg_true()
        blank = blank.filter(~people.gather(blank).str.contains(_LIST_OF_PEOPLE))
        empty = pl.DataFrame({"row": blank, "annotator": people.gather(blank)}).with_columns(is_empty=True)
        return pl.concat([completed(labels), completed(empty)])
    return labels


def _people_beside(labels: pl.DataFrame, table: Table, column: str) -> pl.Series:
    """The column names one person, or one for each of the row's votes."""
    cells, has_several = identifiers(table, column).gather(labels["row"]), labels["places"] > 1
    if not (has_several.any() or cells.unique().str.contains(_LIST_OF_PEOPLE).any()):
        return cells
    of_single_votes = set(cells.filter(~has_several).unique())  # such as `Smith, Ann`, who is one person

    def people_in(cell: str) -> list[Any]:
        if re.match(_LIST_OF_PEOPLE, cell):
            return list(structure_of(cell))
        return [cell] if cell in of_single_votes else re.split(_BETWEEN_PEOPLE, cell)

    listed = {cell: people_in(cell) for cell in cells.drop_nulls().unique()}
    people = []
    for (row, place, places, named), cell in zip(
        labels["row", "place", "places", "annotator"].rows(), cells, strict=True
    ):
        own = [named] if named else listed.get(cell) or [None]
        if len(own) not in (1, places):
            raise UnevenError(
                f"{table.place(row)}: there are {places} votes, but {len(own)} annotators. Name one each."
            )
        person = own[place if len(own) > 1 else 0]
        people.append(None if person is None else str(person))
    return pl.Series(people, dtype=pl.String)


def _ticked_boxes(table: Table, columns: Sequence[str], reading: Reading) -> pl.DataFrame:
    """A row of blanks is no answer, unless a blank is all that an unticked box ever has and the row names a person."""
    people = identifiers(table, reading.annotator or "")
    ticks = pl.DataFrame([_ticks(table, column, reading.missing) for column in columns])
    has_tick = ticks.select(pl.any_horizontal(pl.all()).fill_null(False)).to_series()
    is_answer = ticks.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if all(column.all() for column in ticks):
        is_answer |= people.is_not_null()
    parts = [pl.DataFrame({"row": column.arg_true()}).with_columns(label=pl.lit(column.name)) for column in ticks]
    empty = pl.DataFrame({"row": (is_answer & ~has_tick).arg_true()}).with_columns(label=pl.lit(None, pl.String))
    labels = pl.concat([*parts, empty])
    return labels.with_columns(annotator=people.gather(labels["row"]), is_set=True, is_empty=pl.col("label").is_null())


def _ticks(table: Table, column: str, missing: Collection[str]) -> pl.Series:
    def is_ticked(cell: str) -> bool | None:
        key = class_key(cell)
        if is_missing(cell) or is_gap(cell, missing):
            return None
        if key != class_key(column) and not any(key in marks for marks in BOX_MARKS):
            message = f"{quoted(cell)} does not say whether the box is ticked. Write 1 or 0, or give it to --missing."
            raise Doubt(message, [{"missing": [cell.strip()]}])
        return key == class_key(column) or key not in _UNTICKED

    return table[column].replace_strict(each_cell(table, [column], is_ticked), default=None, return_dtype=pl.Boolean)
