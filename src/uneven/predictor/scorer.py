"""What a model needs of its scorer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from uneven.data.types import Bools, Floats, Item

CHARACTERS_PER_TOKEN = 32  # generous, and spares the tokenizer all of a huge text


Purpose = Literal["training", "predicting"]
_purpose = ContextVar[Purpose | None]("purpose", default=None)


@contextmanager
def working_for(purpose: Purpose) -> Iterator[None]:
    """The outermost block counts, so what is predicted in the course of training is for training."""
    earlier = _purpose.set(_purpose.get() or purpose)
    try:
        yield
    finally:
        _purpose.reset(earlier)


def is_predicting() -> bool:
    return _purpose.get() == "predicting"


class Scorer(Protocol):
    """Turns items into logits."""

    @property
    def folder_kind(self) -> str:
        """What a folder that holds it is called, and may replace."""

    @property
    def items_at_once(self) -> int:
        """How many items it is best given in one call."""

    def logits(self, items: Sequence[Item], classes: int) -> Floats:
        """A row per item and a column per class."""

    def are_cut(self, items: Sequence[Item]) -> Bools:
        """Which of the items are too long to be read whole."""

    def save(self, folder: Path) -> dict[str, Any]:
        """Write its files into a model's folder. Returns its `kind`, with what else is needed to load it."""


def are_too_many_characters(items: Sequence[Item], max_length: int) -> Bools:
    """Such items are cut before they are tokenised, however few tokens they have."""
    return np.array([max(map(len, item.texts)) > max_length * CHARACTERS_PER_TOKEN for item in items], dtype=bool)


def as_input(item: Item, max_length: int) -> str | tuple[str, str]:
    """A text or pair, as the `tokenizers` library takes it."""
    limit = max_length * CHARACTERS_PER_TOKEN
    return item.text[:limit] if item.pair is None else (item.text[:limit], item.pair[:limit])
