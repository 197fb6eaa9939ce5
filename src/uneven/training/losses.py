"""Losses, pseudo-labels and MixUp."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uneven.data.types import Level
from uneven.models.network import ABSENT
from uneven.training.methods import Pool, Term


class Batch(NamedTuple):
    vectors: Tensor
    targets: Tensor


def cross_entropy(logits: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
    """Against a distribution per item. `smoothing` of it is spread over the classes that the item has."""
    if smoothing:
        present = (logits > ABSENT / 2).float()
        targets = (1 - smoothing) * targets + smoothing * present / present.sum(1, keepdim=True)
    return functional.cross_entropy(logits, targets)


def binary_cross_entropy_by_level(logits: Tensor, targets: Tensor, levels: Sequence[Level]) -> Tensor:
    """One mean per granularity, over the items with a label there: the others' silence is no evidence."""
    loss = logits[:, 0].sum() * 0
    for _, start, stop in levels or [Level("all", 0, logits.shape[1])]:
        wanted = targets[:, start:stop]
        speaks = wanted.amax(1) > 0
        errors = functional.binary_cross_entropy_with_logits(logits[:, start:stop], wanted, reduction="none")
        loss = loss + errors.mean(1)[speaks].sum() / speaks.sum().clamp(min=1)
    return loss


def predicted_set(probabilities: Tensor, threshold: float = 1.0) -> Tensor:
    """The best class and all others above the threshold, as zeros and ones."""
    return (probabilities > threshold).float().scatter_(1, probabilities.argmax(1, keepdim=True), 1.0)


def mix(first: Batch, second: Batch, shares: Tensor) -> Batch:
    """Row i is `shares[i]` of the first batch's row i, and the rest of the second's."""

    def blend(one: Tensor, other: Tensor) -> Tensor:
        return torch.lerp(other, one, shares.view(-1, *[1] * (one.ndim - 1)))

    return Batch(blend(first.vectors, second.vectors), blend(first.targets, second.targets))


def ramp(step: int, ramp_steps: int, final_weight: float) -> float:
    return final_weight * min(1.0, step / ramp_steps) if ramp_steps else final_weight


def sum_of_terms(
    terms: Sequence[Term],
    batches: Mapping[Pool, Batch],
    head: Callable[[Tensor], Tensor],
    loss: Callable[[Tensor, Tensor], Tensor],
    *,
    ramped_weight: float,
    beta: float,
    rng: np.random.Generator,
) -> Tensor:
    """A phase's loss. The batches are already encoded, so all terms together cost one pass through the head."""
    mixed = []
    for term in terms:
        batch = batches[term.pool]
        if term.mixed_with is not None:
            size = len(batch.targets)
            partners = torch.from_numpy(rng.permutation(size))
            shares = torch.from_numpy(rng.beta(beta, beta, size)).float().to(batch.targets.device)
            batch = mix(batch, Batch(*(part[partners] for part in batches[term.mixed_with])), shares)
        mixed.append(batch)
    logits = head(torch.cat([batch.vectors for batch in mixed])).chunk(len(terms))
    parts = zip(terms, logits, mixed, strict=True)
    return torch.stack(
        [loss(own, batch.targets) * (ramped_weight if term.is_ramped else 1) for term, own, batch in parts]
    ).sum()
