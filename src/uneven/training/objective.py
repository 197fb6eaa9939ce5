"""From sampled items to a loss, for any task."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from uneven.data.annotations import Annotations
from uneven.data.joint import columns_of, parts_of
from uneven.data.types import Floats, Ints
from uneven.networks.network import Network
from uneven.predictor.model import Model
from uneven.tasks import TASKS
from uneven.training import mixup
from uneven.training.methods import Phase, Pool
from uneven.training.mixup import Batch
from uneven.training.settings import Settings


class Objective:
    def __init__(self, model: Model[Network], data: Annotations, settings: Settings) -> None:
        task = TASKS[data.task]
        self.network, self.data, self.settings = model.scorer, data, settings
        self._loss = task.loss(data, model.output.link, label_smoothing=float(settings.label_smoothing))
        self._majorities = task.majority_targets(data) if settings.targets == "majority" else None

    def loss(self, phase: Phase, step: int, drawn: Mapping[Pool, Ints], rows: int, rng: np.random.Generator) -> Tensor:
        """On the first `rows` items drawn from each pool. A further one only serves MixUp as a partner."""
        targets = [self._pseudo_labels(at) if pool == "unlabelled" else self._targets(at) for pool, at in drawn.items()]
        self.network.train()
        vectors = self._vectors(np.concatenate(list(drawn.values()))).split([len(at) for at in drawn.values()])
        batches = {
            pool: Batch(own_vectors, torch.from_numpy(own_targets).float().to(self.network.device))
            for pool, own_vectors, own_targets in zip(drawn, vectors, targets, strict=True)
        }
        return mixup.sum_of_terms(
            phase.terms,
            batches,
            self.network.logits_of_vectors,
            self._loss,
            rows=rows,
            ramped_weight=mixup.ramp(step, self.settings.ramp_steps, self.settings.mixup_weight),
            beta=self.settings.mixup_beta,
            rng=rng,
        )

    def _vectors(self, positions: Ints) -> Tensor:
        return self.network.vectors(self.data.to_items(positions), len(self.data.classes))

    def _targets(self, positions: Ints) -> Floats:
        if self._majorities is None:
            return self._loss.targets(self.data.counts[positions].toarray(), self.data.totals[positions])
        return self._loss.targets(self._majorities[positions].toarray(), np.ones(len(positions)))

    @torch.no_grad()
    def _pseudo_labels(self, positions: Ints) -> Floats:
        logits = self.network.eval().logits_of_vectors(self._vectors(positions))
        return self._loss.pseudo_labels(logits.cpu().double().numpy(), soft=self.settings.pseudo_labels == "soft")


class JointObjective(Objective):
    """For several questions that were joined: the sum of their losses, each on the items that answer it."""

    def __init__(self, model: Model[Network], data: Annotations, settings: Settings) -> None:
        super().__init__(model, data, settings)
        self._parts = [Objective(model, part, settings) for part in parts_of(data)]

    def loss(self, phase: Phase, step: int, drawn: Mapping[Pool, Ints], rows: int, rng: np.random.Generator) -> Tensor:
        (positions,) = drawn.values()
        logits = self.network.train().logits_of_vectors(self._vectors(positions))
        losses = []
        for part, columns in zip(self._parts, columns_of(self.data.asked.parts), strict=True):
            if len(answered := np.flatnonzero(part.data.labelled[positions])):
                targets = torch.from_numpy(part._targets(positions[answered])).float().to(self.network.device)
                losses.append(part._loss(logits[answered.tolist(), columns], targets) * len(answered) / rows)
        return torch.stack(losses).sum()
