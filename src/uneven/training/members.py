"""An encoder with its head, and the steps that fit that head. No step changes the model that it is given."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.types import Bools, Ints, Vectors
from uneven.networks.network import Network
from uneven.predictor.model import Model, chunks_by_length
from uneven.predictor.seen import HeldOutItems
from uneven.scoring.calibration import items_to_calibrate_on
from uneven.support.console import log
from uneven.training import head_fit, ridge
from uneven.training.fine_tuning import Tuning
from uneven.training.held_out import FEWEST_HELD_OUT, HeldOutLogits


@dataclass(frozen=True)
class Member:
    """
    Attributes:
        votes: The labelled items that the encoder was not just trained on.
        seen: Those of them that an earlier head was fitted on, which cannot test this one.
        fits_head: If not, the votes only test the head that training left.
        tuning: How pseudo-labelled items may train the encoder; None if it must stay frozen.
    """

    model: Model[Network]
    votes: Annotations
    seen: Bools
    fits_head: bool = True
    tuning: Tuning | None = None


class Fitted(NamedTuple):
    """`tested` has the items to calibrate on, with logits from heads that did not see them."""

    model: Model[Network]
    tested: HeldOutLogits | None


@dataclass(frozen=True)
class Encoded:
    """The vectors of these items, computed as they are asked for."""

    network: Network
    data: Annotations

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, positions: Ints) -> Vectors:
        vectors = np.empty((len(positions), self.network.encoder.width), np.float32)
        for rows, items in chunks_by_length(self.data[positions], self.network.items_at_once, "Encoding"):
            vectors[rows] = self.network.fixed_vectors(items)
        return vectors


def fitted_on_votes(member: Member, seed: int) -> Fitted:
    model, votes = replace(member.model, held_out=HeldOutItems()), member.votes
    if not len(votes):
        return Fitted(model, None)
    if not member.fits_head:
        return Fitted(model, HeldOutLogits(votes[~member.seen], model.logits(votes[~member.seen])))

    folds = np.where(member.seen, ridge.NEVER_LEFT_OUT, head_fit.folds_for(votes, seed))
    head, logits = head_fit.fit_head(
        Encoded(model.scorer, votes), votes.distributions(), folds, model.scorer.linear_head(), ridge.Classes.of(votes)
    )
    left_out = np.flatnonzero(folds != ridge.NEVER_LEFT_OUT)
    held_out = HeldOutItems().with_added(votes[left_out], logits[left_out])
    model = replace(model, scorer=model.scorer.with_head(head), held_out=held_out)
    chosen = left_out[items_to_calibrate_on(votes[left_out])]
    if len(chosen) < FEWEST_HELD_OUT:
        log.warning("There are too few labelled items or groups to cross-validate, so nothing is calibrated.")
        return Fitted(model, None)
    return Fitted(model, HeldOutLogits(votes[chosen], logits[chosen]))
