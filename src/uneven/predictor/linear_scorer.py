"""A head on vectors that take no network to compute."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import mmh3
import numpy as np
from safetensors.numpy import load_file, save_file

from uneven.data.embeddings import unpacked
from uneven.data.types import Bools, Floats, Ints, Item, Vectors
from uneven.predictor.head import Head
from uneven.support.markers import EXPORTED_HEAD, HEAD, MODEL_FOLDER, ONNX_FOLDER

CHARACTERS, EMBEDDING, NO_ENCODER = "characters", "embedding", "none"

_MOST_CHARACTERS = 100_000
# Stored heads depend on these. So few buckets are each shared by many n-grams, and do not give the texts away.
_BUCKETS, _NGRAM_LENGTHS = 2**13, (2, 3, 4, 5)


def _character_vectors(items: Sequence[Item]) -> Vectors:
    """Hashed n-grams within words. Each of an item's texts has the buckets in another order."""
    buckets_of = cache(_buckets_of)
    vectors = np.zeros((len(items), _BUCKETS), np.float32)
    for vector, item in zip(vectors, items, strict=True):
        for place, text in enumerate(item.texts):
            if words := text[:_MOST_CHARACTERS].lower().split():
                buckets, counts = np.unique(np.concatenate([buckets_of(word) for word in words]), return_counts=True)
                weights = np.log1p(counts)
                vector[(buckets + place) % _BUCKETS] += (weights / np.linalg.norm(weights)).astype(np.float32)
    return vectors


def _buckets_of(word: str) -> Ints:
    """As scikit-learn's `HashingVectorizer` has them with `char_wb`. Importing that would take most of a start."""
    padded = f" {word} "
    ngrams = [padded[at : at + length] for length in _NGRAM_LENGTHS for at in range(len(padded) - length + 1)]
    return np.abs([mmh3.hash(ngram.encode(errors="replace")) for ngram in ngrams]) % _BUCKETS


def _own_vectors(items: Sequence[Item]) -> Vectors:
    return np.stack([unpacked(item.embedding or b"") for item in items])


ENCODERS: dict[str, Callable[[Sequence[Item]], Vectors]] = {
    CHARACTERS: _character_vectors,
    EMBEDDING: _own_vectors,
    NO_ENCODER: lambda items: np.zeros((len(items), 1), np.float32),  # its head can learn only the prior
}


@dataclass(frozen=True, eq=False)
class LinearScorer:
    """`encoder` is one of `ENCODERS`."""

    encoder: str
    head: Head
    is_export: bool = False

    items_at_once = 1024

    @property
    def folder_kind(self) -> str:
        return ONNX_FOLDER if self.is_export else MODEL_FOLDER

    def fixed_vectors(self, items: Sequence[Item]) -> Vectors:
        return ENCODERS[self.encoder](items)

    def linear_head(self) -> Head:
        return self.head

    def with_head(self, head: Head) -> LinearScorer:
        return replace(self, head=head)

    def logits(self, items: Sequence[Item], classes: int) -> Floats:
        return self.head.logits(self.fixed_vectors(items))

    def are_cut(self, items: Sequence[Item]) -> Bools:
        reads_texts = self.encoder == CHARACTERS
        return np.array([reads_texts and max(map(len, item.texts)) > _MOST_CHARACTERS for item in items], dtype=bool)

    def save(self, folder: Path) -> dict[str, Any]:
        arrays = {name: np.ascontiguousarray(array) for name, array in self.head._asdict().items()}
        save_file(arrays, folder / (EXPORTED_HEAD if self.is_export else HEAD))
        return {"kind": "linear", "encoder": self.encoder, "is_export": self.is_export}

    @classmethod
    def load(cls, folder: Path, description: dict[str, Any]) -> LinearScorer:
        is_export = description["is_export"]
        return cls(
            description["encoder"], Head(**load_file(folder / (EXPORTED_HEAD if is_export else HEAD))), is_export
        )
