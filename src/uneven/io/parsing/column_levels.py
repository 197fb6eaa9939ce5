"""Whether a column of the user's own is about the item, the annotator or the vote."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import polars as pl

from uneven.data.tables import user_columns

ColumnLevel = Literal["item", "annotator", "vote"]

_VALUE = pl.col("value")


@dataclass(frozen=True)
class SortedColumns:
    """The rows with only their items' columns, the votes with theirs, and a row per `name` with the annotators'."""

    rows: pl.DataFrame
    votes: pl.DataFrame
    annotators: pl.DataFrame


def sort_columns(rows: pl.DataFrame, votes: pl.DataFrame, about_items: Collection[str]) -> SortedColumns:
    """Move each column of `rows` to its level, except those known to be `about_items`.

    `votes` name their `row`, `item` and `annotator`.
    """
    annotators = votes.select(name=pl.col("annotator").drop_nulls().unique(maintain_order=True))
    for column in user_columns(rows).values():
        if column in about_items:
            continue
        values = rows[column].gather(votes["row"])
        files_with_column = rows["file"].filter(rows[column].is_not_null()).unique()
        is_in_such_file = rows["file"].gather(votes["row"]).is_in(files_with_column.implode())
        by_vote = votes.select("row", "item", "annotator", value=values).filter(is_in_such_file)
        level = _level_of(by_vote)
        if level == "item":
            continue
        if level == "annotator":
            of_people = by_vote.drop_nulls().unique("annotator").select(_VALUE.alias(column), name="annotator")
            annotators = annotators.join(of_people, on="name", how="left", maintain_order="left")
        else:
            votes = votes.with_columns(votes[column].fill_null(values) if column in votes.columns else values)
        # An item without votes has nowhere else to keep its value.
        has_votes = pl.col("item").is_in(votes["item"].unique().implode())
        rows = rows.with_columns(pl.when(~has_votes).then(column))
        if not rows[column].count():
            rows = rows.drop(column)
    return SortedColumns(rows, votes, annotators)


def _level_of(by_vote: pl.DataFrame) -> ColumnLevel:
    items = by_vote["item"].n_unique()
    if not by_vote["annotator"].count():
        # A few texts that occur twice do not make a file of items into a file of votes.
        rows_of_repeated_items = by_vote.unique("row")["item"].is_duplicated()
        is_row_per_vote = 2 * rows_of_repeated_items.sum() > len(rows_of_repeated_items)
        return "vote" if is_row_per_vote and not _follows_item(by_vote) else "item"
    if not _follows_item(by_vote):
        return "annotator" if _follows_annotator(by_vote) else "vote"
    if by_vote.select("item", "annotator").n_unique() > items:
        return "item"
    # With one person per item any column follows the item, so only people who come back can tell.
    people_come_back = 2 * by_vote["annotator"].n_unique() <= items
    if people_come_back and by_vote["value"].n_unique() > 1 and _follows_annotator(by_vote):
        return "annotator"
    return "item"


def _follows_item(by_vote: pl.DataFrame) -> bool:
    """An item's later rows repeat the value in its first one, or leave it out as under a merged cell."""
    is_same = _VALUE.is_null() | _VALUE.eq_missing(_VALUE.first().over("item"))
    return bool(by_vote.select(is_same.all()).item())


def _follows_annotator(by_vote: pl.DataFrame) -> bool:
    """Each person has one value. If it is filled in only here and there, it is rather a remark on a vote."""
    filled = by_vote.drop_nulls("value")
    if filled["annotator"].has_nulls():
        return False
    of_those_people = by_vote.filter(pl.col("annotator").is_in(filled["annotator"].unique().implode()))
    is_steady = filled.select("annotator", "value").n_unique() == filled["annotator"].n_unique()
    return is_steady and 2 * len(filled) > len(of_those_people)
