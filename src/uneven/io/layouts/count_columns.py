"""Finding the columns that count a class each. An odd cell does not rule one out: reading it names that cell."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import polars as pl

from uneven.data.classes import class_key, is_missing
from uneven.data.types import SUM_TOLERANCE
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.columns import are_numbers
from uneven.io.layouts.readings import ambiguous, flags
from uneven.io.names import counted_class
from uneven.support.errors import listing

_SAYS_COUNT = re.compile(r"(^|_)(counts?|votes)(_|$)")
_LONGEST_ODD_CELL = 12  # such as `n/a`, `12 votes` or `#VALUE!`


def count_columns(table: Table, free: Mapping[str, str], classes: Collection[str]) -> tuple[str, ...]:
    """`classes` holds the keys of those that other files or options gave."""
    known = names.COMMON_CLASSES | set(classes)
    by_affix = defaultdict(list)
    for column in free:
        by_affix[_affix(column)].append(column)
    found = []
    for affix, family in by_affix.items():
        sure = [column for column in family if class_key(counted_class(column)) in known]
        if len(sure) < 2 and _SAYS_COUNT.search(header_key(affix)):
            sure = [column for column in family if column in sure or _may_be_a_class(column)]
        # Beside a bare class name, or with no number at all, a column needs more than its name.
        sure = [column for column in sure if holds_numbers(table, column)]
        if len(sure) > 1 and any(are_numbers(table.sample(column)[:1]) for column in sure):
            found.append(_with_further_classes(table, sure, family, has_affix=bool(affix), are_known=bool(classes)))
    # Counts say more than the probabilities that were worked out from them.
    return min(filter(None, found), key=lambda columns: not are_whole(table, columns), default=())


def holds_numbers(table: Table, column: str) -> bool:
    """Whether the column is filled with numbers, but for a few odd cells."""
    cells = [cell for cell in table.sample(column) if not is_missing(cell)]
    odd = {cell for cell in set(cells) if not are_numbers([cell])}
    if not odd:
        return bool(cells)
    if 2 * sum(cell in odd for cell in cells) <= len(cells):
        return True
    # A name such as `n_negative` outweighs a column that is mostly `n/a`.
    return counted_class(column) != column and len(odd) <= 2 and all(len(cell) <= _LONGEST_ODD_CELL for cell in odd)


def are_whole(table: Table, columns: Sequence[str]) -> bool:
    numbers = pl.concat([_numbers(table, column) for column in columns])
    return bool(((numbers >= 0) & (numbers % 1 == 0)).all())


def are_probabilities(table: Table, columns: Sequence[str]) -> bool:
    sums = _row_sums(table, columns)
    return bool(((sums - 1).abs() <= SUM_TOLERANCE).all())


def _affix(column: str) -> str:
    """Such as `n_#` for `n_positive`, and nothing for `positive`."""
    match = names.COUNT.fullmatch(column)
    if not match:
        return ""
    start, stop = match.span(1 if match[1] else 2)
    return f"{header_key(column[:start])}#{header_key(column[stop:])}"


def _may_be_a_class(column: str) -> bool:
    key = header_key(counted_class(column))
    return not (names.NOT_COUNTED_CLASS.fullmatch(key) or names.NOT_VOTES.fullmatch(key) or key in names.KNOWN)


def _with_further_classes(
    table: Table, sure: Sequence[str], family: Sequence[str], *, has_affix: bool, are_known: bool
) -> tuple[str, ...]:
    """Another column of numbers may be one more class, as `n_other` is, or not, as `n_likes` is."""
    others = [column for column in family if column not in sure and _may_be_a_class(column)]
    others = [column for column in others if holds_numbers(table, column) and _numbers(table, column).sum()]
    if not others or (are_known and not has_affix):
        return tuple(sure)
    if not has_affix:
        return ()
    both = tuple(column for column in family if column in sure or column in others)
    if _add_up_evenly(table, both):
        return both
    if _add_up_evenly(table, sure) or not (are_whole(table, both) or are_probabilities(table, both)):
        return tuple(sure)
    readings = [f"{flags('counts', both)}  (they do)", f"{flags('counts', sure)}  (they do not)"]
    raise ambiguous(table, f"it is unclear whether the numbers in {listing(others)} count votes.", readings)


def _add_up_evenly(table: Table, columns: Sequence[str]) -> bool:
    """Whether every labelled item has as many votes, or probabilities that sum to 1."""
    sums = _row_sums(table, columns)
    return len(sums) > 1 and (sums.n_unique() == 1 or are_probabilities(table, columns))


def _row_sums(table: Table, columns: Sequence[str]) -> pl.Series:
    sums = pl.DataFrame([_numbers(table, column) for column in columns]).sum_horizontal()
    return sums.filter(sums != 0)


def _numbers(table: Table, column: str) -> pl.Series:
    cells = table[column].str.strip_chars().str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False).fill_nan(None).fill_null(0)
