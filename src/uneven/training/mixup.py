"""MixUp, and the sum of a phase's loss terms."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uneven.training.methods import Pool, Term


class Batch(NamedTuple):
    vectors: Tensor
    targets: Tensor

    def rotated(self) -> "Batch":
        """Each row takes the place of the one before it."""
        return Batch(self.vectors.roll(-1, 0), self.targets.roll(-1, 0))

    def first(self, rows: int) -> "Batch":
        return Batch(self.vectors[:rows], self.targets[:rows])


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
    rows: int,
    ramped_weight: float,
    beta: float,
    rng: np.random.Generator,
) -> Tensor:
    """A phase's loss on the first `rows` of each batch; a further row only serves as a partner.

    The batches are in a random order, so a row's partner is simply the next one, and never the row itself.
    They are already encoded, so all terms together cost one pass through the head.
    """
    mixed = []
    for term in terms:
        batch = batches[term.pool].first(rows)
        if term.mixed_with is not None:
            partners = batches[term.mixed_with].rotated().first(rows)
            shares = torch.from_numpy(rng.beta(beta, beta, rows)).float().to(batch.targets.device)
            batch = mix(batch, partners, shares)
        mixed.append(batch)
    logits = head(torch.cat([batch.vectors for batch in mixed])).chunk(len(terms))
    losses = []
    for term, own_logits, batch in zip(terms, logits, mixed, strict=True):
        weight = ramped_weight if term.is_ramped else 1
        losses.append(weight * loss(own_logits, batch.targets))
    return torch.stack(losses).sum()
