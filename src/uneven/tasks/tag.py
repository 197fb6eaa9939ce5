"""The task `tag`: an item has a set of labels from a large vocabulary, of which only some were recorded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.data.tag_predictions import TagPredictions
from uneven.data.types import Floats, Level
from uneven.scoring import tagging
from uneven.scoring.label_sets import score_label_sets
from uneven.scoring.links import SIGMOID, LinkName
from uneven.tasks.base import Loss, Task
from uneven.tasks.classify import CrossEntropy
from uneven.tasks.features import REFUSALS

if TYPE_CHECKING:
    from torch import Tensor

_SHARE_OF_BEST = 0.25  # a softmax over tags has no natural threshold, so its pseudo-labels are those near the best


class SetCrossEntropy(CrossEntropy):
    """A softmax over the vocabulary, which never calls a label wrong for being unrecorded."""

    def pseudo_labels(self, logits: Floats, *, soft: bool) -> Floats:
        probabilities = super().pseudo_labels(logits, soft=True)
        if soft:
            return probabilities
        is_near_best = probabilities > _SHARE_OF_BEST * probabilities.max(axis=1, keepdims=True)
        return self.targets(is_near_best.astype(float), is_near_best.sum(axis=1))


@dataclass(frozen=True)
class BinaryCrossEntropyByLevel(Loss):
    """One mean per granularity, over the items with a label there: the others' silence is no evidence."""

    levels: Sequence[Level]

    def targets(self, counts: Floats, votes: Floats) -> Floats:
        return counts

    def pseudo_labels(self, logits: Floats, *, soft: bool) -> Floats:
        probabilities = SIGMOID.shares(logits)
        if soft:
            return probabilities
        labels = (probabilities > 0.5).astype(float)
        labels[np.arange(len(logits)), logits.argmax(axis=1)] = 1
        return labels

    def __call__(self, logits: Tensor, targets: Tensor) -> Tensor:
        softplus = logits.logaddexp(logits.new_zeros(()))
        errors = softplus - logits * targets
        loss = logits.new_zeros(())
        for _, start, stop in self.levels:
            has_label = targets[:, start:stop].amax(1) > 0
            of_items = errors[:, start:stop].mean(1)[has_label]
            loss = loss + of_items.sum() / max(1, len(of_items))
        return loss


class Tag(Task):
    name = "tag"
    lacks = tuple(feature for feature in REFUSALS if feature not in ("class words", "gold accuracy"))
    auto_method = "plain"  # it has no shares to fit on held-out items, so none are held out
    most_classes = 1_000_000
    takes_sets = True
    head = "names"
    output_kind = "label-set"
    predicts = TagPredictions.kind
    evaluate = staticmethod(score_label_sets)
    main_score = "f1"
    higher_is_better = True
    slice_scores = ("precision", "recall", "f1")
    disagreement_name, most_disputed = "", "those with most labels first"

    def compares_texts(self, data: Annotations) -> bool:
        return False

    def majority_targets(self, data: Annotations) -> None:
        return None

    def check_classes(self, predictions: Predictions, data: Annotations, name: str) -> None:
        """A file of predictions names only the labels that it predicts."""

    def default_prompt(self, data: Annotations) -> str | None:
        return "{text} {mention} is a {mask}." if data.has_mentions else "{text} This is about {mask}."

    def link_of_new_model(self, *, is_pretrained: bool) -> LinkName:
        """An encoder that starts from nothing is the model of Choi et al., which has a sigmoid per label."""
        return "softmax" if is_pretrained else "sigmoid"

    def loss(self, data: Annotations, link: LinkName, *, label_smoothing: float) -> Loss:
        if link == "sigmoid":
            return BinaryCrossEntropyByLevel(data.levels or [Level("all", 0, len(data.classes))])
        return SetCrossEntropy(label_smoothing)

    def item_scores(self, data: Annotations, predictions: Predictions) -> Floats:
        values = tagging.per_item(predictions, data)
        return tagging.f1(values["precision"], values["recall"])

    def score(self, data: Annotations, predictions: Predictions) -> float:
        values = tagging.per_item(predictions, data)
        return float(
            tagging.f1(tagging.mean_of_defined(values["precision"]), tagging.mean_of_defined(values["recall"]))
        )

    def disagreement(self, data: Annotations) -> Floats:
        return data.totals

    def caption(self, names: Sequence[str], shares: Floats) -> str:
        return ", ".join(names)
