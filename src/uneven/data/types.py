"""Small types shared by everything."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Task = Literal["classify", "choose", "tag"]
TASKS: tuple[Task, ...] = ("classify", "choose", "tag")


class Item(NamedTuple):
    """One thing to label, as an encoder sees it. `mention` is a range of characters in `text`."""

    text: str
    pair: str | None = None
    options: tuple[str, ...] = ()
    mention: tuple[int, int] | None = None


class Level(NamedTuple):
    """The classes `start:stop` of a tag vocabulary, which share a granularity."""

    name: str
    start: int
    stop: int
