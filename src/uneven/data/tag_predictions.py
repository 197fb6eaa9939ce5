"""Predictions for the task `tag`, for which a large vocabulary costs no more memory than a small one."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from uneven.data.predictions import Predictions
from uneven.data.types import Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False, repr=False)
class TagSets:
    """Each item's likeliest classes, best first, of which the first `sizes` are predicted.

    Attributes:
        known_ranks: By item and class, the ranks that were noted while the scores of all classes were at hand.
            They tell where a label stands that is not among the candidates.
        sum_to_one: An item with more labels then has less probability for each, so a threshold applies to
            the ratio to the best.
    """

    candidates: Ints
    sizes: Ints
    known_ranks: csr_array | None = None
    sum_to_one: bool = False

    def of_items(self, positions: Ints) -> TagSets:
        known_ranks = None if self.known_ranks is None else self.known_ranks[positions]
        return TagSets(self.candidates[positions], self.sizes[positions], known_ranks, self.sum_to_one)


@dataclass(frozen=True, eq=False, repr=False)
class TagPredictions(Predictions):
    """The columns of `probabilities` follow `tags.candidates`. A candidate of -1 fills a short row."""

    kind, label_key = "sets of labels", "labels"

    tags: TagSets = field(kw_only=True)

    def __post_init__(self) -> None:
        """Only this package makes them, so there is nothing to check."""

    def __getitem__(self, key: Any) -> Self:
        return replace(super().__getitem__(key), tags=self.tags.of_items(np.atleast_1d(np.arange(len(self))[key])))

    @property
    def labels(self) -> list[Any]:
        return self.labels_as(self.classes)

    def labels_as(self, values: Sequence[Any]) -> list[list[Any]]:
        return [[values[position] for position in positions] for positions, _ in self.shown()]

    def by_class(self) -> Floats:
        shares = np.zeros((len(self), len(self.classes)))
        np.put_along_axis(shares, self.tags.candidates, self.probabilities, axis=1)
        return shares

    def shown(self) -> Iterator[tuple[Sequence[int], Floats]]:
        rows = zip(self.tags.candidates, self.probabilities, self.tags.sizes, strict=True)
        return ((candidates[:size], shares[:size]) for candidates, shares, size in rows)

    def in_classes(self, classes: tuple[str, ...], positions: Ints) -> Self:
        from scipy.sparse import csr_array

        if (ranks := self.tags.known_ranks) is not None:
            ranks = csr_array((ranks.data, positions[ranks.indices], ranks.indptr), shape=(len(self), len(classes)))
        tags = replace(self.tags, candidates=np.append(positions, -1)[self.tags.candidates], known_ranks=ranks)
        return replace(self, classes=classes, tags=tags)

    def threshold_for(self, labels_per_item: float) -> float:
        """The threshold at which items get so many labels on average."""
        # Each item gets its best label anyway, so the threshold decides only among the others.
        others = np.sort(self._tag_scores()[:, 1:], axis=None)[::-1]
        kept = round((labels_per_item - 1) * len(self))
        if kept >= len(others):
            return 0.0
        last_kept = others[kept - 1] if kept else 1.0
        return float((last_kept + others[kept]) / 2)  # halfway, so that rounding moves no label across

    def above(self, threshold: float) -> Self:
        """Predict each item's best class, and all others above the threshold."""
        sizes = np.maximum(1, (self._tag_scores() > threshold).sum(axis=1))
        return replace(self, tags=replace(self.tags, sizes=sizes))

    def _tag_scores(self) -> Floats:
        return self.probabilities / self.probabilities[:, :1] if self.tags.sum_to_one else self.probabilities

    def _probability_columns(self) -> dict[str, Any]:
        return {"probabilities": [json.dumps(each["probabilities"], ensure_ascii=False) for each in self.records()]}

    def _names_in(self, row: int) -> Sequence[str]:
        return [self.classes[position] for position in self.tags.candidates[row]]


def as_tags(predictions: Predictions) -> TagPredictions:
    assert isinstance(predictions, TagPredictions), "only a model for the task 'tag' gets here"
    return predictions
