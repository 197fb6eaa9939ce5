"""Finding the header among the first rows of a CSV file or a sheet. It may stand below a title, or be absent."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from uneven.io import names
from uneven.io.doubts import Doubt
from uneven.io.formats import qualtrics
from uneven.io.formats.table import header_key
from uneven.support.console import log
from uneven.support.errors import listing

Row = Sequence[str]

_MOST_TITLE_ROWS = 20
_LONGEST_NAME = 100
_WORDS_IN_PROSE = 3
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> int:
    """The header's position among rows that are not empty. `wanted` holds the columns that the user named."""
    filled = [_filled_cells(row) for row in rows]
    known = [known_names(row, wanted) for row in rows[:_MOST_TITLE_ROWS]]
    usual = Counter(filled).most_common(1)[0][0]
    # A title fills one cell. So does a header, if it is a known name or there is only one column.
    least = usual if max(filled) == 1 or known[0] else max(usual, 2)
    first_full = next(position for position, count in enumerate(filled) if count >= least)

    for position, count in enumerate(known):
        if count >= 2 or (count == 1 and position <= first_full and filled[position] > usual / 2):
            return position
    mostly_filled = (position for position in range(first_full) if filled[position] > max(1, usual / 2))
    return next(mostly_filled, first_full)


def known_names(row: Row, wanted: Collection[str]) -> int:
    """How many of a row's cells are what columns are usually called, or what the user called one."""
    keys = {header_key(cell) for cell in row if 0 < len(cell) < _LONGEST_NAME}
    wanted_keys = {header_key(name) for name in wanted}
    return sum(key in wanted_keys or _is_usual_name(key) for key in keys)


def is_surely_header(rows: Sequence[Row]) -> bool:
    """Whether the first row has usual names, and nothing in common with the rows below."""
    return known_names(rows[0], ()) >= 2 and not any(_resembles(cell, below) for cell, below in _columns(rows))


def check_is_not_data(rows: Sequence[Row], header_position: int, wanted: Collection[str], source: str) -> None:
    """Stop, or warn if in doubt, where the header looks like any other row: taking it would lose an item."""
    width = _filled_cells(rows[header_position])
    start = next(position for position, row in enumerate(rows) if _filled_cells(row) >= width)
    rows = rows[start:]
    if qualtrics.has_extra_header(rows) or _has_row_names(rows):
        return
    columns = _columns(rows)
    alike = [cell for cell, below in columns if _resembles(cell, below)]
    if not alike or len(alike) < len(columns) / 2:
        return
    if any(_is_name_of(cell, below) for cell, below in columns):
        return

    doubt = f"{source} seems to have no header: its first row, {listing(rows[0], most=3)}, looks like the others."
    has_text = any(_is_prose(cell) for cell in alike)
    has_label = any(not _is_prose(cell) for cell in alike)
    is_named_by_user = not {header_key(name) for name in wanted}.isdisjoint(map(header_key, rows[0]))
    if has_text and has_label and not is_named_by_user:
        remedy = "Give --no-header. If it is the header, name its column of texts with --text."
        raise Doubt(f"{doubt} {remedy}", [{"no_header": True}])
    log.warning("%s It is taken for the header. If it is data, give --no-header.", doubt)


def _has_row_names(rows: Sequence[Row]) -> bool:
    """pandas and R leave the header's first cell empty, above a name for each row."""
    corner, *below = (row[0].strip() for row in rows)
    return not corner and len(below) > 1 and all(below) and len(set(below)) == len(below)


def _columns(rows: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Each filled cell of the first row, with the filled cells below it."""
    first, *others = ([cell.strip() for cell in row] for row in rows)
    others = [row for row in others if row != first]  # files that were joined repeat their header
    return [
        (cell, [row[position] for row in others if position < len(row) and row[position]])
        for position, cell in enumerate(first)
        if cell
    ]


def _resembles(cell: str, below: Sequence[str]) -> bool:
    if cell in below:
        return True
    if _is_prose(cell):
        return _is_mostly_prose(below)
    shape = _shape(cell)
    return "#" in shape and any(_shape(other) == shape for other in below)


def _is_name_of(cell: str, below: Sequence[str]) -> bool:
    if _resembles(cell, below):
        return False
    if _is_usual_name(header_key(cell)):
        return True
    if _NUMBER.fullmatch(cell):  # pandas numbers the columns that have no name
        return _is_mostly_prose(below)
    return bool(below) and all(_NUMBER.fullmatch(other) for other in below)


def _is_usual_name(key: str) -> bool:
    return key in names.KNOWN or bool(names.PATTERNED.fullmatch(key))


def _is_prose(cell: str) -> bool:
    return len(cell.split(maxsplit=_WORDS_IN_PROSE)) >= _WORDS_IN_PROSE


def _is_mostly_prose(cells: Sequence[str]) -> bool:
    """Answers such as `Neither agree nor disagree` are not: they repeat."""
    prose = {cell for cell in cells if _is_prose(cell)}
    return len(prose) > len(set(cells)) / 2 and len(prose) > len(cells) / 20


def _shape(cell: str) -> str:
    """What numbers, dates or codes of one kind have in common."""
    return re.sub(r"[-+]?\d+(\.\d+)?", "#", cell[:_LONGEST_NAME])


def _filled_cells(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)
