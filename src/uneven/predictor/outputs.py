"""Outputs: from a scorer's logits to `Predictions`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from annotated_types import Gt, Interval
from numpy.typing import NDArray

from uneven.data.annotations import Annotations
from uneven.data.machines import without_votes
from uneven.data.predictions import MAJORITY, Predictions
from uneven.data.tag_predictions import TagPredictions, TagSets
from uneven.data.types import Bools, Floats, Ints, Item
from uneven.scoring.across import AcrossQuestions
from uneven.scoring.annotator_effects import AnnotatorEffects
from uneven.scoring.boxes import best_thresholds
from uneven.scoring.calibration import Calibration
from uneven.scoring.combination import Combination, with_answers
from uneven.scoring.error_bound import ErrorBound
from uneven.scoring.familiarity import Familiarity
from uneven.scoring.links import LINKS, LinkName
from uneven.scoring.reference import Reference
from uneven.support.console import log
from uneven.support.errors import counted

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The positions of some items, and their logits. Together the chunks cover the data once, in any order.
LogitChunks = Iterable[tuple[Ints, Floats]]

Share = Annotated[float, Interval(ge=0, le=1)]

_LIKELIEST_TAGS = 50


class Output(ABC):
    """A dataclass, whose fields are what a model folder stores of it. What it has no field for, it lacks."""

    kind: str
    link: LinkName
    combinations: tuple[Combination, ...] = ()
    idle_machines: tuple[str, ...] = ()
    effects: AnnotatorEffects | None = None
    error_bound: ErrorBound | None = None
    familiarity: Familiarity | None = None
    reference: Reference | None = None
    across: AcrossQuestions | None = None

    @property
    def machines(self) -> list[str]:
        teams = [each.machines for each in (*self.combinations, self.across) if each]
        return list(dict.fromkeys(name for team in teams for name in team))

    @abstractmethod
    def probabilities(self, logits: Floats) -> Floats: ...

    @classmethod
    @abstractmethod
    def untrained(cls, link: LinkName) -> Self: ...

    @abstractmethod
    def predictions(self, chunks: LogitChunks, data: Annotations, classes: tuple[str, ...]) -> Predictions: ...

    def of_items(self, items: Sequence[Item], classes: tuple[str, ...], logits: Floats) -> Predictions:
        """For items without votes or machine answers."""
        return self.predictions([(np.arange(len(items)), logits)], Annotations.from_items(items), classes)

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """For the model's card."""

    def fits(self, classes: tuple[str, ...]) -> bool:
        """Whether its parts suit these classes, and each other."""
        return True


@dataclass(frozen=True)
class Shares(Output):
    """For each class, the share of people who choose it.

    Attributes:
        concentration: How many of an item's own votes a prediction is worth.
        combinations: What takes the calibration's place for items that come with machines' answers, best first.
        idle_machines: Those whose answers were tried, and added nothing.
        effects: How single annotators and their groups depart from the crowd.
        error_bound: Which of the crowd's predictions count as decided.
        familiarity: Which items are like those that the bound was set on.
        reference: What the model made of those items, to compare its traffic with.
        across: What the machines' answers to the other questions add.
    """

    calibration: Calibration = field(default_factory=Calibration)
    concentration: Annotated[float, Gt(0)] | None = None
    combinations: tuple[Combination, ...] = ()
    idle_machines: tuple[str, ...] = ()
    effects: AnnotatorEffects | None = None
    error_bound: ErrorBound | None = None
    familiarity: Familiarity | None = None
    reference: Reference | None = None
    across: AcrossQuestions | None = None

    @classmethod
    def untrained(cls, link: LinkName) -> Self:
        return cls(calibration=Calibration(link=link))

    def probabilities(self, logits: Floats) -> Floats:
        return self.calibration.apply(logits)

    def predictions(self, chunks: LogitChunks, data: Annotations, classes: tuple[str, ...]) -> Predictions:
        logits = np.empty((len(data), len(classes)))
        for positions, chunk in chunks:
            logits[positions] = chunk
        probabilities = self.calibration.apply(logits)
        if self.combinations and len(data.machine_answers):
            probabilities = with_answers(self.combinations, probabilities, logits, without_votes(data, classes))
        return self.with_shares(tuple(data.ids), classes, probabilities)

    def of_items(self, items: Sequence[Item], classes: tuple[str, ...], logits: Floats) -> Predictions:
        ids = tuple(str(number + 1) for number in range(len(items)))
        return self.with_shares(ids, classes, self.probabilities(logits))

    def without_bound(self) -> Self:
        return replace(self, error_bound=None, familiarity=None, reference=None)

    def reasons_against(self, shares: Floats, items: Sequence[Item], is_cut: Bools) -> NDArray[np.object_]:
        """Why each item is not decided, or None. A bound that was stored without its familiarity decides nothing."""
        is_familiar = np.zeros(len(items), dtype=bool)
        if self.familiarity:
            is_familiar[~is_cut] = self.familiarity.are_familiar(list(compress(items, ~is_cut)))
        return self.reasons_given(shares, is_familiar, is_cut)

    def reasons_given(self, shares: Floats, is_familiar: Bools, is_cut: Bools) -> NDArray[np.object_]:
        assert self.error_bound, "only a bound decides"
        reasons = np.full(len(shares), None)
        reasons[~self.error_bound.decides(shares)] = "unsure"
        reasons[~is_familiar] = "unfamiliar"
        reasons[is_cut] = "cut"
        return reasons

    @abstractmethod
    def with_shares(self, ids: tuple[str, ...], classes: tuple[str, ...], shares: Floats) -> Predictions: ...

    def with_thresholds(self, stated: float | None, dev: tuple[Annotations, Floats] | None) -> Self:
        """If it has any: the one stated, or else those with the best F1 on some items with their logits."""
        return self

    def retuned(self, dev: tuple[Annotations, Floats]) -> Self:
        """With any thresholds that were tuned to an earlier calibration tuned anew."""
        return self

    def facts(self) -> dict[str, str]:
        facts = {"Calibration": self.calibration.describe()}
        if self.error_bound:
            facts["Error bound"] = self.error_bound.describe()
            facts["Top probability from which an item is decided"] = (
                f"{self.error_bound.threshold!r}, if it is read whole and is written like the items that the bound "
                "was set on. Only uneven checks those two"
            )
        if self.effects:
            groups = ", and of groups of five or more by their attributes" if self.effects.attributes else ""
            facts["Annotators"] = (
                f"it holds the effects of {len(self.effects.people):,} people{groups}. Their names are stored "
                "only as hashes, but whoever knows or guesses a name can look that person's effect up"
            )
        return facts

    def fits(self, classes: tuple[str, ...]) -> bool:
        bound = self.error_bound
        return (
            self.calibration.link == self.link
            and len(self.calibration.bias) in (0, len(classes))
            and all(each.link == self.link and each.fits(len(classes)) for each in self.combinations)
            and (self.across is None or self.across.fits(len(classes)))
            and (self.effects is None or self.effects.fits(classes))
            and (bound is None or (0 <= bound.threshold <= 1 and 0 < bound.max_error < 1))
        )


