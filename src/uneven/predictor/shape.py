"""The kind of items that a model takes."""

from dataclasses import dataclass
from typing import Annotated, Self

from annotated_types import Ge

from uneven.data.annotations import Annotations
from uneven.data.embeddings import width_of
from uneven.data.types import Item


@dataclass(frozen=True)
class Shape:
    """So many `texts`, or a mention in a sentence, with any other texts beside it; and the length of an `embedding`."""

    texts: Annotated[int, Ge(0)] = 1
    has_mention: bool = False
    embedding: Annotated[int, Ge(0)] = 0

    @classmethod
    def of(cls, data: Annotations) -> Self:
        width = width_of(data.items["embedding"][0]) if len(data) else 0
        if data.has_mentions:
            return cls(has_mention=True, embedding=width)
        return cls(0 if width and (data.items["text"] == "").all() else data.texts_per_item, embedding=width)

    @classmethod
    def of_item(cls, item: Item) -> Self:
        width = width_of(item.embedding)
        if item.mention:
            return cls(has_mention=True, embedding=width)
        return cls(0 if width and not item.text else len(item.texts), embedding=width)

    def __str__(self) -> str:
        names = {0: "", 1: "texts", 2: "text pairs"}
        texts = "mentions" if self.has_mention else names.get(self.texts, f"sets of {self.texts} texts")
        embeddings = f"embeddings of {self.embedding} numbers" if self.embedding else ""
        return " with ".join(filter(None, [texts, embeddings])) or "machines' answers alone"


NO_TEXTS, TEXTS, PAIRS = Shape(0), Shape(1), Shape(2)
