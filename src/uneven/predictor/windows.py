"""Reading a long item in windows. Its vector, and so its logits, are the mean of theirs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Gt

from uneven.data.types import Bools, Floats, Item
from uneven.predictor.scorer import CHARACTERS_PER_TOKEN

# The characters that each token of a text covers.
TokenSpans = Callable[[str], list[tuple[int, int]]]


class Split(NamedTuple):
    """The windows of several items in turn, with how many each item has, and whether it goes on beyond them."""

    windows: list[Item]
    counts: list[int]
    go_on: list[bool]

    def means(self, of_windows: Floats) -> Floats:
        return self._sums(of_windows / np.repeat(self.counts, self.counts)[:, None])

    def are_cut(self, of_windows: Bools) -> Bools:
        return self._sums(of_windows.astype(float) + np.repeat(self.go_on, self.counts)) > 0

    def _sums(self, of_windows: Floats) -> Floats:
        return np.add.reduceat(of_windows, np.cumsum([0, *self.counts])[:-1])


@dataclass(frozen=True)
class Windowing:
    """
    Attributes:
        room: The tokens of text in one window.
        most_tokens: Those that are read of each text.
        is_shared: Whether an item's texts share the room, because they are read together.
    """

    room: Annotated[int, Gt(0)]
    most_tokens: Annotated[int, Gt(0)]
    is_shared: bool

    def split(self, item: Item, token_spans: TokenSpans) -> tuple[list[Item], bool]:
        """Each window has the next piece of each text. A text that has no more pieces repeats its last."""
        # A token takes at least a byte. A mention is read with the text around it.
        if item.mention or len("".join(item.texts).encode()) <= self.room:
            return [item], False
        texts, starts = zip(*(self._within_limit(text, token_spans) for text in item.texts), strict=True)
        size = fair_share([len(own) for own in starts], self.room) if self.is_shared else self.room
        pieces = [_pieces(text, own, size) for text, own in zip(texts, starts, strict=True)]
        windows = []
        for number in range(max(map(len, pieces))):
            first, *others = (own[min(number, len(own) - 1)] for own in pieces)
            windows.append(Item(first, others[0] if others else None, more_texts=tuple(others[1:])))
        return windows, texts != item.texts

    def _within_limit(self, text: str, token_spans: TokenSpans) -> tuple[str, list[int]]:
        """What is read of the text, and where each of its tokens starts."""
        text = text[: self.most_tokens * CHARACTERS_PER_TOKEN]
        starts = [start for start, _ in token_spans(text)]
        if len(starts) > self.most_tokens:
            return text[: starts[self.most_tokens]], starts[: self.most_tokens]
        return text, starts


def split_all(items: Sequence[Item], windowing: Windowing | None, token_spans: TokenSpans) -> Split:
    parts = [windowing.split(item, token_spans) if windowing else ([item], False) for item in items]
    windows = [window for own, _ in parts for window in own]
    return Split(windows, [len(own) for own, _ in parts], [goes_on for _, goes_on in parts])


def fair_share(lengths: list[int], room: int) -> int:
    """The most that any text may keep, when the shorter ones leave what they do not need to the others."""
    for done, length in enumerate(sorted(lengths)):
        share = room // (len(lengths) - done)
        if length > share:
            return max(1, share)
        room -= length
    return max(lengths)


def _pieces(text: str, starts: list[int], size: int) -> list[str]:
    """As few as will do, of equal length."""
    if len(starts) <= size:
        return [text]
    count = math.ceil(len(starts) / size)
    cuts = [starts[number * len(starts) // count] for number in range(1, count)]
    return [text[start:stop].strip() for start, stop in pairwise([0, *cuts, len(text)])]