@dataclass(frozen=True)
class Distribution(Shares):
    """Probabilities that sum to 1."""

    link = "softmax"

    kind: Literal["distribution"] = field(default="distribution", kw_only=True)

    def with_shares(self, ids: tuple[str, ...], classes: tuple[str, ...], shares: Floats) -> Predictions:
        return Predictions(ids, classes, shares)


@dataclass(frozen=True)
class BoxShares(Shares):
    """For each box, the share of people who tick it. The labels are the boxes above their `thresholds`."""

    link = "sigmoid"

    kind: Literal["box-shares"] = field(default="box-shares", kw_only=True)
    calibration: Calibration = field(default_factory=lambda: Calibration(link="sigmoid"))
    thresholds: tuple[Share, ...] = (MAJORITY,)  # one for all boxes, or one for each

    def with_shares(self, ids: tuple[str, ...], classes: tuple[str, ...], shares: Floats) -> Predictions:
        return Predictions(ids, classes, shares, boxes=True, ticked=shares > self.thresholds)

    def with_thresholds(self, stated: float | None, dev: tuple[Annotations, Floats] | None) -> Self:
        if stated is not None:
            return replace(self, thresholds=(stated,))
        if dev is None:
            return self
        data, logits = dev
        log.info("Setting the boxes' thresholds for the best F1 on %s.", counted(len(data), "dev item"))
        return replace(self, thresholds=tuple(best_thresholds(self.probabilities(logits), data).tolist()))

    def retuned(self, dev: tuple[Annotations, Floats]) -> Self:
        return self.with_thresholds(None, dev) if len(self.thresholds) > 1 else self

    def facts(self) -> dict[str, str]:
        lowest, highest = min(self.thresholds), max(self.thresholds)
        span = f"{lowest:.3f}" if lowest == highest else f"from {lowest:.3f} to {highest:.3f}, by box"
        return super().facts() | {"Threshold for a box to be a label": span}

    def fits(self, classes: tuple[str, ...]) -> bool:
        return super().fits(classes) and len(self.thresholds) in (1, len(classes))


@dataclass(frozen=True)
class LabelSet(Output):
    """The labels above `threshold`, as `Predictions.above` reads it. Only each item's likeliest classes are kept."""

    kind: Literal["label-set"] = field(default="label-set", kw_only=True)
    link: LinkName = "softmax"
    threshold: Share = 0.5

    @classmethod
    def untrained(cls, link: LinkName) -> Self:
        return cls(link=link)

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
        return TagPredictions(tuple(data.ids), classes, probabilities, tags=tags).above(self.threshold)

    def facts(self) -> dict[str, str]:
        return {"Threshold": f"{self.threshold:.4f}"}


OUTPUTS: dict[str, type[Output]] = {"distribution": Distribution, "box-shares": BoxShares, "label-set": LabelSet}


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
