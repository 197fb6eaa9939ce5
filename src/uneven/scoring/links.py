"""From logits to shares of people and back: a softmax over classes, or a sigmoid for each box."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.majorities import box_credit, majority_credit, top_credit
from uneven.data.splits import draw_votes, whole_counts
from uneven.data.types import Floats, Ints
from uneven.scoring.metrics import SMALLEST_PROBABILITY

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from torch import Tensor

_SMALLEST_SHARE = 1e-6  # keeps a logit finite

LinkName = Literal["softmax", "sigmoid"]


class Link(ABC):
    """Each method takes a row per item. Under either link, cross entropy has the gradient `predicted - human`."""

    name: ClassVar[LinkName]

    @abstractmethod
    def shares(self, logits: Floats) -> Floats: ...

    @abstractmethod
    def logits(self, shares: Floats) -> Floats: ...

    @abstractmethod
    def centred(self, logits: Floats) -> Floats:
        """Without any part that makes no difference to the shares."""

    @abstractmethod
    def change(self, shares: Floats, direction: Floats) -> Floats:
        """The derivative of the shares as the logits move in a direction."""

    @abstractmethod
    def cross_entropy(self, human: Floats, predicted: Floats) -> Floats: ...

    @abstractmethod
    def loss_of_logits(self, human: Floats, logits: Floats) -> Floats:
        """Cross entropy that stays exact where a share is too small to be held, as an optimiser needs it."""

    @abstractmethod
    def outcomes(self, amounts: Floats, totals: Floats | Ints | float = 1.0) -> Floats:
        """Shares or counts with a row per question: the item itself, or each of its boxes with `no` and `yes`."""

    @abstractmethod
    def per_class(self, outcomes: Floats, classes: int) -> Floats:
        """Undoes `outcomes`. Any further axes stay."""

    @abstractmethod
    def normalised(self, weights: Floats, floor: float = 0.0) -> Floats:
        """As shares. Where they must sum to 1, each first gets `floor` added."""

    @abstractmethod
    def labels(self, shares: Floats) -> Floats:
        """1 for each class that these shares choose. A tie splits the credit."""

    @abstractmethod
    def majorities(self, data: Annotations) -> csr_array:
        """By item and class, 1 for what the majority chose."""

    @abstractmethod
    def errors(self, votes: Floats, predicted: Floats) -> Floats:
        """How much of each vote, from 0 to 1, the predicted `labels` get wrong."""

    @abstractmethod
    def in_favour(self, shares: Floats) -> Floats:
        """How strongly an answer speaks for each class."""

    @abstractmethod
    def of_tensor(self, logits: Tensor) -> Tensor:
        """`shares`, for a graph that is exported."""

    def undone(self, shares: Floats, smallest: float) -> Floats:
        """Logits that give these shares back."""
        return np.log(np.maximum(shares, smallest))

    def unscaled(self, logits: Floats) -> Floats:
        """The part of each class's logit that must stay when the scale of the logits changes."""
        return np.zeros(logits.shape[1])

    def comparisons(self, classes: int) -> int:
        """How many separate shares so many classes have. Of two that sum to 1, each mirrors the other."""
        return 1 if classes == 2 else classes

    def drawn(self, counts: Floats, totals: Ints, sizes: Ints, rng: np.random.Generator) -> Floats:
        """The counts of so many of each item's votes, drawn without replacement."""
        outcomes = whole_counts(self.outcomes(counts, totals), rng)
        kept = draw_votes(outcomes, np.repeat(sizes, len(outcomes) // max(1, len(sizes))), rng)
        return self.per_class(kept.astype(float), counts.shape[1])

    def kl(self, human: Floats, predicted: Floats) -> Floats:
        return np.maximum(self.cross_entropy(human, predicted) - self.cross_entropy(human, human), 0)


class Softmax(Link):
    name = "softmax"

    def shares(self, logits: Floats) -> Floats:
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        shares: Floats = weights / weights.sum(axis=1, keepdims=True)
        return shares

    def logits(self, shares: Floats) -> Floats:
        return self.centred(np.log(shares + _SMALLEST_SHARE))

    def centred(self, logits: Floats) -> Floats:
        centred: Floats = logits - logits.mean(axis=1, keepdims=True)
        return centred

    def change(self, shares: Floats, direction: Floats) -> Floats:
        change: Floats = shares * (direction - (shares * direction).sum(axis=1, keepdims=True))
        return change

    def cross_entropy(self, human: Floats, predicted: Floats) -> Floats:
        losses: Floats = -(human * _log(predicted)).sum(axis=-1)
        return losses

    def loss_of_logits(self, human: Floats, logits: Floats) -> Floats:
        below_top = logits - logits.max(axis=1, keepdims=True)
        log_shares = below_top - np.log(np.exp(below_top).sum(axis=1, keepdims=True))
        losses: Floats = -(human * log_shares).sum(axis=1)
        return losses

    def outcomes(self, amounts: Floats, totals: Floats | Ints | float = 1.0) -> Floats:
        return amounts

    def per_class(self, outcomes: Floats, classes: int) -> Floats:
        return outcomes

    def normalised(self, weights: Floats, floor: float = 0.0) -> Floats:
        shares: Floats = (weights + floor) / (weights + floor).sum(axis=1, keepdims=True)
        return shares

    def labels(self, shares: Floats) -> Floats:
        return top_credit(shares)

    def majorities(self, data: Annotations) -> csr_array:
        return majority_credit(data)

    def errors(self, votes: Floats, predicted: Floats) -> Floats:
        errors: Floats = 1 - (votes * self.labels(predicted)).sum(axis=1)
        return errors

    def in_favour(self, shares: Floats) -> Floats:
        return shares

    def of_tensor(self, logits: Tensor) -> Tensor:
        return logits.softmax(1)


class Sigmoid(Link):
    name = "sigmoid"

    def shares(self, logits: Floats) -> Floats:
        return np.exp(-np.logaddexp(0, -logits))

    def logits(self, shares: Floats) -> Floats:
        return np.log((shares + _SMALLEST_SHARE) / (1 - shares + _SMALLEST_SHARE))

    def centred(self, logits: Floats) -> Floats:
        return logits

    def change(self, shares: Floats, direction: Floats) -> Floats:
        return shares * (1 - shares) * direction

    def cross_entropy(self, human: Floats, predicted: Floats) -> Floats:
        losses: Floats = self.cross_entropy_by_box(human, predicted).sum(axis=-1)
        return losses

    def loss_of_logits(self, human: Floats, logits: Floats) -> Floats:
        losses: Floats = (np.logaddexp(0, logits) - human * logits).sum(axis=1)
        return losses

    def cross_entropy_by_box(self, human: Floats, predicted: Floats) -> Floats:
        return -human * _log(predicted) - (1 - human) * _log(1 - predicted)

    def outcomes(self, amounts: Floats, totals: Floats | Ints | float = 1.0) -> Floats:
        return np.stack([np.reshape(totals, (-1, 1)) - amounts, amounts], axis=-1).reshape(-1, 2)

    def per_class(self, outcomes: Floats, classes: int) -> Floats:
        return outcomes[:, 1].reshape(-1, classes, *outcomes.shape[2:])

    def normalised(self, weights: Floats, floor: float = 0.0) -> Floats:
        return weights

    def labels(self, shares: Floats) -> Floats:
        return box_credit(shares)

    def majorities(self, data: Annotations) -> csr_array:
        from scipy.sparse import csr_array

        return csr_array(self.labels(data.distributions()))

    def errors(self, votes: Floats, predicted: Floats) -> Floats:
        errors: Floats = np.abs(votes - self.labels(predicted)).mean(axis=1)
        return errors

    def in_favour(self, shares: Floats) -> Floats:
        """An empty box speaks against itself."""
        return 2 * shares - 1

    def of_tensor(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def undone(self, shares: Floats, smallest: float) -> Floats:
        return super().undone(shares, smallest) - super().undone(1 - shares, smallest)

    def unscaled(self, logits: Floats) -> Floats:
        """How common each box is."""
        usual: Floats = logits.mean(axis=0)
        return usual

    def comparisons(self, classes: int) -> int:
        return classes


SOFTMAX, SIGMOID = Softmax(), Sigmoid()
LINKS: dict[LinkName, Link] = {link.name: link for link in (SOFTMAX, SIGMOID)}


def link_of(data: Annotations) -> Link:
    return LINKS[data.voting.link]


def _log(shares: Floats) -> Floats:
    return np.log(np.maximum(shares, SMALLEST_PROBABILITY))
