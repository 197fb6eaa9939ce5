"""`Predictions`: what any model says about some items."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from uneven.data.classes import distinct_classes
from uneven.data.hashes import Hashes
from uneven.data.types import SUM_TOLERANCE, Bools, Floats, Ints
from uneven.support.display import ShownWithRows
from uneven.support.errors import UnevenError, quoted

MAJORITY = 0.5  # a box is the majority's when more than this share of people tick it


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

    For the task `tag`, read the probabilities from `records()`, since only the likeliest classes are kept.
    `choices` holds a file's own predicted classes, where it has them.
    Where items' own votes were taken in, `intervals[item, class]` is the low and high end of a 90% interval.
    For a model with an error bound, `decided` says which items it can decide alone, and `reason` why it cannot
    decide each of the others: `unsure`, `unfamiliar` or `cut`.
    For a model that knows its training texts, `seen` says which items are among them.
    A model also notes the items' `hashes`, so that its predictions cannot be scored against other items.
    """

    ids: tuple[str, ...]
    classes: tuple[str, ...]
    probabilities: Floats
    _: KW_ONLY
    choices: Ints | None = None
    intervals: Floats | None = None
    boxes: bool = False
    ticked: Bools | None = None
    decided: Bools | None = None
    reason: NDArray[np.object_] | None = None
    seen: Bools | None = None
    hashes: Hashes | None = None

    kind: ClassVar[str] = "one distribution"
    label_key: ClassVar[str] = "label"

    def __post_init__(self) -> None:
        """Users make these for their own models, from any sequences."""
        ids, classes = tuple(map(str, self.ids)), distinct_classes(self.classes)
        object.__setattr__(self, "ids", ids)
        object.__setattr__(self, "classes", classes)
        object.__setattr__(self, "probabilities", _as_matrix(self.probabilities, (len(ids), len(classes))))
        if self.boxes:  # chosen here and not in `__new__`, which would hide the signature from `help`
            object.__setattr__(self, "__class__", BoxPredictions)
        self._check_rows()

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, key: Any) -> Self:
        chosen = np.atleast_1d(np.arange(len(self))[key])
        return replace(
            self,
            ids=tuple(self.ids[position] for position in chosen),
            probabilities=self.probabilities[chosen],
            choices=None if self.choices is None else self.choices[chosen],
            intervals=None if self.intervals is None else self.intervals[chosen],
            ticked=None if self.ticked is None else self.ticked[chosen],
            **{name: values[chosen] for name, values in self.marks.items()},
        )

    @property
    def marks(self) -> dict[str, Any]:
        """Those of the fields with a note on each item that are set."""
        names = ("decided", "reason", "seen", "hashes")
        return {name: values for name in names if (values := getattr(self, name)) is not None}

    @property
    def ticks(self) -> Bools:
        """By item and class, which are the labels."""
        is_best: Bools = self.best[:, None] == np.arange(len(self.classes))
        return is_best

    @property
    def best(self) -> Ints:
        """The position of each item's predicted class; a tie goes to the earlier class."""
        return self.probabilities.argmax(axis=1) if self.choices is None else self.choices

    @property
    def labels(self) -> list[Any]:
        """Each item's predicted class, or for the tasks `tag` and `tick` its list of classes."""
        return [self.classes[position] for position in self.best]

    def labels_as(self, values: Sequence[Any]) -> NDArray[Any] | list[list[Any]]:
        """The labels, as a classifier's `predict` gives them. `values` has what stands for each class."""
        return np.array(values)[self.best]

    def by_class(self) -> Floats:
        """The probabilities, with a column for every class."""
        return self.probabilities

    def shown(self) -> Iterator[tuple[Sequence[int], Floats]]:
        """For each item, the positions of the classes that a report may show, and their probabilities."""
        return ((range(len(self.classes)), row) for row in self.probabilities)

    def in_classes(self, classes: tuple[str, ...], positions: Ints) -> Self:
        """`positions` says where each of the present classes stands among the new ones."""
        probabilities = np.zeros((len(self), len(classes)))
        probabilities[:, positions] = self.probabilities
        choices = None if self.choices is None else positions[self.choices]
        return replace(self, classes=classes, probabilities=probabilities, choices=choices, intervals=None)

    def records(self) -> Iterator[dict[str, Any]]:
        """One dict per item, with the keys of a line in a prediction file.

        >>> next(uneven.Predictions(["1"], ["neg", "pos"], [[0.2, 0.8]]).records())
        {'id': '1', 'label': 'pos', 'probabilities': {'neg': 0.2, 'pos': 0.8}}
        """
        for row, (item_id, label) in enumerate(zip(self.ids, self.labels, strict=True)):
            names = self._names_in(row)
            probabilities = dict(zip(names, self.probabilities[row].tolist(), strict=True))
            record = {"id": item_id, self.label_key: label, "probabilities": probabilities}
            if self.intervals is not None:
                record["intervals"] = dict(zip(names, self.intervals[row].tolist(), strict=True))
            yield record | self.marks_of(row)

    def marks_of(self, row: int) -> dict[str, Any]:
        marks: dict[str, Any] = {} if self.decided is None else {"decided": bool(self.decided[row])}
        if self.reason is not None and self.reason[row]:
            marks["reason"] = self.reason[row]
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
        columns = {"id": pl.Series(self.ids, dtype=pl.String), self.label_key: self.labels}
        marks = {name: values for name, values in self.marks.items() if name != "hashes"}
        if self.reason is not None:
            marks["reason"] = pl.Series(self.reason.tolist(), dtype=pl.String)
        return pl.DataFrame(columns | self._probability_columns() | marks)

    def _probability_columns(self) -> dict[str, Any]:
        matrices = {"p_": self.probabilities}
        if self.intervals is not None:
            matrices |= {"low_": self.intervals[..., 0], "high_": self.intervals[..., 1]}
        return {
            prefix + name: matrix[:, at] for prefix, matrix in matrices.items() for at, name in enumerate(self.classes)
        }

    def _names_in(self, row: int) -> Sequence[str]:
        return self.classes

    def _check_rows(self) -> None:
        rows = self.probabilities
        is_distribution = (rows >= 0).all(axis=1) & (np.abs(rows.sum(axis=1) - 1) <= SUM_TOLERANCE)
        if not is_distribution.all():
            row = is_distribution.argmin()
            raise UnevenError(
                f"The probabilities of the id {quoted(self.ids[row])} are {quoted(rows[row].round(3).tolist())}. "
                "They must not be negative, and must sum to 1. For logits, apply a softmax, and for "
                "the task 'tick' give boxes=True."
            )


