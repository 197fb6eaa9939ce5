"""What every task has: its targets and loss, its output, and its metrics and baselines."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.data.task_names import TaskName
from uneven.data.types import Floats, Ints
from uneven.data.voting import VOTING
from uneven.scoring import matching
from uneven.scoring.annotator_effects import AnnotatorEffects
from uneven.scoring.cautions import Check
from uneven.scoring.distributions import entropy_edges
from uneven.scoring.links import LinkName, link_of
from uneven.scoring.results import Evaluation
from uneven.support.errors import UnevenError, quoted
from uneven.tasks.features import REFUSALS, Feature

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from torch import Tensor

_TOO_MANY_FOR_CHANCE = 10  # first items can all be of one class

# A head has a row of weights per class or box, one row that scores each option, or a fixed vector for each name.
HeadKind = Literal["classes", "boxes", "options", "names"]


class Loss(ABC):
    """A loss with the targets that it takes. It uses only the methods of tensors, so that a task imports no torch."""

    def targets(self, counts: Floats, votes: Floats) -> Floats:
        """What items teach that have so many votes for each class, and so many in all."""
        return counts / votes[:, None]

    @abstractmethod
    def pseudo_labels(self, logits: Floats, *, soft: bool) -> Floats:
        """What unlabelled items teach, given the model's own logits for them."""

    @abstractmethod
    def __call__(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The mean over a batch."""


class Task(ABC):
    """
    Attributes:
        lacks: The features that it refuses.
        most_classes: The limit on the classes in a file.
        takes_sets: Whether a vote may have several labels.
        takes_options: Whether its items have options.
        item_form: How the server describes its items, from their shape and the usual form for that.
        head: The kind of last layer that a transformer gets.
        auto_method: What the method `auto` does when it fine-tunes.
        usual_epochs, rate_factor: How long a transformer trains by default, and how much faster than its usual rate.
        output_kind: The kind of output that its models have.
        problem_type: What transformers calls it.
        predicts: The kind of predictions that it scores.
        evaluate: From labelled items, the models' predictions and annotator effects, columns to slice by and a seed.
        cautions: What looks for faults in a model's labels.
        main_score: The score that says whether a model is good, as `Evaluation` names it.
        slice_scores: Those that a breakdown shows.
        class_noun, alpha_kind, disagreement_name, most_disputed: Its words in reports.
    """

    name: ClassVar[TaskName]
    lacks: ClassVar[tuple[Feature, ...]] = ()
    most_classes: ClassVar[int] = 10_000
    takes_sets: ClassVar[bool] = False
    takes_options: ClassVar[bool] = False
    item_form: ClassVar[str] = "{shape}, as {form}"
    head: ClassVar[HeadKind]
    auto_method: ClassVar[str] = "auto"
    usual_epochs: ClassVar[int] = 2
    rate_factor: ClassVar[float] = 1.0
    output_kind: ClassVar[str]
    problem_type: ClassVar[str] = "single_label_classification"
    predicts: ClassVar[str]
    evaluate: Callable[
        [Annotations, Mapping[str, Predictions], Mapping[str, AnnotatorEffects], Sequence[str], int], Evaluation
    ]
    cautions: ClassVar[tuple[Check, ...]] = ()
    main_score: ClassVar[str]
    higher_is_better: ClassVar[bool]
    slice_scores: ClassVar[tuple[str, ...]]
    class_noun: ClassVar[str] = "class"
    alpha_kind: ClassVar[str] = "nominal"
    disagreement_name: ClassVar[str] = "entropy"
    most_disputed: ClassVar[str] = "most disputed first"

    def has(self, feature: Feature) -> bool:
        return feature not in self.lacks

    def require(self, feature: Feature) -> None:
        if not self.has(feature):
            raise UnevenError(REFUSALS[feature].format(task=self.name))

    # Items and classes

    def check_items(self, *, have_options: bool) -> None:
        """Refuse items that a model for this task cannot take."""
        if have_options:
            raise UnevenError(
                f"The items have options, but the model's task is '{self.name}'. Train one on these items."
            )

    def classes_for(self, trained_on: tuple[str, ...], data: Annotations) -> tuple[str, ...]:
        """Those that a model predicts for these items."""
        return trained_on

    # Training

    def check_votes(self, data: Annotations) -> None:
        """Refuse votes from which nothing can be learned."""
        voted = np.flatnonzero(data.class_totals())
        is_early = len(data.classes) > 1 and data.labelled.sum() < _TOO_MANY_FOR_CHANCE
        # Among options, always the first can still teach what makes it the best.
        if len(voted) < 2 and not (data.most_options or is_early):
            raise UnevenError(
                f"Every vote is for one class, {quoted(data.classes[voted[0]])}, so there is nothing to learn. "
                "Check --label, or add items of another class."
            )

    def head_size(self, data: Annotations) -> int:
        return len(data.classes)

    def has_plain_items(self, data: Annotations, most_texts: int) -> bool:
        """Whether they are only texts, for fixed classes: a template or a hypothesis can take no more."""
        return self.has("frozen head") and data.texts_per_item <= most_texts and not data.has_mentions

    def compares_texts(self, data: Annotations) -> bool:
        """Whether an embedding model encodes an item's texts one by one."""
        return data.texts_per_item > 1

    def majority_targets(self, data: Annotations) -> csr_array | None:
        """By item and class, as one vote each; None if its votes have no majority."""
        return link_of(data).majorities(data)

    @abstractmethod
    def default_prompt(self, data: Annotations) -> str | None:
        """The wording for an encoder that fills masks, if the task has one."""

    def link_of_new_model(self, *, is_pretrained: bool) -> LinkName:
        return VOTING[self.name].link

    @abstractmethod
    def loss(self, data: Annotations, link: LinkName, *, label_smoothing: float) -> Loss: ...

    # Scoring

    def check_classes(self, predictions: Predictions, data: Annotations, name: str) -> None:
        matching.check_classes(predictions.classes, data, name)

    @abstractmethod
    def item_scores(self, data: Annotations, predictions: Predictions) -> Floats:
        """The main score of each item."""

    def score(self, data: Annotations, predictions: Predictions) -> float:
        """The main score of all items, with the sign that makes higher better."""
        return -float(self.item_scores(data, predictions).mean())

    # Reports

    def spread_of_votes(self, data: Annotations) -> float | None:
        """Their standard deviation, where one person can vote higher than another."""
        return float(data.chosen_labels["label"].to_numpy().std()) if data.ordinal else None

    def disagreement(self, data: Annotations) -> Floats:
        return data.entropies()

    def entropy_edges(self, data: Annotations) -> Floats:
        """For a histogram of the multi items."""
        return entropy_edges(data)

    def bar(self, shares: Floats) -> Ints:
        """Which of an item's shares are drawn side by side. None are, unless they sum to 1."""
        return np.zeros(0, np.int64)

    @abstractmethod
    def caption(self, names: Sequence[str], shares: Floats) -> str:
        """An item's answer in a few words."""
