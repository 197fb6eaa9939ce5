"""The task `tick`: each person ticks any of a fixed list of boxes, and an empty box means no."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import BoxPredictions, Predictions
from uneven.data.types import Floats
from uneven.scoring.boxes import score_boxes
from uneven.scoring.cautions import about_labels
from uneven.scoring.links import SIGMOID, LinkName
from uneven.support.errors import UnevenError
from uneven.tasks.base import Loss, Task
from uneven.tasks.classify import prompt_for_several_texts, text_and_wording

if TYPE_CHECKING:
    from torch import Tensor

_MOST_IN_A_CAPTION, _SMALLEST_IN_A_CAPTION = 6, 0.1


@dataclass(frozen=True)
class BinaryCrossEntropy(Loss):
    """Against the share of people who ticked each box. `smoothing` moves those shares towards a half."""

    smoothing: float = 0.0

    def pseudo_labels(self, logits: Floats, *, soft: bool) -> Floats:
        return SIGMOID.shares(logits) if soft else (logits > 0).astype(float)

    def __call__(self, logits: Tensor, targets: Tensor) -> Tensor:
        targets = (1 - self.smoothing) * targets + self.smoothing / 2
        softplus = logits.logaddexp(logits.new_zeros(()))
        return (softplus - logits * targets).sum(1).mean()


class Tick(Task):
    name = "tick"
    lacks = ("error bound", "smoothing", "gold accuracy", "comparing", "scale")
    most_classes = 1000
    takes_sets = True
    head = "boxes"
    usual_epochs, rate_factor = 3, 5 / 3  # most boxes are empty on most items, so a step teaches little
    output_kind = "box-shares"
    problem_type = "multi_label_classification"
    predicts = BoxPredictions.kind
    evaluate = staticmethod(score_boxes)
    cautions = (about_labels,)
    main_score = "cross_entropy"
    higher_is_better = False
    slice_scores = ("cross_entropy", "mean_absolute_error")
    class_noun, alpha_kind = "box", "over all boxes"

    def check_votes(self, data: Annotations) -> None:
        if not data.class_totals().any():
            raise UnevenError("No vote ticks any box, so there is nothing to learn. Check --label.")

    def default_prompt(self, data: Annotations) -> str | None:
        if data.texts_per_item > 1:
            return prompt_for_several_texts(data)
        return text_and_wording(data) + " This is about {mask}."

    def loss(self, data: Annotations, link: LinkName, *, label_smoothing: float) -> Loss:
        return BinaryCrossEntropy(label_smoothing)

    def item_scores(self, data: Annotations, predictions: Predictions) -> Floats:
        return SIGMOID.cross_entropy(data.distributions(), predictions.probabilities)

    def spread_of_votes(self, data: Annotations) -> float:
        """In boxes ticked."""
        return float(data.votes["labels"].list.len().to_numpy().std())

    def entropy_edges(self, data: Annotations) -> Floats:
        return np.linspace(0, data.entropies()[data.multi].max() or 1, 21)

    def caption(self, names: Sequence[str], shares: Floats) -> str:
        likeliest = np.argsort(-shares, kind="stable")[:_MOST_IN_A_CAPTION]
        return ", ".join(
            f"{names[box]} {shares[box]:.0%}" for box in likeliest if shares[box] >= _SMALLEST_IN_A_CAPTION
        )
