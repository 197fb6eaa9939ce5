"""From sampled items to a loss, for any task."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uneven.data.annotations import Annotations
from uneven.data.types import Ints
from uneven.models.model import Model
from uneven.training import losses
from uneven.training.losses import Batch
from uneven.training.methods import Phase, Pool
from uneven.training.settings import Settings

_SHARE_OF_BEST = 0.25  # a softmax over tags has no natural threshold, so its pseudo-labels are those near the best


@dataclass
class Objective:
    model: Model
    data: Annotations
    settings: Settings

    def __post_init__(self) -> None:
        by_majority = self.settings.targets == "majority" and self.data.task != "tag"
        self._majorities = self.data.majorities() if by_majority else None

    def loss(self, phase: Phase, step: int, drawn: Mapping[Pool, Ints], rng: np.random.Generator) -> Tensor:
        targets = [self._pseudo_labels(at) if pool == "unlabelled" else self._targets(at) for pool, at in drawn.items()]
        self.model.network.train()
        vectors = self._vectors(np.concatenate(list(drawn.values()))).chunk(len(drawn))
        return losses.sum_of_terms(
            phase.terms,
            dict(zip(drawn, map(Batch, vectors, targets), strict=True)),
            self.model.network.logits,
            self._batch_loss,
            ramped_weight=losses.ramp(step, self.settings.ramp_steps, self.settings.mixup_weight),
            beta=self.settings.mixup_beta,
            rng=rng,
        )

    def _vectors(self, positions: Ints) -> Tensor:
        return self.model.network.vectors(self.data.to_items(positions), len(self.data.classes))

    def _batch_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        if self.model.link == "sigmoid":
            return losses.binary_cross_entropy_by_level(logits, targets, self.data.levels)
        return losses.cross_entropy(logits, targets, float(self.settings.label_smoothing))

    def _targets(self, positions: Ints) -> Tensor:
        if self._majorities is not None:
            counts = np.equal.outer(self._majorities[positions], np.arange(len(self.data.classes)))
        else:
            counts = self.data.counts[positions].astype(np.float32).toarray()
        return self._normalised(torch.from_numpy(counts).float().to(self.model.network.device))

    @torch.no_grad()
    def _pseudo_labels(self, positions: Ints) -> Tensor:
        model = self.model
        probabilities = model.probabilities(model.network.eval().logits(self._vectors(positions)))
        if self.settings.pseudo_labels == "soft":
            return probabilities
        if model.task != "tag":
            return losses.predicted_set(probabilities)
        if model.link == "sigmoid":
            return losses.predicted_set(probabilities, 0.5)
        return self._normalised(losses.predicted_set(probabilities / probabilities.amax(1, True), _SHARE_OF_BEST))

    def _normalised(self, counts: Tensor) -> Tensor:
        return counts if self.model.link == "sigmoid" else counts / counts.sum(1, keepdim=True)
