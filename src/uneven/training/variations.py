"""New texts made from the user's own, for a teacher to label. They need not mean what the originals did."""

from dataclasses import replace

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations

_SHORTEST_PIECE = 0.3  # of a text's words
_DROPPED_WORDS = 0.2


def of_texts(data: Annotations, count: int, rng: np.random.Generator) -> Annotations:
    """Unlabelled items. A single text is cut and joined to a piece of another; in a pair, words drop out."""
    if data.has_mentions:
        return data[:0]
    items = data.items[np.resize(rng.permutation(len(data)), count)]
    if data.texts_per_item == 1:
        others = data.items["text"].gather(rng.integers(len(data), size=count))
        texts = [_spliced(text, other, rng) for text, other in zip(items["text"], others, strict=True)]
        items = items.with_columns(text=pl.Series(texts))
    else:
        items = items.with_columns(pair=pl.Series([_thinned(text, rng) for text in items["pair"]]))
    return replace(data[:0], items=items.with_columns(soft=False))


def _spliced(text: str, other: str, rng: np.random.Generator) -> str:
    """About half of the results are only a piece of the text."""
    pieces = [_piece(text, rng), _piece(other, rng)] if rng.random() < 0.5 else [_piece(text, rng)]
    return " ".join(pieces)


def _piece(text: str, rng: np.random.Generator) -> str:
    words = text.split()
    length = max(1, round(rng.uniform(_SHORTEST_PIECE, 0.8) * len(words)))
    start = rng.integers(max(1, len(words) - length + 1))
    return " ".join(words[start : start + length])


def _thinned(text: str, rng: np.random.Generator) -> str:
    return " ".join(word for word in text.split() if rng.random() > _DROPPED_WORDS) or text
