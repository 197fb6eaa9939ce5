"""Whether the cells of a vote column are one label each, or several with a mark between them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from uneven.data.classes import as_number, class_key

DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")

_LIST_MARKS = (";", "|", ",")
_BOX_MARKS = ("\n", "#")  # what annotation tools put between the boxes that one person ticked
_RARE_MARKS = ("+", "/", "&", " and ")
_QUARTERS = re.compile(r"(|25|5|75)0*")
_CELLS_TO_JUDGE = 5000


@dataclass(frozen=True)
class Separator:
    """`example` is set where the mark may as well be a part of one label."""

    mark: str
    example: str | None = None

    @property
    def joins_boxes(self) -> bool:
        return self.mark in _BOX_MARKS


class Expected(Enum):
    """What a column's name and the options lead one to expect of a cell."""

    ONE_LABEL = auto()  # as in a rater's own column
    SEVERAL = auto()
    EITHER = auto()


class _Verdict(Enum):
    SPLIT = auto()
    WHOLE = auto()
    UNSURE = auto()


@dataclass(frozen=True)
class _Pieces:
    """The cells that have a mark, cut at it. `labels` are the keys of all cells as they stand, and of known classes."""

    cells: list[str]
    pieces: list[list[str]]
    labels: Collection[str]

    @property
    def repeat(self) -> bool:
        return any(len(set(pieces)) < len(pieces) for pieces in self.pieces)

    @property
    def all_stand_alone(self) -> bool:
        """Some cell is a list of labels that occur on their own."""
        return any(all(piece in self.labels for piece in pieces) for pieces in self.pieces)

    @property
    def some_stand_alone(self) -> bool:
        return any(piece in self.labels for pieces in self.pieces for piece in pieces)

    @property
    def change_places(self) -> bool:
        """A piece comes first in one cell and later in another, unlike those of "Yes, often" and "No, never"."""
        firsts = {pieces[0] for pieces in self.pieces if pieces}
        return any(piece in firsts for pieces in self.pieces for piece in pieces[1:])

    @property
    def are_numbers(self) -> bool:
        return all(as_number(piece) is not None for pieces in self.pieces for piece in pieces)


def find_separator(texts: Sequence[str], classes: Sequence[str], expected: Expected) -> Separator | None:
    """`texts` are the distinct cells, and `classes` those that are known to be whole labels."""
    known = {class_key(name) for name in classes}
    labels = known | {class_key(text) for text in texts}
    texts = [text for text in texts if class_key(text) not in known and class_key(text) != "n/a"]
    for mark in (*_LIST_MARKS, *_BOX_MARKS, *_RARE_MARKS, " "):
        cells = [text for text in texts if mark in text][:_CELLS_TO_JUDGE]
        pieces = [[class_key(piece) for piece in cell.split(mark) if piece.strip()] for cell in cells]
        if mark not in _LIST_MARKS:  # `C#`, `+1` and `+/-` are no lists
            cells = [cell for cell, own in zip(cells, pieces, strict=True) if len(own) > 1]
            pieces = [own for own in pieces if len(own) > 1]
        if not cells:
            continue
        verdict = _judge(mark, _Pieces(cells, pieces, labels), expected)
        if verdict is not _Verdict.WHOLE:
            return Separator(mark, cells[0] if verdict is _Verdict.UNSURE else None)
    return None


def _judge(mark: str, found: _Pieces, expected: Expected) -> _Verdict:
    if mark in _LIST_MARKS:
        return _judge_list_mark(mark, found, expected)
    if mark in _BOX_MARKS:
        is_list = found.some_stand_alone or found.change_places or (mark == "\n" and expected is Expected.SEVERAL)
        return _Verdict.SPLIT if is_list else _Verdict.WHOLE
    if mark == " " and expected is Expected.SEVERAL and (found.repeat or found.are_numbers):
        return _Verdict.SPLIT
    return _Verdict.UNSURE if found.all_stand_alone else _Verdict.WHOLE


def _judge_list_mark(mark: str, found: _Pieces, expected: Expected) -> _Verdict:
    if mark == "," and expected is not Expected.SEVERAL and all(map(DECIMAL_COMMA.fullmatch, found.cells)):
        are_quarters = all(_QUARTERS.fullmatch(cell.partition(",")[2]) for cell in found.cells)
        return _Verdict.WHOLE if are_quarters or expected is Expected.ONE_LABEL else _Verdict.UNSURE
    if found.repeat or found.all_stand_alone or expected is Expected.SEVERAL:
        return _Verdict.SPLIT
    if expected is Expected.ONE_LABEL and mark != "," and found.some_stand_alone:
        return _Verdict.SPLIT
    if found.change_places:
        return _Verdict.UNSURE
    if expected is Expected.ONE_LABEL or (mark == "," and all(", " in cell for cell in found.cells)):
        return _Verdict.WHOLE
    return _Verdict.UNSURE
