"""Which items a model has seen. It keeps hashes of them, so that its folder holds none of the texts."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.hashes import Hashes, exact_hashes, item_hashes, post_hashes
from uneven.data.types import Bools, Floats, Item, Vectors


def _no_hashes() -> Hashes:
    return np.empty(0, np.uint64)


@dataclass(frozen=True, eq=False)
class SeenItems:
    """An item counts as seen if a duplicate was: one that differs only in letter case, spacing or Unicode form.
    So does a repost.

    Attributes:
        verbatim: Hashes of items just as they were written. Only a migration gives a model any.
    """

    hashes: Hashes = field(default_factory=_no_hashes)
    verbatim: Hashes = field(default_factory=_no_hashes)

    def __len__(self) -> int:
        return len(self.hashes)

    def __or__(self, other: SeenItems) -> SeenItems:
        return SeenItems(np.union1d(self.hashes, other.hashes), np.union1d(self.verbatim, other.verbatim))

    def has(self, data: Annotations) -> Bools:
        items = data.to_items()
        return self.has_items(items, item_hashes(items))

    def has_items(self, items: Sequence[Item], hashes: Hashes) -> Bools:
        is_seen = _are_among(hashes, self.hashes) | _are_among(post_hashes(items), self.hashes)
        return is_seen | _are_among(exact_hashes(items), self.verbatim) if len(self.verbatim) else is_seen

    def count(self, data: Annotations) -> int:
        return int(self.has(data).sum())

    def with_added(self, data: Annotations) -> SeenItems:
        if data.is_blank:  # all such items would pass for duplicates
            return self
        items = data.to_items()
        return replace(self, hashes=np.union1d(self.hashes, np.r_[item_hashes(items), post_hashes(items)]))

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


def _are_among(hashes: Hashes, in_order: Hashes) -> Bools:
    return np.searchsorted(in_order, hashes, "left") < np.searchsorted(in_order, hashes, "right")
