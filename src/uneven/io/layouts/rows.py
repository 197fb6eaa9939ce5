"""A table and its layout as two plain frames: what each row's item is, and the votes that the row gives it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from uneven.data.classes import class_key
from uneven.data.items import find_mention
from uneven.data.tables import ITEMS, USER_PREFIX
from uneven.data.types import SUM_TOLERANCE
from uneven.errors import UnevenError, quoted
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.cells import Hints, amount, parse_column, structure_of
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.vote_columns import counted_class
from uneven.io.options import ReadOptions

# A row per label. The labels of one vote share their row, column and place.
VOTES = pl.Schema(
    {
        "row": pl.UInt32(),
        "column": pl.UInt16(),  # which of the row's vote columns
        "place": pl.UInt32(),  # which of the votes in the cell
        "is_set": pl.Boolean(),
        "label": pl.String(),
        "annotator": pl.String(),
        "weight": pl.Float64(),
        "soft": pl.Boolean(),
    }
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([., ]\d{3})+")


def item_rows(table: Table, layout: Layout) -> pl.DataFrame:
    """Text and id are null where the row has none."""
    columns = {name: table[column] for name, column in zip(("text", "pair"), layout.text, strict=False)}
    if "pair" in columns:
        columns["pair"] = columns["pair"].fill_null("")
    if later := layout.text[2:]:
        columns["more_texts"] = pl.select(pl.concat_list(table[name].fill_null("") for name in later)).to_series()
    for role in ("id", "group", "gold", "majority", "old_label"):
        for column in layout.columns(role):
            columns[role] = _identifiers(table, column)
    if layout.option:
        columns["options"] = _options(table, layout.option)
    if layout.mention and layout.text:
        columns["mention_start"], columns["mention_stop"] = _mentions(table, layout, layout.mention)
    kept = [column for column in table.columns if column == layout.group or column not in layout.used]
    absent = {name: pl.repeat(None, len(table), dtype=dtype, eager=True) for name, dtype in ITEMS.items()}
    return pl.DataFrame(absent | columns | {USER_PREFIX + column: table[column] for column in kept})


def vote_rows(table: Table, layout: Layout, options: ReadOptions, classes: Sequence[str]) -> pl.DataFrame:
    hints = Hints(classes, options.vote_separator, holds_sets=layout.takes_sets)
    parts = []
    for column in layout.label:
        own = replace(hints, holds_annotators=layout.annotator == column, one_label_each=len(layout.label) > 1)
        votes = _votes_in_cells(table, column, own)
        if layout.annotator not in (None, column):
            votes = _with_annotators(table, votes, layout.annotator or "", layout.takes_sets)
        elif len(layout.label) > 1 and not names.SLOT.fullmatch(header_key(column)):
            votes = votes.with_columns(pl.col("annotator").fill_null(pl.lit(column)))
        parts.append(votes)
    if len(layout.counts) == 1 or layout.is_fixed:
        parts += [_votes_in_cells(table, column, replace(hints, holds_counts=True)) for column in layout.counts]
    elif layout.counts:
        parts.append(_votes_in_count_columns(table, layout.counts, classes))
    numbered = (part.with_columns(column=pl.lit(number, pl.UInt16)) for number, part in enumerate(parts))
    votes = pl.concat([pl.DataFrame(schema=VOTES), *(part.select(VOTES.names()) for part in numbered)])
    votes = votes.sort("row", maintain_order=True)
    if layout.vote_columns is None:
        return votes
    listed = layout.vote_columns.with_columns(column=pl.lit(0, pl.UInt16))
    return votes.join(listed, on=["row", "column", "place"], how="left", maintain_order="left")


def shape_name(layout: Layout, votes: pl.DataFrame) -> str:
    if not layout.has_votes:
        return "unlabelled items"
    if votes["soft"].any():
        return "probabilities"
    if layout.counts or (votes["weight"] != 1).any():
        return "counts per class"
    if len(layout.label) > 1:
        return "a column per rater"
    if votes["row"].n_unique() < len(votes):
        return "a list of labels in a cell" if layout.takes_sets else "a list of votes in a cell"
    return "a row per vote" if layout.annotator else "one label per row"


def _identifiers(table: Table, column: str) -> pl.Series:
    cells = table[column].str.strip_chars().replace("", None)
    return cells.str.replace(r"^(-?\d+)\.0$", "$1") if column in table.typed else cells


def _options(table: Table, columns: Sequence[str]) -> pl.Series:
    if len(columns) == 1:
        rows = table.mapped(columns[0], lambda cell: structure_of(cell) if isinstance(cell, str) else cell)
    else:
        rows = [list(cells) for cells in zip(*(table[column] for column in columns), strict=True)]
    for position, row in enumerate(rows):
        while isinstance(row, list) and row and row[-1] is None:
            row.pop()
        if not isinstance(row, list) or len(row) < 2 or None in row:
            raise UnevenError(
                f"{table.place(position)}: expected two or more options without gaps, but found {quoted(row)}. "
                "Give --option once per column, or once for a column of lists."
            )
    return pl.Series([[str(option) for option in row] for row in rows], dtype=ITEMS["options"])


def _mentions(table: Table, layout: Layout, column: str) -> tuple[pl.Series, pl.Series]:
    starts = table[layout.mention_start or ""].cast(pl.Int64, strict=False)
    spans = []
    for position, (text, mention, start) in enumerate(zip(table[layout.text[0]], table[column], starts, strict=True)):
        text, mention = text or "", mention or ""
        is_placed = start is not None and start >= 0 and text.startswith(mention, start)
        span = (start, start + len(mention)) if is_placed else find_mention(text, mention.strip())
        if span is None:
            raise UnevenError(
                f"{table.place(position)}: the mention {quoted(mention)} is not in its text, {quoted(text)}. "
                "Spell it as the text does."
            )
        spans.append(span)
    return pl.Series([span[0] for span in spans]), pl.Series([span[1] for span in spans])


def _votes_in_cells(table: Table, column: str, hints: Hints) -> pl.DataFrame:
    """Each distinct cell is parsed once. `place` is a vote's position in its cell, and `places` their number."""
    parsed = parse_column(table, column, hints)
    votes = [vote for cell in parsed.values() for vote in cell]
    sizes = pl.Series([len(cell) for cell in parsed.values()], dtype=pl.UInt32)
    details = pl.DataFrame(
        {
            "label": pl.Series([list(vote.labels) for vote in votes], dtype=pl.List(pl.String)),
            "is_set": pl.Series([vote.is_set for vote in votes], dtype=pl.Boolean),
            "annotator": pl.Series([vote.annotator for vote in votes], dtype=pl.String),
            "weight": pl.Series([vote.weight for vote in votes], dtype=pl.Float64),
        }
    )
    cells = pl.DataFrame({"cell": pl.Series(list(parsed), dtype=pl.String), "places": sizes})
    found = (
        pl.DataFrame({"cell": table[column]})
        .with_row_index("row")
        .join(cells.with_columns(first=sizes.cum_sum() - sizes).filter(sizes > 0), on="cell", maintain_order="left")
        .select("row", "places", "first", place=pl.int_ranges("places", dtype=pl.UInt32))
        .explode("place")
    )
    found = found.hstack(details[found["first"] + found["place"]]).explode("label")
    has_weights = hints.holds_counts or bool((found["weight"] == 0).any())
    return _with_softness(table, found, has_weights and bool(names.SAYS_PROBABILITIES.search(header_key(column))))


