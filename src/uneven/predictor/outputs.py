"""Outputs: from a scorer's logits to `Predictions`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.machines import without_votes
from uneven.data.predictions import MAJORITY, Predictions, TagSets
from uneven.data.types import Floats, Ints
from uneven.scoring.calibration import Calibration
from uneven.scoring.combination import Combination, with_answers
from uneven.scoring.error_bound import ErrorBound
from uneven.scoring.habits import Habits
from uneven.scoring.links import LINKS, LinkName

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The positions of some items, and their logits. Together the chunks cover the data once, in any order.
LogitChunks = Iterable[tuple[Ints, Floats]]

_LIKELIEST_TAGS = 50


@dataclass(frozen=True)
class Output(ABC):
    """Its fields are what a model folder stores of it, beside its `kind`."""

    kind: ClassVar[str]

    @classmethod
    @abstractmethod
    def untrained(cls, link: LinkName) -> Self: ...

    @property
    @abstractmethod
    def link_name(self) -> LinkName: ...

    @abstractmethod
    def predictions(self, chunks: LogitChunks, data: Annotations, classes: tuple[str, ...]) -> Predictions: ...

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """For the model's card."""

    def stored(self) -> dict[str, Any]:
        return {"kind": self.kind} | asdict(self)

    @classmethod
    def from_stored(cls, fields: dict[str, Any]) -> Output:
        return cls(**fields)


@dataclass(frozen=True)
class Distribution(Output):
    """Probabilities that sum to 1.

    Attributes:
        concentration: How many of an item's own votes a prediction is worth.
        combinations: What takes the calibration's place for items that come with machines' answers, best first.
        habits: How single annotators and their groups depart from the crowd.
        error_bound: Which of the crowd's predictions count as decided.
    """

    kind = "distribution"

    calibration: Calibration = field(default_factory=Calibration)
    concentration: float | None = None
    combinations: tuple[Combination, ...] = ()
    habits: Habits | None = None
    error_bound: ErrorBound | None = None

    @classmethod
    def untrained(cls, link: LinkName) -> Self:
        return cls(calibration=Calibration(link=link))

    @property
    def link_name(self) -> LinkName:
        return self.calibration.link

    @property
    def machines(self) -> list[str]:
        return list(dict.fromkeys(name for combination in self.combinations for name in combination.machines))

    def predictions(self, chunks: LogitChunks, data: Annotations, classes: tuple[str, ...]) -> Predictions:
        logits = np.empty((len(data), len(classes)))
        for positions, chunk in chunks:
            logits[positions] = chunk
        probabilities = self.calibration.apply(logits)
        if self.combinations and len(data.machine_answers):
            probabilities = with_answers(self.combinations, probabilities, logits, without_votes(data, classes))
        return self.of_the_crowd(tuple(data.ids), classes, probabilities)

    def of_the_crowd(self, ids: tuple[str, ...], classes: tuple[str, ...], shares: Floats) -> Predictions:
        if self.error_bound:
            return Predictions(ids, classes, shares, decided=self.error_bound.decides(shares))
        return self.with_shares(ids, classes, shares)

    def with_shares(self, ids: tuple[str, ...], classes: tuple[str, ...], shares: Floats) -> Predictions:
        return Predictions(ids, classes, shares)

    def facts(self) -> dict[str, str]:
        facts = {"Calibration": self.calibration.describe()}
        if self.error_bound:
            facts["Error bound"] = self.error_bound.describe()
            facts["Top probability from which an item is decided"] = repr(self.error_bound.threshold)
        if self.habits:
            groups = ", and of groups of two or more by their attributes" if self.habits.attributes else ""
            facts["Annotators"] = (
                f"it holds the voting habits of {len(self.habits.people):,} people{groups}. Their names are stored "
                "only as hashes, but whoever knows or guesses a name can look that person's habits up"
            )
        return facts

    def stored(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "calibration": asdict(self.calibration),
            "concentration": self.concentration,
            "combinations": [combination.stored() for combination in self.combinations],
            "habits": None if self.habits is None else self.habits.stored(),
            "error_bound": None if self.error_bound is None else asdict(self.error_bound),
        }

    @classmethod
    def from_stored(cls, fields: dict[str, Any]) -> Self:
        calibration = fields["calibration"] | {"bias": tuple(fields["calibration"]["bias"])}
        combinations = tuple(map(Combination.from_stored, fields.get("combinations", ())))
        habits = Habits.from_stored(fields["habits"]) if fields.get("habits") else None
        bound = ErrorBound(**fields["error_bound"]) if fields.get("error_bound") else None
        return cls(Calibration(**calibration), fields["concentration"], combinations, habits, bound)


