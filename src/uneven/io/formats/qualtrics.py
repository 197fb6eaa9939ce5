"""Qualtrics writes up to three header rows: codes such as `Q3_1`, the questions' texts, and import ids."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from uneven.io.formats.table import Table, distinct_names, header_key

Row = Sequence[str | None]

_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:""")
# What Qualtrics records of each response keeps its code.
_OWN_COLUMN = re.compile(
    r"(start|end|recorded)date|status|ipaddress|responseid|recipient\w+|externalreference|location\w+|"
    r"distributionchannel|userlanguage"
)
# A workbook has no row of import ids, but some of these codes with the second row's words for them.
_TWO_ROWS = {
    ("startdate", "start_date"),
    ("responseid", "response_id"),
    ("status", "response_type"),
    ("v1", "responseid"),
}


def has_extra_header(rows: Sequence[Row]) -> bool:
    """`rows` begin with the ordinary header."""
    return _extra_rows(rows) > 0


def with_one_header(chunks: Iterator[Table], wanted: Collection[str]) -> Iterator[Table]:
    """A Qualtrics export with its columns named after the questions. Other tables pass unchanged.

    A column that the user has named by its code keeps it.
    """
    first = next(chunks, None)
    if first is None:
        return chunks
    rows = [first.columns, *first.frame.head(2).rows()]
    extra = _extra_rows(rows)
    if not extra:
        return chain([first], chunks)
    questions = first.columns if _is_import_ids(rows[1]) else rows[1]
    renamed = dict(zip(first.columns, _column_names(first.columns, questions, wanted), strict=True))
    first = replace(first, frame=first.frame[extra:], numbers=first.numbers[extra:])
    return (chunk.renamed(renamed) for chunk in chain([first], chunks))


def _extra_rows(rows: Sequence[Row]) -> int:
    for position, row in enumerate(rows[1:3], 1):
        if _is_import_ids(row):
            return position
    pairs = zip(*rows[:2], strict=False) if len(rows) > 1 else ()
    return int(any((header_key(code or ""), header_key((words or "")[:100])) in _TWO_ROWS for code, words in pairs))


def _is_import_ids(row: Row) -> bool:
    return any(cell and _IMPORT_ID.match(cell) for cell in row)


def _column_names(codes: Sequence[str], questions: Row, wanted: Collection[str]) -> list[str]:
    keeping_codes = {header_key(name) for name in wanted}
    uses = Counter(questions)
    names = []
    for code, question in zip(codes, questions, strict=True):
        if not question or header_key(code) in keeping_codes or _OWN_COLUMN.fullmatch(code.lower()):
            names.append(code)
        elif uses[question] > 1:
            names.append(f"{question} ({code})")
        else:
            names.append(question)
    return distinct_names(names)
