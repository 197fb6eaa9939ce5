"""Which items a model has seen. It keeps hashes of them, so that its folder holds none of the texts."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from uneven.data.annotations import Annotations
from uneven.data.types import Bools, Floats, Item, Vectors

Hashes = NDArray[np.uint64]

_SPACES, _BETWEEN_PARTS = re.compile(r"[^\S\x1c-\x1f]+"), re.compile(" ?\x1f ?")


def _no_hashes() -> Hashes:
    return np.empty(0, np.uint64)


@dataclass(frozen=True, eq=False)
class SeenItems:
    """An item counts as seen if a duplicate was: one that differs only in letter case, spacing or Unicode form.

    Attributes:
        verbatim: Hashes of items just as they were written. Only a migration gives a model any.
    """

    hashes: Hashes = field(default_factory=_no_hashes)
    verbatim: Hashes = field(default_factory=_no_hashes)

    def __len__(self) -> int:
        return len(self.hashes)

    def has(self, data: Annotations) -> Bools:
        return self.has_items(data.to_items()) if len(self) else np.zeros(len(data), dtype=bool)

    def has_items(self, items: Sequence[Item]) -> Bools:
        is_seen = _are_among(item_hashes(items), self.hashes)
        return is_seen | _are_among(exact_hashes(items), self.verbatim) if len(self.verbatim) else is_seen

    def count(self, data: Annotations) -> int:
        return int(self.has(data).sum())

    def with_added(self, data: Annotations) -> SeenItems:
        return replace(self, hashes=np.union1d(self.hashes, item_hashes(data.to_items())))

    def digest(self) -> str:
        """Of all the items together, so it says nothing about any one."""
        return hashlib.sha256(self.hashes.tobytes()).hexdigest()


@dataclass(frozen=True, eq=False)
class HeldOutItems:
    """Seen items, with their logits from before the model learned their votes, or from a fold that left them out."""

    hashes: Hashes = field(default_factory=_no_hashes)
    logits: Vectors = field(default_factory=lambda: np.empty((0, 0), np.float32))

    def with_added(self, data: Annotations, logits: Floats) -> HeldOutItems:
        if len(self.hashes) and logits.shape[1] != self.logits.shape[1]:  # items with more options
            return self
        hashes, rows = np.unique(np.r_[self.hashes, item_hashes(data.to_items())], return_index=True)
        return HeldOutItems(hashes, np.vstack([self.logits.reshape(-1, logits.shape[1]), logits])[rows].astype("f4"))

    def logits_for(self, data: Annotations, classes: int) -> tuple[Bools, Floats]:
        """Which of the items it has, and their logits."""
        if self.logits.shape[1] != classes:
            return np.zeros(len(data), dtype=bool), np.empty((0, classes))
        hashes = item_hashes(data.to_items())
        is_known = _are_among(hashes, self.hashes)
        return is_known, self.logits[np.searchsorted(self.hashes, hashes[is_known])].astype(float)


def item_hashes(items: Iterable[Item]) -> Hashes:
    """The same for duplicates. They are stored, so this must never change."""
    return _hashes(map(_plain_form, items))


def exact_hashes(items: Iterable[Item]) -> Hashes:
    parts = ((item.text, item.pair or "", *item.more_texts, *item.options, *(item.mention or ())) for item in items)
    return _hashes("\x1f".join(map(str, of_item)) for of_item in parts)


def _plain_form(item: Item) -> str:
    place = (item.text[: item.mention[0]], item.mention_text) if item.mention else ()
    joined = unicodedata.normalize("NFKC", "\x1f".join([*item.texts, *item.options, *place])).lower()
    return _BETWEEN_PARTS.sub("\x1f", _SPACES.sub(" ", joined)).strip(" ")


def _hashes(texts: Iterable[str]) -> Hashes:
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<u8")


def _are_among(hashes: Hashes, in_order: Hashes) -> Bools:
    return np.searchsorted(in_order, hashes, "left") < np.searchsorted(in_order, hashes, "right")
