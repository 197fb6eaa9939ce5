"""Which items a model has seen. It keeps hashes of them, so that its folder holds none of the texts."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from uneven.data.annotations import Annotations
from uneven.data.items import twin_key
from uneven.data.types import Bools

Hashes = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class SeenItems:
    """An item counts as seen if its twin was: one that differs only in letter case, spacing or Unicode form."""

    hashes: Hashes = field(default_factory=lambda: np.empty(0, np.uint64))

    def __len__(self) -> int:
        return len(self.hashes)

    def has(self, data: Annotations) -> Bools:
        # Format 1 hashed the texts as they were written.
        return np.isin(_twin_hashes(data), self.hashes) | np.isin(exact_hashes(data), self.hashes)

    def count(self, data: Annotations) -> int:
        return int(self.has(data).sum())

    def with_added(self, data: Annotations) -> SeenItems:
        return SeenItems(np.union1d(self.hashes, _twin_hashes(data)))


def exact_hashes(data: Annotations) -> Hashes:
    parts = (
        (item.text, item.pair or "", *item.more_texts, *item.options, *(item.mention or ())) for item in data.to_items()
    )
    return _hashes("\x1f".join(map(str, of_item)) for of_item in parts)


def _twin_hashes(data: Annotations) -> Hashes:
    return _hashes(data.items.select(twin_key()).to_series())


def _hashes(texts: Iterable[str]) -> Hashes:
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<u8")
