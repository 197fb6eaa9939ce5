"""Small types shared by everything."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Vectors = NDArray[np.float32]
Label = bool | int | float | str  # a class, in the type that a user gave it

ABSENT = -1e4  # the logit of an option that an item does not have
SUM_TOLERANCE = 0.02  # how far from 1 rounded probabilities may sum


class Item(NamedTuple):
    """One thing to label, as an encoder sees it. `mention` is a range of characters in `text`."""

    text: str
    pair: str | None = None
    options: tuple[str, ...] = ()
    mention: tuple[int, int] | None = None
    more_texts: tuple[str, ...] = ()
    embedding: bytes | None = None  # the user's own vector, as `embeddings.packed` gives it

    @property
    def texts(self) -> tuple[str, ...]:
        if self.pair is None:
            return (self.text,)
        return (self.text, self.pair, *self.more_texts)

    @property
    def mention_text(self) -> str:
        return self.text[slice(*self.mention)] if self.mention else ""

    def __str__(self) -> str:
        """The whole item on one line, for a person to read."""
        first, *others = self.texts
        if self.mention:
            start, stop = self.mention
            first = f"{first[:start]}[{first[start:stop]}]{first[stop:]}"
        options = [f"({number}) {option}" for number, option in enumerate(self.options, 1)]
        return " | ".join([first, *others, *options])


class Level(NamedTuple):
    """The classes `start:stop` of a tag vocabulary, which share a granularity."""

    name: str
    start: int
    stop: int
