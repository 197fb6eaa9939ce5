"""`Predictions`: what any model says about some items."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from uneven.data.classes import distinct_classes
from uneven.data.types import SUM_TOLERANCE, Bools, Floats, Ints
from uneven.support.display import ShownWithRows
from uneven.support.errors import UnevenError, quoted

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAJORITY = 0.5  # a box is the majority's when more than this share of people tick it

PredictionKind = Literal["one distribution", "sets of labels", "shares of boxes"]


@dataclass(frozen=True, eq=False, repr=False)
class TagSets:
    """For the task `tag`: each item's likeliest classes, best first, of which the first `sizes` are predicted.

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
class Predictions(ShownWithRows):
    """A row of `probabilities` per item, with columns in the order of `classes`.

    Make one to score any other model with `uneven.evaluate`.

    >>> predictions = uneven.Predictions(["1", "2"], ["neg", "pos"], [[0.2, 0.8], [0.6, 0.4]])
    >>> predictions.labels
    ['pos', 'neg']

    With `boxes=True` they are for the task `tick`: each is the share of people who tick a box, and a row need not
    sum to 1. The labels are then the boxes that are `ticked`, which by default are those of a majority.

    >>> uneven.Predictions(["1"], ["joy", "pride", "fear"], [[0.9, 0.6, 0.1]], boxes=True).labels
    [['joy', 'pride']]

    For the task `tag` the columns follow `tags.candidates` instead, so that a large vocabulary costs
    no more memory than a small one. `choices` holds a file's own predicted classes, where it has them.
    Where items' own votes were taken in, `intervals[item, class]` is the low and high end of a 90% interval.
    For a model with an error bound, `decided` says which items it can decide alone.
    For a model that knows its training texts, `seen` says which items are among them.
    """

    ids: tuple[str, ...]
    classes: tuple[str, ...]
    probabilities: Floats
    _: KW_ONLY
    choices: Ints | None = None
    tags: TagSets | None = None
    intervals: Floats | None = None
    boxes: bool = False
    ticked: Bools | None = None
    decided: Bools | None = None
    seen: Bools | None = None

    def __post_init__(self) -> None:
        """Users make these for their own models, from any sequences."""
        if self.tags:
            return
        ids, classes = tuple(map(str, self.ids)), distinct_classes(self.classes)
        object.__setattr__(self, "ids", ids)
        object.__setattr__(self, "classes", classes)
        object.__setattr__(self, "probabilities", _checked(self.probabilities, ids, len(classes), self.boxes))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, key: Any) -> Predictions:
        chosen = np.atleast_1d(np.arange(len(self))[key])
        return replace(
            self,
            ids=tuple(self.ids[position] for position in chosen),
            probabilities=self.probabilities[chosen],
            choices=None if self.choices is None else self.choices[chosen],
            tags=None if self.tags is None else self.tags.of_items(chosen),
            intervals=None if self.intervals is None else self.intervals[chosen],
            ticked=None if self.ticked is None else self.ticked[chosen],
            **{name: values[chosen] for name, values in self.marks.items()},
        )

    @property
    def marks(self) -> dict[str, Any]:
        """Those of the fields with a note on each item that are set."""
        return {name: values for name in ("decided", "seen") if (values := getattr(self, name)) is not None}

    @property
    def kind(self) -> PredictionKind:
        if self.tags:
            return "sets of labels"
        return "shares of boxes" if self.boxes else "one distribution"

    @property
    def has_label_lists(self) -> bool:
        return self.boxes or self.tags is not None

    @property
    def ticks(self) -> Bools:
        """For the task `tick`: which boxes are each item's labels."""
        return self.probabilities > MAJORITY if self.ticked is None else self.ticked

    @property
    def best(self) -> Ints:
        """The position of each item's predicted class; a tie goes to the earlier class."""
        return self.probabilities.argmax(axis=1) if self.choices is None else self.choices

    @property
    def labels(self) -> list[Any]:
        """Each item's predicted class, or for the tasks `tag` and `tick` its list of classes."""
        if self.boxes:
            return [[self.classes[position] for position in np.flatnonzero(row)] for row in self.ticks]
        if self.tags is None:
            return [self.classes[position] for position in self.best]
        rows = zip(self.tags.candidates, self.tags.sizes, strict=True)
        return [[self.classes[position] for position in row[:size]] for row, size in rows]

    def records(self) -> Iterator[dict[str, Any]]:
        """One dict per item, with the keys of a line in a prediction file.

        >>> next(uneven.Predictions(["1"], ["neg", "pos"], [[0.2, 0.8]]).records())
        {'id': '1', 'label': 'pos', 'probabilities': {'neg': 0.2, 'pos': 0.8}}
        """
        label_key = "labels" if self.has_label_lists else "label"
        for row, (item_id, label) in enumerate(zip(self.ids, self.labels, strict=True)):
            names = [self.classes[at] for at in self.tags.candidates[row]] if self.tags else self.classes
            probabilities = dict(zip(names, self.probabilities[row].tolist(), strict=True))
            record = {"id": item_id, label_key: label, "probabilities": probabilities}
            if self.intervals is not None:
                record["intervals"] = dict(zip(names, self.intervals[row].tolist(), strict=True))
            yield record | self.marks_of(row)

    def marks_of(self, row: int) -> dict[str, Any]:
        marks: dict[str, Any] = {} if self.decided is None else {"decided": bool(self.decided[row])}
        if self.seen is not None and self.seen[row]:
            marks["seen"] = True
        return marks

    def summary(self) -> str:
        return f"{len(self):,} items, {len(self.classes):,} classes"

    def to_frame(self) -> pl.DataFrame:
        """A polars data frame with the columns of a prediction file. Its `to_pandas()` gives a pandas one.

        >>> uneven.Predictions(["1"], ["neg", "pos"], [[0.2, 0.8]]).to_frame().columns
        ['id', 'label', 'p_neg', 'p_pos']
        """
        columns: dict[str, Any] = {"id": pl.Series(self.ids, dtype=pl.String)}
        columns["labels" if self.has_label_lists else "label"] = self.labels
        if self.tags:
            shares = [record["probabilities"] for record in self.records()]
            columns["probabilities"] = [json.dumps(each, ensure_ascii=False) for each in shares]
            return pl.DataFrame(columns | self.marks)
        matrices = {"p_": self.probabilities}
        if self.intervals is not None:
            matrices |= {"low_": self.intervals[..., 0], "high_": self.intervals[..., 1]}
        for prefix, matrix in matrices.items():
            columns |= {prefix + name: column for name, column in zip(self.classes, matrix.T, strict=True)}
        return pl.DataFrame(columns | self.marks)

    def threshold_for(self, labels_per_item: float) -> float:
        """For the task `tag`: the threshold at which items get so many labels on average."""
        # Each item gets its best label anyway, so the threshold decides only among the others.
        others = np.sort(self._tag_scores()[:, 1:], axis=None)[::-1]
        kept = round((labels_per_item - 1) * len(self))
        if kept >= len(others):
            return 0.0
        last_kept = others[kept - 1] if kept else 1.0
        return float((last_kept + others[kept]) / 2)  # halfway, so that rounding moves no label across

    def above(self, threshold: float) -> Predictions:
        """For the task `tag`: predict each item's best class, and all others above the threshold."""
        if self.tags is None:
            return self
        sizes = np.maximum(1, (self._tag_scores() > threshold).sum(axis=1))
        return replace(self, tags=replace(self.tags, sizes=sizes))

    def _tag_scores(self) -> Floats:
        if self.tags and self.tags.sum_to_one:
            return self.probabilities / self.probabilities[:, :1]
        return self.probabilities


def _checked(values: ArrayLike, ids: tuple[str, ...], classes: int, are_boxes: bool) -> Floats:
    try:
        rows = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise UnevenError("The probabilities must be numbers, in rows of one length.") from error
    if rows.shape != (len(ids), classes):
        raise UnevenError(
            f"Expected a row of probabilities per id and a column per class, {(len(ids), classes)}, "
            f"but found the shape {rows.shape}."
        )
    if are_boxes:
        if not (is_share := ((rows >= 0) & (rows <= 1)).all(axis=1)).all():
            raise UnevenError(f"The shares of the id {quoted(ids[is_share.argmin()])} must be from 0 to 1.")
        return rows
    is_distribution = (rows >= 0).all(axis=1) & (np.abs(rows.sum(axis=1) - 1) <= SUM_TOLERANCE)
    if not is_distribution.all():
        row = is_distribution.argmin()
        raise UnevenError(
            f"The probabilities of the id {quoted(ids[row])} are {quoted(rows[row].round(3).tolist())}. "
            "They must not be negative, and must sum to 1. For logits, apply a softmax, and for "
            "the task 'tick' give boxes=True."
        )
    return rows
