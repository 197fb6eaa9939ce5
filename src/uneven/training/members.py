"""An encoder with its head, and fitting that head. The model that is given never changes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.types import Bools, Ints, Vectors
from uneven.predictor.head import Head
from uneven.predictor.linear_scorer import CHARACTERS, ENCODERS, NO_ENCODER, LinearScorer
from uneven.predictor.model import Model, chunks_by_length, new_model_for
from uneven.predictor.shape import NO_TEXTS
from uneven.training import head_fit, ridge
from uneven.training.held_out import HeldOutLogits
from uneven.training.methods import Method
from uneven.training.settings import Settings

if TYPE_CHECKING:
    from uneven.training.fine_tuning import Tuning

_FEWEST_TEXTS_PER_BUCKET = 3  # what is particular to a text gets no weight, so the head does not give it away


@dataclass(frozen=True)
class Member:
    """
    Attributes:
        votes: The labelled items that the encoder was not just trained on.
        seen: Those of them that an earlier head was fitted on, which cannot test this one.
        fits_head: If not, the votes only test the head that training left.
        tuning: How pseudo-labelled items may train the encoder; None if it must stay frozen.
    """

    encoder: str
    model: Model[Any]
    votes: Annotations
    seen: Bools
    fits_head: bool = True
    tuning: Tuning | None = None


class Lineup(NamedTuple):
    """The members of a run. All else is about the first, which alone can be fine-tuned."""

    members: list[Member]
    method: Method
    effort: str | None
    settings: Settings
    is_fine_tuned: bool


@dataclass(frozen=True)
class Encoded:
    """The vectors of these items, computed as they are asked for."""

    scorer: Any
    data: Annotations

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, positions: Ints) -> Vectors:
        vectors = np.empty((len(positions), self.scorer.linear_head().weight.shape[1]), np.float32)
        for rows, items in chunks_by_length(self.data[positions], self.scorer.items_at_once, "Encoding"):
            vectors[rows] = self.scorer.fixed_vectors(items)
        if isinstance(self.scorer, LinearScorer) and self.scorer.encoder == CHARACTERS:
            vectors *= np.count_nonzero(vectors, axis=0) >= _FEWEST_TEXTS_PER_BUCKET
        return vectors


def linear_member(encoder: str, data: Annotations, start: Model[Any] | None) -> Member:
    """One whose encoder is no network."""
    if start is None:
        width = ENCODERS[encoder](data[:1].to_items()).shape[1]
        start = new_model_for(data, LinearScorer(encoder, Head.zeros(width, len(data.classes))))
        start.shape = NO_TEXTS if encoder == NO_ENCODER else start.shape
    votes = data[data.labelled]
    return Member(encoder, start.uncalibrated(), votes, start.seen.has(votes))


def with_fitted_head(member: Member, seed: int) -> tuple[Model[Any], HeldOutLogits]:
    """Also gives the items that can test it, with their out-of-fold logits."""
    model, votes = member.model, member.votes
    if not (len(votes) and member.fits_head):
        return model, HeldOutLogits(votes[~member.seen], model.logits(votes[~member.seen]))
    folds = np.where(member.seen, ridge.NEVER_LEFT_OUT, head_fit.folds_for(votes, seed))
    head, logits = head_fit.fit_head(
        Encoded(model.scorer, votes), votes.distributions(), folds, model.scorer.linear_head(), ridge.Classes.of(votes)
    )
    left_out = folds != ridge.NEVER_LEFT_OUT
    return replace(model, scorer=model.scorer.with_head(head)), HeldOutLogits(votes[left_out], logits[left_out])