def _votes_in_count_columns(table: Table, columns: Sequence[str], classes: Sequence[str]) -> pl.DataFrame:
    declared = {class_key(name) for name in classes}
    strip = all(counted_class(column) != column and class_key(column) not in declared for column in columns)
    has_bare_counts = any(table[column].str.contains(r"^\s*([2-9]|\d\d+)\s*$").any() for column in columns)
    parts = []
    for position, column in enumerate(columns):
        weights = {}
        for cell in table[column].drop_nulls().unique(maintain_order=True):
            try:
                if has_bare_counts and _THOUSANDS.fullmatch(cell.strip()):
                    raise UnevenError(f"{quoted(cell)} may have a thousands separator. Write counts without one.")
                weights[cell] = amount(cell)
            except UnevenError as error:
                place = table.place((table[column] == cell).arg_true()[0])
                raise UnevenError(f"{place}, column {quoted(column)}: {error}") from error
        weight = table[column].replace_strict(weights, default=0.0, return_dtype=pl.Float64)
        label = pl.lit(counted_class(column) if strip else column).alias("label")
        parts.append(
            pl.DataFrame({"weight": weight})
            .with_row_index("row")
            .with_columns(label, place=pl.lit(position, pl.UInt32))
        )
    votes = pl.concat(parts).with_columns(annotator=pl.lit(None, pl.String), is_set=False)
    return _with_softness(table, votes, False)


def _with_softness(table: Table, votes: pl.DataFrame, says_probabilities: bool) -> pl.DataFrame:
    """Weights that are not all whole are probabilities."""
    soft = bool((votes["weight"] % 1 != 0).any()) or says_probabilities
    if soft:
        sums = votes.group_by("row", maintain_order=True).agg(pl.col("weight").sum())
        for row, total in (
            sums.filter(pl.col("weight") > 0, (pl.col("weight") - 1).abs() > SUM_TOLERANCE).head(1).rows()
        ):
            raise UnevenError(
                f"{table.place(row)}: the numbers sum to {total:g}. Counts must all be whole, "
                "and probabilities must sum to 1."
            )
    return votes.with_columns(soft=soft)


def _with_annotators(table: Table, votes: pl.DataFrame, column: str, sets: bool) -> pl.DataFrame:
    """The column names one person, or as many as the row has votes."""
    people = _identifiers(table, column).gather(votes["row"])
    if (votes["places"] > 1).any() or people.str.starts_with("[").any():
        lists = {cell: _people_in(cell) for cell in people.drop_nulls().unique()}
        named = []
        for row, place, places, cell in zip(votes["row"], votes["place"], votes["places"], people, strict=True):
            row_people = lists.get(cell) or [None]
            if len(row_people) not in (1, places) and not sets:
                raise UnevenError(f"{table.place(row)}: there are {places} votes, but {len(row_people)} annotators.")
            named.append(row_people[place if len(row_people) == places else 0])
        people = pl.Series(named, dtype=pl.String)
    return votes.with_columns(pl.col("annotator").fill_null(people))


def _people_in(cell: str) -> list[str | None]:
    people = structure_of(cell)
    people = re.split(r"\s*[;|,]\s*", people) if isinstance(people, str) else people
    return [None if person is None else str(person) for person in people]
