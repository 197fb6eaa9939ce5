"""From members to one model: each head is fitted on the votes, and then the members' weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from uneven.data.types import Floats
from uneven.predictor.blend import Blend, Weighted
from uneven.predictor.head import Head
from uneven.predictor.model import Model
from uneven.predictor.provenance import MemberFacts
from uneven.predictor.seen import HeldOutItems
from uneven.scoring.calibration import items_to_calibrate_on
from uneven.scoring.links import link_of
from uneven.support.console import log
from uneven.training import head_fit
from uneven.training.held_out import FEWEST_HELD_OUT, HeldOutLogits
from uneven.training.members import Lineup, Member, with_fitted_head
from uneven.training.weights import Weights, fit_weights, out_of_fold

_HALVES = np.array([0.5, 0.5])


class Fitted(NamedTuple):
    """
    Attributes:
        tested: The items to calibrate and score on, with logits that owe nothing to their votes.
        is_calibrated: Whether a blend's weights and bias were fitted on all the items that a calibration would be.
    """

    model: Model[Any]
    tested: HeldOutLogits | None
    members: list[MemberFacts]
    is_calibrated: bool = False


def usual_weights(lineup: Lineup, start: Model[Any] | None) -> Weights:
    """Those of the blend to go on from, or else equal ones. A fine-tuned member counts as much as all the others."""
    if start is not None and isinstance(start.scorer, Blend):
        return Weights(np.array([member.weight for member in start.scorer.members]), start.scorer.bias)
    weights = np.ones(len(lineup.members))
    if lineup.is_fine_tuned:
        weights[0] = max(1, len(weights) - 1)
    return Weights(weights / weights.sum(), np.zeros(len(lineup.members[0].model.classes)))


def fitted_on_votes(members: Sequence[Member], usual: Weights, seed: int) -> Fitted:
    """The `usual` weights stand unless votes show better ones."""
    models, tests = zip(*(with_fitted_head(member, seed) for member in members), strict=True)
    left_out = tests[-1]  # only the first member can be fine-tuned, so the last has every item
    if len(members) > 1 and len(left_out.data) >= FEWEST_HELD_OUT and head_fit.can_cross_validate(left_out.data):
        weights, left_out = _weighed(tests, usual.of_members, seed)
        is_calibrated = bool(items_to_calibrate_on(left_out.data).all())
    else:
        weights, is_calibrated = usual, False
        left_out = left_out if len(members) == 1 else left_out.among(left_out.data[:0])
    model = replace(models[0], scorer=_scorer(members, models, weights), held_out=HeldOutItems().with_added(*left_out))

    tested = left_out.among(tests[0].data) if weights.of_members[0] else left_out
    if members[0].fits_head:
        tested = tested.among(tested.data[items_to_calibrate_on(tested.data)])
    is_too_few = len(tested.data) < (FEWEST_HELD_OUT if members[0].fits_head else 1)
    if is_too_few and members[0].fits_head and len(members[0].votes):
        log.warning("There are too few labelled items or groups to cross-validate, so nothing is calibrated.")
    facts = [
        MemberFacts(encoder=member.encoder, weight=float(weight), kl=_kl(own.among(tested.data)))
        for member, weight, own in zip(members, weights.of_members, tests, strict=True)
    ]
    return Fitted(model, None if is_too_few else tested, facts, is_calibrated)


def _weighed(tests: Sequence[HeldOutLogits], usual: Floats, seed: int) -> tuple[Weights, HeldOutLogits]:
    """The weights, and the blend's out-of-fold logits."""
    first, data = tests[0], tests[-1].data
    if first.data.ids == data.ids:
        logits, targets, link = np.array([each.logits for each in tests]), data.distributions(), link_of(data)
        blended = out_of_fold(logits, targets, usual, link, head_fit.folds_for(data, seed))
        return fit_weights(logits, targets, usual, link), HeldOutLogits(data, blended)

    # A fine-tuned member is weighed against the blend of the others, which stands in for it on its training items.
    others, of_others = _weighed(tests[1:], usual[1:] / usual[1:].sum(), seed)
    filled_in = of_others.logits.copy()
    filled_in[np.isin(data.ids, first.data.ids)] = first.among(data).logits
    halves, of_all = _weighed([HeldOutLogits(data, filled_in), of_others], _HALVES, seed)
    of_first, of_rest = halves.of_members
    return Weights(np.r_[of_first, of_rest * others.of_members], halves.bias + of_rest * others.bias), of_all


def _scorer(members: Sequence[Member], models: Sequence[Model[Any]], weights: Weights) -> Any:
    """Without the members that were dropped. If one is left, its head takes the weight in."""
    if len(members) == 1:
        return models[0].scorer
    parts = [
        Weighted(member.encoder, float(weight), model.scorer)
        for member, model, weight in zip(members, models, weights.of_members, strict=True)
    ]
    kept = [part for part in parts if part.weight] or parts[-1:]
    if len(kept) > 1:
        return Blend(tuple(kept), weights.bias)
    scorer: Any = kept[0].scorer
    head = scorer.linear_head()
    return scorer.with_head(Head(kept[0].weight * head.weight, kept[0].weight * head.bias + weights.bias))


def _kl(tested: HeldOutLogits) -> float | None:
    if not len(tested.data):
        return None
    link = link_of(tested.data)
    return float(link.kl(tested.data.distributions(), link.shares(tested.logits)).mean())