@dataclass(frozen=True)
class BoxShares(Distribution):
    """For each box, the share of people who tick it. The labels are the boxes above their `thresholds`."""

    kind = "box-shares"

    calibration: Calibration = field(default_factory=lambda: Calibration(link="sigmoid"))
    thresholds: tuple[float, ...] = (MAJORITY,)  # one for all boxes, or one for each

    def with_shares(self, ids: tuple[str, ...], classes: tuple[str, ...], shares: Floats) -> Predictions:
        return Predictions(ids, classes, shares, boxes=True, ticked=shares > self.thresholds)

    def facts(self) -> dict[str, str]:
        lowest, highest = min(self.thresholds), max(self.thresholds)
        span = f"{lowest:.3f}" if lowest == highest else f"from {lowest:.3f} to {highest:.3f}, by box"
        return super().facts() | {"Threshold for a box to be a label": span}

    def stored(self) -> dict[str, Any]:
        return super().stored() | {"thresholds": self.thresholds}

    @classmethod
    def from_stored(cls, fields: dict[str, Any]) -> Self:
        return replace(super().from_stored(fields), thresholds=tuple(fields["thresholds"]))


@dataclass(frozen=True)
class LabelSet(Output):
    """The labels above `threshold`, as `Predictions.above` reads it. Only each item's likeliest classes are kept."""

    kind = "label-set"

    link: LinkName = "softmax"
    threshold: float = 0.5

    @classmethod
    def untrained(cls, link: LinkName) -> Self:
        return cls(link=link)

    @property
    def link_name(self) -> LinkName:
        return self.link

    def probabilities(self, logits: Floats) -> Floats:
        return LINKS[self.link].shares(logits)

    def predictions(self, chunks: LogitChunks, data: Annotations, classes: tuple[str, ...]) -> Predictions:
        listed = min(_LIKELIEST_TAGS, len(classes))
        candidates = np.empty((len(data), listed), np.int64)
        probabilities = np.empty((len(data), listed))
        known_ranks = data.with_classes(classes, owner="the model's classes").counts.copy()
        for positions, logits in chunks:
            best = _largest(logits, listed)
            candidates[positions] = best
            probabilities[positions] = np.take_along_axis(self.probabilities(logits), best, axis=1)
            _note_ranks(known_ranks, positions, logits)
        tags = TagSets(candidates, np.ones(len(data), np.int64), known_ranks, sum_to_one=self.link == "softmax")
        return Predictions(tuple(data.ids), classes, probabilities, tags=tags).above(self.threshold)

    def facts(self) -> dict[str, str]:
        return {"Threshold": f"{self.threshold:.4f}"}


OUTPUTS: dict[str, type[Output]] = {output.kind: output for output in (Distribution, BoxShares, LabelSet)}


def _note_ranks(labels: csr_array, positions: Ints, logits: Floats) -> None:
    """In the rows of these items, replace each recorded label's count with its rank among all classes."""
    for position, scores in zip(positions, logits, strict=True):
        entries = slice(labels.indptr[position], labels.indptr[position + 1])
        of_labels = scores[labels.indices[entries]]
        labels.data[entries] = (scores >= of_labels[:, None]).sum(axis=1)


def _largest(values: Floats, count: int) -> Ints:
    """The columns of each row's largest values, in falling order."""
    unordered = np.argpartition(-values, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(values, unordered, axis=1), axis=1, kind="stable")
    return np.take_along_axis(unordered, order, axis=1)
