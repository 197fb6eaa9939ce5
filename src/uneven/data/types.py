"""Small types shared by everything."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

SUM_TOLERANCE = 0.02  # how far from 1 rounded probabilities may sum


class Item(NamedTuple):
    """One thing to label, as an encoder sees it. `mention` is a range of characters in `text`."""

    text: str
    pair: str | None = None
    options: tuple[str, ...] = ()
    mention: tuple[int, int] | None = None

    def __str__(self) -> str:
        """The whole item on one line, for a person to read."""
        text = self.text
        if self.mention:
            start, stop = self.mention
            text = f"{text[:start]}[{text[start:stop]}]{text[stop:]}"
        options = (f"({number}) {option}" for number, option in enumerate(self.options, 1))
        return " | ".join([text, *([] if self.pair is None else [self.pair]), *options])


class Level(NamedTuple):
    """The classes `start:stop` of a tag vocabulary, which share a granularity."""

    name: str
    start: int
    stop: int
