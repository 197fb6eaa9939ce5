"""Tables whose rows are not all about items: a row per person, rows for other questions, a row of totals."""

import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from uneven.io.formats.table import Table, header_key
from uneven.io.source import Source, reason_where

ITEM, ANSWER, RESPONDENT = "item", "answer", "respondent"  # the columns of a table that had a row per person
OTHER_QUESTION = "for another question"

_SUMMARY = re.compile(r"(grand_|sub)?totals?|sum|average|avg|mean")
_MOST_SUMMARY_ROWS, _FEWEST_ROWS_TO_SUM = 3, 5
# Qualtrics' status is a label, or a sum of these codes and those of real responses.
_NO_RESPONSES = {"previews": ("preview", 1), "test responses": ("test", 2), "spam": ("spam", 8)}


def reshaped(source: Source, question: str | None = None) -> Source:
    """With only rows that are items, or answers to the question: by default, the one that the reading has."""
    reading = source.reading
    if reading.item_columns:
        return _with_row_per_vote(source.without_rows(_reasons_to_skip(source.table)))
    if reading.question_column:
        cells = source.table[reading.question_column]
        wanted = header_key(
            question or next((each.question for each in reading.answers), None) or reading.question or ""
        )
        spellings = [name for name in cells.drop_nulls().unique() if header_key(name) == wanted]
        return source.without_rows(reason_where(~cells.is_in(spellings).fill_null(False), OTHER_QUESTION))
    return source


def with_own_columns(source: Source) -> Source:
    """Without the columns of other questions, and with the question's name taken out of those of its own."""
    reading = source.reading
    return replace(source, table=source.table.without(*reading.other_questions).renamed(reading.question_columns))


def without_totals(source: Source) -> Source:
    table, rows = source.table, len(source.table)
    while rows > max(2, len(table) - _MOST_SUMMARY_ROWS) and not source.stored and _sums_up(source, rows - 1):
        rows -= 1
    return source.without_rows(reason_where(pl.int_range(len(table), eager=True) >= rows, "rows of totals"))


def _sums_up(source: Source, row: int) -> bool:
    """Whether the row's answers are the sums of those above, or it is called a total and has numbers that none has."""
    table, sums, new = source.table, [], []
    for column in source.reading.answer_columns[:20]:
        if table[column][row] is None:
            continue
        if _numbers(table[column].slice(row, 1))[0] is None:
            return False
        numbers = _numbers(table[column])
        value, above = numbers[row], numbers[:row].drop_nulls()
        new.append(value not in above)
        sums.append(abs(value - above.sum()) < 0.01)
    is_called_so = any(_SUMMARY.fullmatch(header_key((cell or "")[:20])) for cell in table.frame.row(row))
    if is_called_so:
        return any(new) or (any(sums) and all(sums))
    return (
        any(new) and all(sums) and row >= _FEWEST_ROWS_TO_SUM and (len(sums) > 1 or value > 2 * above.to_numpy().max())
    )


def _numbers(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _reasons_to_skip(table: Table) -> pl.Series:
    status = table["Status" if table.find("ResponseId") or table.find("StartDate") else ""].str.to_lowercase()
    reasons = (
        reason_where(status.str.contains(word) | (_numbers(status).cast(pl.Int64, strict=False) & code > 0), reason)
        for reason, (word, code) in _NO_RESPONSES.items()
    )
    return pl.select(pl.coalesce(reasons)).to_series()


def _with_row_per_vote(source: Source) -> Source:
    table, items, person = source.table, source.reading.item_columns, source.reading.annotator or RESPONDENT
    cells = pl.concat([table[column] for column in items], rechunk=True)
    positions = pl.int_range(len(cells), eager=True)
    positions = positions.filter(cells.is_not_null() | (positions % len(table) == 0))  # an item may have no votes
    rows = positions % len(table)
    row_names = f"{Path(table.name).name}, {table.unit} " + table.numbers.cast(pl.String)
    columns = {column: table[column].gather(rows) for column in source.reading.person_columns}
    columns[ITEM] = pl.Series(list(items.values())).gather(positions // len(table))
    columns[person] = table[person].fill_null(row_names).gather(rows)
    columns[ANSWER] = cells.gather(positions)
    unread = tuple(column for column in table.columns if column not in columns and column not in items)
    table = Table(table.name, pl.DataFrame(columns), table.numbers.gather(rows), table.unit)
    return replace(source, table=table, unread=unread)
