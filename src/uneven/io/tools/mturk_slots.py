"""A HIT with several items side by side: `Input.text1` goes with `Answer.tone1`, `Input.text2` with `Answer.tone2`."""

import re
from collections import defaultdict
from dataclasses import replace

import polars as pl

from uneven.io import names
from uneven.io.doubts import Doubt
from uneven.io.formats.table import Table, header_key
from uneven.io.options import ReadOptions
from uneven.support.console import log
from uneven.support.errors import listing

_NUMBER = re.compile(r"[_ -]?(\d+)[_-]?")

# Columns whose names differ in one number, under the name that they share and then under that number.
_Families = dict[str, dict[int, str]]


def with_a_row_per_item(table: Table, options: ReadOptions) -> Table | None:
    """The table with the numbers gone from the columns' names, or None if each row is one item already."""
    answers = _families(table, "Answer.")
    if not answers:
        return None
    slots = max((sorted(family) for family in answers.values()), key=len)
    inputs = _inputs_for(slots, _families(table, "Input."))
    answers = {name: family for name, family in answers.items() if sorted(family) == slots}
    families = inputs | answers
    numbered = {column for family in families.values() for column in family.values()}
    # Who names a column that stacking would remove means that column.
    named = {table.find(name) for name in options.named_columns()}
    if not inputs or named & numbered or any(table.find(name) for name in options.label):
        return None
    if not options.label:
        _check_is_no_pair(table, inputs, answers)

    log.info("Each row of %s holds %d items, in %s.", table.name, len(slots), listing(families))
    # An answer without a number, such as a comment, is about the whole HIT.
    about_hit = [column for column in table.columns if column.startswith("Answer.") and column not in numbered]
    if about_hit:
        log.warning("Not reading %s, which has no item's number.", listing(about_hit))
    return _stacked(table.without(*about_hit), families, slots, list(inputs))


def _stacked(table: Table, families: _Families, slots: list[int], inputs: list[str]) -> Table:
    shared = table.without(*families, *(column for family in families.values() for column in family.values()))
    parts = [
        shared.frame.with_columns(table[family[slot]].alias(name) for name, family in families.items())
        for slot in slots
    ]
    typed = shared.typed | {name for name, family in families.items() if table.typed >= set(family.values())}
    stacked = replace(table, frame=pl.concat(parts), numbers=pl.concat([table.numbers] * len(slots)), typed=typed)
    is_filled = pl.any_horizontal(pl.col(inputs).is_not_null())  # the last HIT may have slots to spare
    positions = stacked.frame.select(pl.arg_where(is_filled)).to_series()
    return stacked.rows_at(positions[(positions % len(table) * len(slots) + positions // len(table)).arg_sort()])


def _families(table: Table, prefix: str) -> _Families:
    """A name with two numbers, such as `Input.response1_3`, is in two families."""
    found: _Families = defaultdict(dict)
    for column in table.columns:
        for match in _NUMBER.finditer(column) if column.startswith(prefix) else ():
            before, after = column[: match.start()], column[match.end() :]
            joiner = "_" if before[-1:].isalnum() and after[:1].isalnum() else ""
            name = f"{before}{joiner}{after}"
            found[name + "value" if name == prefix else name][int(match[1])] = column
    return {name: family for name, family in found.items() if len(family) > 1}


def _inputs_for(slots: list[int], inputs: _Families) -> _Families:
    """The families with a column for each slot. One side may count from 0 and the other from 1."""
    for shift in (0, 1, -1):
        shifted = [slot + shift for slot in slots]
        matching = {name: family for name, family in inputs.items() if sorted(family) == shifted}
        if matching:
            return {name: {slot: family[slot + shift] for slot in slots} for name, family in matching.items()}
    return {}


def _check_is_no_pair(table: Table, inputs: _Families, answers: _Families) -> None:
    """`Input.sentence1` and `Input.sentence2` may be one pair, and `Answer.q1` and `Answer.q2` two questions on it."""
    pairs = [list(family.values()) for family in inputs.values() if _is_pair(list(family.values()))]
    name, family = next(iter(answers.items()))
    if not pairs or len(family) != 2:
        return
    first, second = (set(table.sample(column)) for column in family.values())
    says_nothing = header_key(name).removeprefix("answer_") in ("q", "question", "q_answer", "answer", "value")
    if says_nothing or (len(table) >= 10 and not first & second):
        as_pairs = [{"text": pairs[0], "label": [column]} for column in family.values()]
        doubt = f"{table.name}: a row could hold two items, or two questions about a pair."
        raise Doubt(doubt, [{"label": [name]}, *as_pairs])


def _is_pair(columns: list[str]) -> bool:
    return tuple(header_key(column).removeprefix("input_") for column in columns) in names.PAIRS