class BoxPredictions(Predictions):
    """What `boxes=True` makes."""

    kind, label_key = "shares of boxes", "labels"

    @property
    def ticks(self) -> Bools:
        return self.probabilities > MAJORITY if self.ticked is None else self.ticked

    @property
    def labels(self) -> list[Any]:
        return self.labels_as(self.classes)

    def labels_as(self, values: Sequence[Any]) -> list[list[Any]]:
        return [[values[position] for position in np.flatnonzero(row).tolist()] for row in self.ticks]

    def in_classes(self, classes: tuple[str, ...], positions: Ints) -> Self:
        ticked = np.zeros((len(self), len(classes)), dtype=bool)
        ticked[:, positions] = self.ticks
        return replace(super().in_classes(classes, positions), ticked=ticked)

    def _check_rows(self) -> None:
        if not (is_share := ((self.probabilities >= 0) & (self.probabilities <= 1)).all(axis=1)).all():
            raise UnevenError(f"The shares of the id {quoted(self.ids[is_share.argmin()])} must be from 0 to 1.")


class PredictionsByQuestion(dict[str, Predictions]):
    """The predictions for each question, on the same items."""

    def records(self) -> Iterator[dict[str, Any]]:
        for records in zip(*(own.records() for own in self.values()), strict=True):
            ids = [record.pop("id") for record in records]
            yield {"id": ids[0], "questions": dict(zip(self, records, strict=True))}


def _as_matrix(values: ArrayLike, shape: tuple[int, int]) -> Floats:
    try:
        rows = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise UnevenError("The probabilities must be numbers, in rows of one length.") from error
    if rows.shape != shape:
        raise UnevenError(
            f"Expected a row of probabilities per id and a column per class, {shape}, but found the shape {rows.shape}."
        )
    return rows
