"""What the cells of an annotator column say: one person, or a person for each of the row's votes."""

import re

import polars as pl

from uneven.io.formats.table import Table
from uneven.io.layouts.cells import structure_of
from uneven.io.layouts.item_rows import identifiers
from uneven.support.errors import UnevenError

_MARK = r"\s*[;|,]\s*"
# Unlike Reddit's `[deleted]`, which is a name.
_LIST = r"""(?s)^\[(["'\d].*|.*[,;].*|null)?\]$|^\(["'\d].*,.*\)$"""


def is_list_of_people(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_LIST)


def annotator_of_each(votes: pl.DataFrame, table: Table, column: str) -> pl.Series:
    """`votes` have their `row`, their `place` among the `places` of their cell, and any `annotator` that it names."""
    cells = identifiers(table, column).gather(votes["row"])
    has_several_votes = votes["places"] > 1
    if not (has_several_votes.any() or is_list_of_people(cells.unique()).any()):
        return cells
    joined = _joined_names(cells, has_several_votes)
    people_in = {cell: _people_in(cell, is_joined=cell in joined) for cell in cells.drop_nulls().unique()}

    people: list[str | None] = []
    for (row, place, places, named), cell in zip(
        votes["row", "place", "places", "annotator"].iter_rows(), cells, strict=True
    ):
        listed = people_in.get(cell) or [None]
        if named is not None:
            people.append(named)
        elif len(listed) == places:
            people.append(listed[place])
        elif len(listed) == 1:
            people.append(listed[0])
        else:
            raise UnevenError(
                f"{table.place(row)}: there are {places} votes, but {len(listed)} annotators. Name one for each vote."
            )
    return pl.Series(people, dtype=pl.String)


def _joined_names(cells: pl.Series, has_several_votes: pl.Series) -> set[str]:
    """The cells that are several names with marks between them, unlike `Smith, Ann`, who also casts single votes."""
    of_several = cells.filter(has_several_votes).drop_nulls()
    if 2 * of_several.str.contains(_MARK + r"|^\[").sum() <= len(of_several):
        return set()
    return set(of_several.unique()) - set(cells.filter(~has_several_votes).unique())


def _people_in(cell: str, *, is_joined: bool) -> list[str | None]:
    if not (is_joined or re.match(_LIST, cell)):
        return [cell]
    people = structure_of(cell)
    if isinstance(people, str):
        people = re.split(_MARK, people)
    return [None if person is None else str(person) for person in people]
