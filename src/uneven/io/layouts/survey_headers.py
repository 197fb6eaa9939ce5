"""Telling the question from the item in the name of a survey's column."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

Items = dict[str, str]  # the columns of one question, each with its item's text

# Google Forms writes `QUESTION [ITEM]` for a grid, and Qualtrics `QUESTION - ITEM`, or `ITEM - QUESTION` for a loop.
_IN_BRACKETS = re.compile(r"(?s)(.*?)\s*\[(.+)\]")
_JOINT = re.compile(r"\s+-\s+|\s*\n\s*|(?<=[?:])\s+")
_NUMBERING = re.compile(r"^(?:Q?\d+[.)])\s+")


class _Parts(NamedTuple):
    question: str
    item: str


def items_by_question(columns: Sequence[str]) -> dict[str, Items]:
    """The questions that the names of two or more columns share."""
    cuts = {column: _cuts(_NUMBERING.sub("", column)) for column in columns}
    firsts = Counter(first for own in cuts.values() for first in {first for first, _ in own})
    lasts = Counter(last for own in cuts.values() for last in {last for _, last in own})

    questions: dict[str, Items] = defaultdict(dict)
    for column, own in cuts.items():
        readings = [(firsts[first], _Parts(first, last)) for first, last in own]
        readings += [(lasts[last], _Parts(last, first)) for first, last in own]
        shared = [(count, parts) for count, parts in readings if count > 1 and parts.item]
        if shared:
            _, parts = max(shared, key=lambda reading: _likeness_to_question(reading[1].question, reading[0]))
            questions[parts.question or "[]"][column] = parts.item
    return {question: items for question, items in questions.items() if len(items) > 1}


def _cuts(name: str) -> list[tuple[str, str]]:
    """Each way to cut the name in two."""
    if match := _IN_BRACKETS.fullmatch(name):
        return [(match[1], match[2].strip())]
    return [(name[: joint.start()], name[joint.end() :]) for joint in _JOINT.finditer(name)]


def _likeness_to_question(part: str, columns: int) -> tuple[bool, int, int]:
    """A question ends in a question mark, or else more columns share it than share an item."""
    return part.endswith("?"), columns, len(part)
