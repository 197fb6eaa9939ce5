"""The work list that `plan` writes: filled in by hand, or carried along inside a tool's export."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, takewhile

import polars as pl

from uneven.data import draws
from uneven.data.items import text_column_name
from uneven.data.question import Question
from uneven.data.reading import Reading
from uneven.io.formats.spreadsheets import unguarded
from uneven.io.formats.table import Table
from uneven.io.options import ReadOptions
from uneven.io.source import Source
from uneven.io.tools.questions import votes_under
from uneven.support.console import log

WANTED = "votes_wanted"
DRAWS = frozenset(draws.COLUMNS.values())  # how `plan` came by each item; they stay with the item
ITEM_ID = "item_id"  # the JSON form's name for `id`, since Label Studio numbers its tasks under that

# Mechanical Turk and Toloka put a prefix before the names of the columns that they were given.
INPUT_PREFIX = re.compile(r"^(Input\.|INPUT:|data\.|metadata\.|meta\.)")


def answer_columns(questions: Sequence[Question]) -> list[str]:
    """Where each question is answered. One that was given no name needs none here."""
    names = [question.name for question in questions]
    return ["votes"] if names == [Question.name] else [f"votes_{name}" for name in names]


def mark_columns(marks: pl.Series) -> list[pl.Series]:
    """The columns that say how these items were drawn."""
    columns = {mark: draws.column_of(mark) for mark in marks.drop_nulls().unique()}
    column_of = marks.cast(pl.String).replace_strict(columns, default=None, return_dtype=pl.String)
    names = column_of.drop_nulls().unique().sort()
    return [pl.select(pl.when(column_of == name).then(marks).alias(name)).to_series() for name in names]


def questions_in(table: Table) -> list[str]:
    """A work list has a column `votes_NAME` for each question that has a name."""
    columns = table.columns if table.has(WANTED) else []
    return [name.removeprefix("votes_") for name in columns if name.startswith("votes_") and name != WANTED]


def flatten(table: Table, options: ReadOptions) -> Source | None:
    if table.columns in (["data"], ["data", "meta"]) and table["data"].str.contains(f'"{WANTED}"').all():
        table = table.without("meta").unnested("data")[0]
    id_column, wanted = table.find(ITEM_ID) or table.find("id"), table.find(WANTED)
    if not (id_column and wanted and table.has("text")):
        return None
    table, reading = table.without(wanted), Reading(id=(id_column,), texts=text_columns_in(table))
    if set(table.columns) - {*DRAWS, *reading.roles()} == {"votes"}:
        reading = reading.but(answers=votes_under("votes"))
    elif not table["votes"].count():  # the votes may be in columns that the user added
        table = table.without("votes")
    return Source(table, reading, from_work_list=True)


def with_items_restored(source: Source) -> Source:
    """If an export began as a work list, give its items the ids and texts that they had there."""
    table, reading = _with_metadata_opened(source.table), source.reading
    wanted = next((column for column in table.columns if INPUT_PREFIX.sub("", column) == WANTED), None)
    if wanted is None:
        return source
    prefix = wanted.removesuffix(WANTED)
    texts, votes = text_columns_in(table, prefix), prefix + "votes"
    if table.has(votes):  # it began as CSV
        table = replace(table, frame=table.frame.with_columns(unguarded(table[column]) for column in texts))
    if votes not in (*reading.answer_columns, *(source.questions or ())):
        if table.sample(votes):
            log.warning(
                "Not reading %r in %s. To count those earlier votes, give the work list too.", votes, table.name
            )
        table = table.without(votes)
    table = table.without(wanted)
    table = table.renamed({prefix + name: name for name in DRAWS if not table.has(name)})

    inputs = source.inputs and tuple(filter(table.has, source.inputs))
    source = replace(source, table=table, inputs=inputs, from_work_list=True)
    if not set(reading.texts) <= set(texts):  # the tool made several items of each row, as Prodigy does per label
        return source
    ids = tuple(filter(table.has, (prefix + ITEM_ID, "data.id", "metadata.id", "meta.id", prefix + "id")))[:1]
    source = source.with_roles(id=ids or reading.id, texts=texts)
    return replace(source, tool_made_ids=ids != (ITEM_ID,))


def text_columns_in(table: Table, prefix: str = "") -> tuple[str, ...]:
    return tuple(takewhile(table.has, (prefix + text_column_name(position) for position in count())))


def _with_metadata_opened(table: Table) -> Table:
    """Prodigy and Argilla keep the columns that they do not show in an object."""
    for column in filter(table.has, ("meta", "metadata")):
        if all(isinstance(cell, dict) and WANTED in cell for cell in table.parsed(column)):
            return table.unnested(column)[0]
    return table
