"""The task `classify`: each person picks one of some fixed classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.data.task_names import TaskName
from uneven.data.types import ABSENT, Floats, Ints
from uneven.scoring import metrics
from uneven.scoring.cautions import about_accuracy, about_labels
from uneven.scoring.distributions import score_distributions
from uneven.scoring.links import SOFTMAX, LinkName
from uneven.tasks.base import HeadKind, Loss, Task

if TYPE_CHECKING:
    from torch import Tensor

_THINNEST_SEGMENT, _MOST_SEGMENTS = 0.005, 12
_LONGEST_WORDING = 160


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """Against a distribution per item. `smoothing` of it is spread over the classes that the item has."""

    smoothing: float = 0.0

    def pseudo_labels(self, logits: Floats, *, soft: bool) -> Floats:
        if soft:
            return SOFTMAX.shares(logits)
        one_hot: Floats = np.equal.outer(logits.argmax(axis=1), np.arange(logits.shape[1])).astype(float)
        return one_hot

    def __call__(self, logits: Tensor, targets: Tensor) -> Tensor:
        if self.smoothing:
            is_present = (logits > ABSENT / 2).float()
            uniform = is_present / is_present.sum(1, keepdim=True)
            targets = (1 - self.smoothing) * targets + self.smoothing * uniform
        return -(targets * logits.log_softmax(1)).sum(1).mean()


def prompt_for_several_texts(data: Annotations) -> str:
    """A pair loses its full stops to the tokenizer's template, so the prompt puts the last one back."""
    return "{text}? {mask}, {pair}." if data.texts_per_item == 2 else "{text}? {mask}, {pair}"


def text_and_wording(data: Annotations) -> str:
    """How a prompt begins. A long wording would crowd the text out, and braces would pass for its slots."""
    wording = " ".join((data.asked.wording or "").split())
    suits = 0 < len(wording) <= _LONGEST_WORDING and set(wording).isdisjoint("{}")
    return "{text} " + wording if suits else "{text}"


class Classify(Task):
    name: ClassVar[TaskName] = "classify"
    head: ClassVar[HeadKind] = "classes"
    output_kind = "distribution"
    predicts = Predictions.kind
    evaluate = staticmethod(score_distributions)
    cautions = (about_labels, about_accuracy)
    main_score = "kl"
    higher_is_better = False
    slice_scores = ("jsd", "kl", "accuracy")

    def default_prompt(self, data: Annotations) -> str | None:
        if data.has_mentions:
            return "{text} {mention} is a {mask}."
        if data.texts_per_item > 1:
            return prompt_for_several_texts(data)
        return text_and_wording(data) + " It is {mask}."

    def loss(self, data: Annotations, link: LinkName, *, label_smoothing: float) -> Loss:
        return CrossEntropy(label_smoothing)

    def item_scores(self, data: Annotations, predictions: Predictions) -> Floats:
        return metrics.kl(data.distributions(), predictions.probabilities)

    def bar(self, shares: Floats) -> Ints:
        largest = np.sort(np.argsort(-shares, kind="stable")[:_MOST_SEGMENTS])
        return largest[shares[largest] >= _THINNEST_SEGMENT]

    def caption(self, names: Sequence[str], shares: Floats) -> str:
        return f"{names[int(shares.argmax())]}: {shares.max():.0%}" if len(self.bar(shares)) else ""
