"""What every task has: its targets and loss, its output, and its metrics and baselines."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

from uneven.data.annotations import Annotations
from uneven.data.predictions import PredictionKind, Predictions
from uneven.data.task_names import TaskName
from uneven.data.types import Floats
from uneven.scoring.annotator_effects import AnnotatorEffects
from uneven.scoring.links import LinkName
from uneven.scoring.results import Evaluation

if TYPE_CHECKING:
    from torch import Tensor

# A head has a row of weights per class, one row that scores each option, or a fixed vector for each class's name.
HeadKind = Literal["classes", "options", "names"]


class Loss(ABC):
    """A loss with the targets that it takes. It uses only the methods of tensors, so that a task imports no torch."""

    @abstractmethod
    def targets(self, counts: Floats, votes: Floats) -> Floats:
        """What items teach that have so many votes for each class, and so many in all."""

    @abstractmethod
    def pseudo_labels(self, logits: Floats, *, soft: bool) -> Floats:
        """What unlabelled items teach, given the model's own logits for them."""

    @abstractmethod
    def __call__(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The mean over a batch."""


class Task(ABC):
    """
    Attributes:
        most_classes: The limit on the classes in a file.
        takes_sets: Whether a vote may have several labels.
        can_be_ordinal: Whether the classes may be a scale.
        has_distribution: Whether an item's votes make one distribution, to measure agreement and entropy on.
        head: The kind of last layer that a transformer gets.
        can_freeze: Whether a head on a frozen encoder can learn it, which planning needs too.
        usual_epochs, rate_factor: How long a transformer trains by default, and how much faster than its usual rate.
        output_kind: The kind of output that its models have.
        link: From logits to probabilities.
        predicts: The kind of predictions that it scores.
        main_score: The score that says whether a model is good, as `Evaluation` names it.
        slice_scores: Those that a breakdown shows.
    """

    name: ClassVar[TaskName]
    most_classes: ClassVar[int] = 10_000
    takes_sets: ClassVar[bool] = False
    can_be_ordinal: ClassVar[bool] = False
    has_distribution: ClassVar[bool]
    head: ClassVar[HeadKind]
    can_freeze: ClassVar[bool] = False
    usual_epochs: ClassVar[int] = 2
    rate_factor: ClassVar[float] = 1.0
    output_kind: ClassVar[str]
    link: ClassVar[LinkName] = "softmax"
    predicts: ClassVar[PredictionKind]
    main_score: ClassVar[str]
    higher_is_better: ClassVar[bool]
    slice_scores: ClassVar[tuple[str, ...]]

    @abstractmethod
    def default_prompt(self, data: Annotations) -> str | None:
        """The wording for an encoder that fills masks, if the task has one."""

    def link_of_new_model(self, *, is_pretrained: bool) -> LinkName:
        return self.link

    @abstractmethod
    def loss(self, data: Annotations, link: LinkName, *, label_smoothing: float) -> Loss: ...

    @abstractmethod
    def evaluate(
        self,
        data: Annotations,
        models: Mapping[str, Predictions],
        effects: Mapping[str, AnnotatorEffects],
        *,
        by: Sequence[str],
        seed: int,
    ) -> Evaluation:
        """The models' metrics beside the baselines'. All items are labelled, and in the predictions' order."""

    @abstractmethod
    def item_scores(self, data: Annotations, predictions: Predictions) -> Floats:
        """The main score of each item."""

    @abstractmethod
    def score(self, data: Annotations, predictions: Predictions) -> float:
        """The main score of all items, with the sign that makes higher better."""
