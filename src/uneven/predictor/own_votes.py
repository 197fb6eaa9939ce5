"""A model's predictions combined with the items' own votes, each of which must count once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.machines import with_only
from uneven.data.predictions import Predictions
from uneven.data.types import Floats
from uneven.predictor.model import Model
from uneven.predictor.outputs import Shares
from uneven.scoring import posterior
from uneven.scoring.links import link_of
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted
from uneven.tasks import TASKS

_WEIGHT_OF_USUAL_SHARES = 1.0  # in votes, where no multi items show it


def with_own_votes(model: Model[Any], data: Annotations, machines: Sequence[str]) -> Predictions:
    """A model echoes the votes that it was trained on. Such items take their held-out logits, or else no model."""
    TASKS[model.task].require("own votes")
    whole, data = with_only(data, machines), model.own_question(data)
    if data.soft.any():
        raise UnevenError("Some items have probabilities, but --with-votes needs to know how many votes they have.")
    model.check_knows_its_texts("--with-votes")
    model.check_fits(data)
    model.check_task(data)
    data = model.in_own_classes(model.as_own_task(data))
    logits, alone = model.unseen_logits(data)
    predictions = model.from_logits(logits, with_only(data, machines), whole)

    shares = predictions.probabilities
    weights = np.full(len(data), _weight_of_model(model.shares, shares[~alone], data[~alone]))
    if alone.any():
        log.warning(
            "The model was trained on %s, which are therefore estimated from their votes alone.",
            counted(int(alone.sum()), "item"),
        )
        shares[alone] = _usual_shares(data, shares)[alone]
        weights[alone] = posterior.concentration_for(shares[alone], data[alone]) or _WEIGHT_OF_USUAL_SHARES
    combined = posterior.with_votes(replace(predictions, probabilities=shares), data, weights)
    return model.marked(combined, data.to_items(), decides=False)


def _weight_of_model(output: Shares, shares: Floats, data: Annotations) -> float:
    concentration = output.concentration or posterior.concentration_for(shares, data)
    if concentration is None:
        concentration = posterior.USUAL_CONCENTRATION
        log.warning("The model has been tried on no multi items, so its weight against votes is a guess.")
    log.info("The model counts as %.1f votes on each item.", concentration)
    return concentration


def _usual_shares(data: Annotations, predicted: Floats) -> Floats:
    """Each class's share of all the votes. An option that an item lacks stays at 0."""
    usual = (data.distributions().sum(axis=0) + 0.5) / (data.labelled.sum() + 1) * (predicted > 0)
    return link_of(data).normalised(usual)
