"""`Predictions`: what any model says about some items."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uneven.data.annotations import distinct_classes
from uneven.data.types import SUM_TOLERANCE, Floats, Ints
from uneven.errors import UnevenError, quoted


@dataclass(frozen=True, eq=False, repr=False)
class TagSets:
    """For the task `tag`: each item's likeliest classes, best first, of which the first `sizes` are predicted.

    `reciprocal_ranks` is each item's mean of 1/rank over its recorded labels, noted while the scores
    of all classes were at hand. Where the probabilities `compete`, summing to 1, an item with more labels
    has less for each, so a threshold applies to their ratio to the best.
    """

    candidates: Ints
    sizes: Ints
    reciprocal_ranks: Floats | None = None
    compete: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """A row of `probabilities` per item, with columns in the order of `classes`.

    For the task `tag` the columns follow `tags.candidates` instead, so that a large vocabulary costs
    no more memory than a small one. `choices` holds a file's own predicted classes, where it has them.
    Where items' own votes were taken in, `intervals[item, class]` is the low and high end of a 90% interval.
    """

    ids: tuple[str, ...]
    classes: tuple[str, ...]
    probabilities: Floats
    _: KW_ONLY
    choices: Ints | None = None
    tags: TagSets | None = None
    intervals: Floats | None = None

    def __post_init__(self) -> None:
        """Users make these for their own models, from any sequences."""
        if self.tags:
            return
        ids, classes = tuple(map(str, self.ids)), distinct_classes(self.classes)
        object.__setattr__(self, "ids", ids)
        object.__setattr__(self, "classes", classes)
        object.__setattr__(self, "probabilities", _checked(self.probabilities, ids, len(classes)))

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Predictions: {len(self):,} items, {len(self.classes):,} classes>"

    def __getitem__(self, key: Any) -> Predictions:
        chosen = np.atleast_1d(np.arange(len(self))[key])
        tags = self.tags and TagSets(
            self.tags.candidates[chosen],
            self.tags.sizes[chosen],
            None if self.tags.reciprocal_ranks is None else self.tags.reciprocal_ranks[chosen],
            self.tags.compete,
        )
        return replace(
            self,
            ids=tuple(self.ids[position] for position in chosen),
            probabilities=self.probabilities[chosen],
            choices=None if self.choices is None else self.choices[chosen],
            tags=tags,
            intervals=None if self.intervals is None else self.intervals[chosen],
        )

    @property
    def best(self) -> Ints:
        """The position of each item's predicted class; a tie goes to the earlier class."""
        return self.probabilities.argmax(axis=1) if self.choices is None else self.choices

    @property
    def labels(self) -> list[Any]:
        """Each item's predicted class, or for the task `tag` its list of classes."""
        if self.tags is None:
            return [self.classes[position] for position in self.best]
        rows = zip(self.tags.candidates, self.tags.sizes, strict=True)
        return [[self.classes[position] for position in row[:size]] for row, size in rows]

    @property
    def _strengths(self) -> Floats:
        return self.probabilities / self.probabilities[:, :1] if self.tags and self.tags.compete else self.probabilities

    def threshold_for(self, labels_per_item: float) -> float:
        """For the task `tag`: the threshold at which items get so many labels on average."""
        runners_up = np.r_[1.0, np.sort(self._strengths[:, 1:], axis=None)[::-1]]
        last_kept = round((labels_per_item - 1) * len(self))
        if last_kept >= len(runners_up) - 1:
            return 0.0
        return float(runners_up[last_kept : last_kept + 2].mean())  # halfway, so that rounding moves no label across

    def above(self, threshold: float) -> Predictions:
        """For the task `tag`: predict each item's best class, and all others above the threshold."""
        sizes = np.maximum(1, (self._strengths > threshold).sum(axis=1))
        return replace(self, tags=self.tags and replace(self.tags, sizes=sizes))

    def records(self) -> Iterator[dict[str, Any]]:
        """One dict per item, with the keys of a line in a prediction file."""
        for row, (item_id, label) in enumerate(zip(self.ids, self.labels, strict=True)):
            names = [self.classes[at] for at in self.tags.candidates[row]] if self.tags else self.classes
            probabilities = dict(zip(names, self.probabilities[row].tolist(), strict=True))
            record = {"id": item_id, "labels" if self.tags else "label": label, "probabilities": probabilities}
            if self.intervals is not None:
                record["intervals"] = dict(zip(names, self.intervals[row].tolist(), strict=True))
            yield record


def _checked(values: ArrayLike, ids: tuple[str, ...], classes: int) -> Floats:
    try:
        rows = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise UnevenError("The probabilities must be numbers, in rows of one length.") from error
    if rows.shape != (len(ids), classes):
        raise UnevenError(
            f"Expected a row of probabilities per id and a column per class, {(len(ids), classes)}, "
            f"but found the shape {rows.shape}."
        )
    is_distribution = (rows >= 0).all(axis=1) & (np.abs(rows.sum(axis=1) - 1) <= SUM_TOLERANCE)
    if not is_distribution.all():
        row = is_distribution.argmin()
        raise UnevenError(
            f"The probabilities of the id {quoted(ids[row])} are {quoted(rows[row].round(3).tolist())}. "
            "They must not be negative, and must sum to 1. For logits, apply a softmax."
        )
    return rows
