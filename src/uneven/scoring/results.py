"""What `evaluate` returns. The fields are the keys of `uneven evaluate --json`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.data.task_names import TaskName
from uneven.support.display import Shown

Interval = tuple[float, float]

FEWEST_FOR_A_VERDICT = 30  # items
FEWEST_IN_A_GROUP = 5  # people, for a group to be judged


@dataclass(frozen=True)
class Slice:
    """Scores on some of the items, or against some of their votes.

    Attributes:
        annotators: For a part of the votes, how many named people cast them.
        too_small: Whether those are too few to speak for a group.
        lead, lead_interval: For a column's value, how far the model's KL lies below that of the value's own prior.
            From 30 items on there is a 95% interval.
    """

    name: str
    items: int
    jsd: float
    kl: float
    accuracy: float
    annotators: int | None = None
    too_small: bool = False
    lead: float | None = None
    lead_interval: Interval | None = None


class AnyScores(Shown):
    """One model's or baseline's scores in any task. What a task has no field for is empty."""

    items: int
    intervals: dict[str, Interval]
    by_column: Mapping[str, tuple[Any, ...]]
    seen: int | None
    by_agreement: tuple[Slice, ...] = ()
    by_class: tuple[Slice, ...] = ()
    by_level: tuple[TagSlice, ...] = ()
    by_box: tuple[Box, ...] = ()
    confusion: Mapping[str, dict[str, float]] = MappingProxyType({})
    entropy_histogram: tuple[int, ...] = ()
    votes_per_half: tuple[int, int] | None = None
    known_annotators: int | None = None
    worth_votes: float | None = None
    worth_is_more: bool = False
    decided_share: float | None = None
    decided_error: float | None = None

    def with_fields(self: Any, **changes: Any) -> Any:
        return replace(self, **changes)


@dataclass(frozen=True, repr=False)
class Scores(AnyScores):
    """One model's or baseline's means over items. Logarithms are natural.

    Attributes:
        accuracy_old: Against the label in the corpus that the items were taken from, where they have one.
        entropy: Of the predictions.
        wasserstein: For ordinal classes, in steps between neighbouring classes.
        intervals: A 95% bootstrap interval for each score above.
        by_agreement: Five quantiles of the votes' entropy, most agreed first.
        by_class: By the items' majority.
        by_column: For each column asked for, by its values.
        confusion: For each majority class, how often each class was predicted. A tie gives fractions.
        entropy_histogram: Items per bin of `Evaluation.entropy_edges`.
        seen: How many of the items the model was trained or calibrated on, where that is known.
        votes_per_half: For the estimated human: the fewest and the most votes in a half.
        vote_log_loss, vote_error: Of the prediction for each named person against their vote, per item and then
            averaged. A model without effects predicts everyone as the crowd.
        known_annotators: For a model with effects, how many of these people it has met.
        worth_votes: How many people's votes on an item predict one more person's as well as this does.
        worth_is_more: Whether it is worth more than that, the most that the items' votes can show.
        decided_share, decided_error: For a model with an error bound, the items that it decides, and their error.
    """

    items: int
    jsd: float
    kl: float
    accuracy: float
    accuracy_old: float | None
    entropy: float
    total_variation: float
    wasserstein: float | None
    intervals: dict[str, Interval]
    by_agreement: tuple[Slice, ...] = ()
    by_class: tuple[Slice, ...] = ()
    by_column: dict[str, tuple[Slice, ...]] = field(default_factory=dict)
    confusion: dict[str, dict[str, float]] = field(default_factory=dict)
    entropy_histogram: tuple[int, ...] = ()
    seen: int | None = None
    votes_per_half: tuple[int, int] | None = None
    cross_entropy: float | None = None
    vote_log_loss: float | None = None
    vote_error: float | None = None
    known_annotators: int | None = None
    worth_votes: float | None = None
    worth_is_more: bool = False
    decided_share: float | None = None
    decided_error: float | None = None


@dataclass(frozen=True)
class TagSlice:
    name: str
    items: int
    precision: float
    recall: float
    f1: float
    annotators: int | None = None
    too_small: bool = False


@dataclass(frozen=True, repr=False)
class TagScores(AnyScores):
    """Scores for the task `tag`, as fractions. `by_level` has a slice per granularity."""

    items: int
    precision: float
    recall: float
    f1: float
    mrr: float
    labels_per_item: float
    intervals: dict[str, Interval]
    by_level: tuple[TagSlice, ...] = ()
    by_column: dict[str, tuple[TagSlice, ...]] = field(default_factory=dict)
    seen: int | None = None


@dataclass(frozen=True)
class Box:
    """One box's scores, beside the mean `share` of people who tick it."""

    name: str
    share: float
    cross_entropy: float
    mean_absolute_error: float
    f1: float
    intervals: dict[str, Interval]


@dataclass(frozen=True)
class BoxSlice:
    name: str
    items: int
    cross_entropy: float
    mean_absolute_error: float
    annotators: int | None = None
    too_small: bool = False
    lead: float | None = None
    lead_interval: Interval | None = None


@dataclass(frozen=True, repr=False)
class BoxScores(AnyScores):
    """Scores for the task `tick`. Those that `Scores` has too mean the same.

    Attributes:
        cross_entropy, kl: Two-sided, and summed over the boxes.
        mean_absolute_error: Of the shares, averaged over the boxes.
        macro_f1, micro_f1: Of the predicted labels, against the boxes that more than half of the people ticked.
    """

    items: int
    cross_entropy: float
    kl: float
    mean_absolute_error: float
    macro_f1: float
    micro_f1: float
    intervals: dict[str, Interval]
    by_box: tuple[Box, ...] = ()
    by_column: dict[str, tuple[BoxSlice, ...]] = field(default_factory=dict)
    seen: int | None = None
    votes_per_half: tuple[int, int] | None = None
    vote_log_loss: float | None = None
    vote_error: float | None = None
    known_annotators: int | None = None
    worth_votes: float | None = None
    worth_is_more: bool = False


@dataclass(frozen=True)
class Difference:
    """The first model's scores minus the second's, with 95% intervals from resampling the same items for both."""

    first: str
    second: str
    scores: dict[str, float]
    intervals: dict[str, Interval]


@dataclass(frozen=True, repr=False)
class Evaluation(Shown):
    """`results` holds the models first, then the baselines.

    Attributes:
        human_entropy: The mean entropy of the votes, in nats.
        changed_majorities: The share of items whose majority differs from their old label.
        independent_items: How many the items are worth, with near copies and groups counted once.
        seen_left_out: How many more items had votes, but were left out because a model was trained on them.
        cautions: What speaks against taking the scores at face value, in words.
    """

    items: int
    task: TaskName
    models: tuple[str, ...]
    results: dict[str, AnyScores]
    differences: tuple[Difference, ...]
    human_entropy: float | None = None
    entropy_edges: tuple[float, ...] = ()
    human_entropy_histogram: tuple[int, ...] = ()
    changed_majorities: float | None = None
    cautions: tuple[str, ...] = ()
    independent_items: int = 0
    seen_left_out: int = 0

    @property
    def has_verdict(self) -> bool:
        return self.independent_items >= FEWEST_FOR_A_VERDICT


class Scored(NamedTuple):
    """What an evaluation was worked out from, all in one order of items and classes."""

    data: Annotations
    predictions: dict[str, Predictions]
