"""The kind of items that a model takes."""

from dataclasses import dataclass
from typing import Annotated, Self

from annotated_types import Ge

from uneven.data.annotations import Annotations
from uneven.data.types import Item


@dataclass(frozen=True)
class Shape:
    """So many `texts`, or a mention in a sentence, with any other texts beside it."""

    texts: Annotated[int, Ge(1)] = 1
    has_mention: bool = False

    @classmethod
    def of(cls, data: Annotations) -> Self:
        return cls(has_mention=True) if data.has_mentions else cls(data.texts_per_item)

    @classmethod
    def of_item(cls, item: Item) -> Self:
        return cls(has_mention=True) if item.mention else cls(len(item.texts))

    def __str__(self) -> str:
        if self.has_mention:
            return "mentions"
        return {1: "texts", 2: "text pairs"}.get(self.texts, f"sets of {self.texts} texts")


TEXTS, PAIRS = Shape(1), Shape(2)
