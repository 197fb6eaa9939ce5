"""Whether an error bound still holds, from new votes on decided items."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uneven.analysis.monitoring.results import BoundCheck
from uneven.analysis.monitoring.traffic import Drawn, are_decided_unseen
from uneven.data import draws
from uneven.data.annotations import Annotations
from uneven.data.clusters import independent_items
from uneven.data.predictions import Predictions
from uneven.data.types import Bools, Floats, Item
from uneven.predictor.model import Model
from uneven.scoring import sampling
from uneven.scoring.error_bound import errors_of

_RISK = 0.05  # of either wrong verdict


def audit_mark(models: Sequence[Model[Any]]) -> str:
    """It names the bounds, since a random draw of what one model decides is none of what another does."""
    bounds = [(bound.threshold, bound.items, bound.error) for each in models if (bound := each.error_bound)]
    return draws.AUDITED + hashlib.sha256(repr(bounds).encode()).hexdigest()[:6]


def checked_bound(
    model: Model[Any], data: Annotations, predictions: Predictions, mark: str, traffic: Sequence[Drawn]
) -> BoundCheck:
    """`data` has the model's classes. `traffic` is a sample of the decided items of other files."""
    bound, reference = model.error_bound, model.output.reference
    assert bound, "only a model with a bound is monitored"
    assert reference, "it is stored with the bound"
    is_decided, is_audited = are_decided_unseen(predictions), draws.listed(data, mark)
    is_voted = is_decided & data.labelled
    check = BoundCheck(unanswered=int((is_audited & is_decided & ~data.labelled).sum()))
    if not is_voted.any():
        why = "no vote is on a decided item that the model has not seen" if data.labelled.any() else None
        return replace(check, bound_withheld=why)

    # An audit is not diluted with other votes, which may be older. Items that people skipped can still bias it.
    has_record = is_audited if (is_voted & is_audited).any() else draws.listed(data, draws.RANDOM)
    is_assumed = not (is_voted & has_record).any()
    drawn = is_decided & (~draws.picked(data) if is_assumed else has_record)
    sample, others = drawn & data.labelled, drawn & ~data.labelled
    if sample.any() and _stand_out(model.name, data, predictions, sample, others, traffic):
        sample = np.zeros(len(data), dtype=bool)
    check = replace(check, voted_items=int(sample.sum()), not_random=int((is_voted & ~sample).sum()))
    if not sample.any():
        return replace(
            check, bound_withheld="the voted items are no random draw of what this model decides in this traffic"
        )

    error = float(errors_of(predictions.best[sample], data[sample]).mean())
    low, high = _interval(error, independent_items(data[sample].clusters))
    dissent = reference.dissent_with(data.votes_per_item[sample])
    check = replace(check, decided_error=error, error_interval=(low, high), dissent=dissent, assumes_random=is_assumed)
    if low > bound.max_error + dissent:
        return replace(check, bound_holds=False)
    if high > bound.max_error:
        return check
    if is_assumed and not model.knows_its_texts:
        why = "an export cannot tell if it was trained on these items, unless its original lies in the same folder"
        return replace(check, bound_withheld=why)
    return replace(check, bound_holds=True)


def _stand_out(
    name: str, data: Annotations, predictions: Predictions, sample: Bools, others: Bools, traffic: Sequence[Drawn]
) -> bool:
    """Whether the sample plainly differs from the other decided items."""
    drawn = [row for row in traffic if name in row.probabilities]
    rows = np.r_[np.flatnonzero(sample), np.flatnonzero(others)]
    items = [*data.to_items(rows), *(row.item for row in drawn)]
    shares = [*predictions.probabilities[rows], *(row.probabilities[name] for row in drawn)]
    clusters = data.clusters[rows]
    clusters = np.r_[clusters, len(data) + np.arange(len(drawn))]
    traits = np.array([_traits(item, own, len(predictions.classes)) for item, own in zip(items, shares, strict=True)])
    return sampling.stands_out(np.arange(len(items)) < sample.sum(), traits, clusters)


def _traits(item: Item, shares: Floats, classes: int) -> Floats:
    length = np.log1p(len(item.text)) if item.text else np.nan
    return np.concatenate([[length, shares.max()], np.r_[shares, np.zeros(classes)][:classes]])


def _interval(error: float, items: float) -> tuple[float, float]:
    """Clopper and Pearson's. Neither count need be whole."""
    from scipy.special import betaincinv

    wrong, right = error * items, (1 - error) * items
    low = betaincinv(wrong, right + 1, _RISK) if wrong else 0.0
    return float(low), float(betaincinv(wrong + 1, right, 1 - _RISK) if right else 1.0)
