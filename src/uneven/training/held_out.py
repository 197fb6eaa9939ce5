"""What is fitted on items that training did not see: calibration, the model's weight against votes, a tag threshold."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.splits import hold_out
from uneven.data.tag_predictions import as_tags
from uneven.data.types import Bools, Floats
from uneven.predictor.model import Model
from uneven.predictor.outputs import LabelSet, Shares
from uneven.predictor.provenance import HeldOut
from uneven.scoring import tagging
from uneven.scoring.calibration import fit_calibration, multi_speak_for_all
from uneven.scoring.links import link_of
from uneven.scoring.posterior import concentration_for
from uneven.support.console import log
from uneven.support.errors import counted
from uneven.training.head_fit import folds_for
from uneven.training.settings import Settings

FEWEST_HELD_OUT = 5

_ENOUGH_HELD_OUT, _MOST_HELD_OUT = 50, 2000
_USUAL_SHARE = 0.15
_SINGLE_PER_HELD_OUT = 2
_ITEMS_FOR_THRESHOLD = 300


class HeldOutLogits(NamedTuple):
    """Items with logits from a model that was not fitted on them."""

    data: Annotations
    logits: Floats

    def among(self, others: Annotations) -> "HeldOutLogits":
        is_among = np.isin(self.data.ids, others.ids)
        return HeldOutLogits(self.data[is_among], self.logits[is_among])


def divided(
    data: Annotations, seen: Bools, share: float | None, seed: int, *, for_head: bool = False
) -> tuple[Annotations, Annotations]:
    """The items to train on, and those held out, which are never `seen` ones.

    That is a share of the multi items, but enough to calibrate on: where they are few, single items make up the number.

    Multi items teach more when a head is fitted to them than when the encoder learns them by heart. So `for_head`,
    as many are held out as leaves the encoder enough single items; but if they cannot speak for all, any items will do.
    """
    multi_first = not for_head or multi_speak_for_all(data)
    multi = int(data.multi.sum()) if multi_first else 0
    labelled = int(data.labelled.sum())
    spare = min(multi, int(data.single.sum()) // _SINGLE_PER_HELD_OUT) if for_head and share is None else 0
    share = _USUAL_SHARE if share is None else share
    enough = min(_ENOUGH_HELD_OUT, round(share * labelled))
    size = max(round(share * (multi or labelled)), enough, spare)
    held = np.zeros(len(data), dtype=bool)
    candidates = np.flatnonzero(data.labelled & ~seen)
    if size and len(candidates):
        rng = np.random.default_rng(seed)
        held[candidates] = hold_out(data[candidates], min(size, _MOST_HELD_OUT), rng, multi_first=multi_first)
    if held.sum() < FEWEST_HELD_OUT:
        if share:
            log.warning("There are too few labelled items or groups to hold any out, so nothing is calibrated.")
        return data, data[:0]
    return data[~held], data[held]


def fitted_output(uncalibrated: Shares, tested: HeldOutLogits, *, calibrates: bool) -> Shares:
    calibration = uncalibrated.calibration
    if calibrates:
        calibration = fit_calibration(tested.logits, tested.data)
        log.info("Calibrated on %s: %s.", counted(len(tested.data), "held-out item"), calibration.describe())
    concentration = concentration_for(calibration.apply(tested.logits), tested.data)
    return replace(uncalibrated, calibration=calibration, concentration=concentration)


def scores(tested: HeldOutLogits, seed: int, *, calibrates: bool) -> HeldOut:
    """Each item's calibration, and the prior that it is compared with, come from the other folds."""
    data, link, folds = tested.data, link_of(tested.data), folds_for(tested.data, seed)
    human, predicted, prior = data.distributions(), link.shares(tested.logits), np.empty_like(tested.logits)
    for fold in np.unique(folds):
        own = folds == fold
        others = own if own.all() else ~own  # one group cannot be divided
        if calibrates:
            predicted[own] = fit_calibration(tested.logits[others], data[others]).apply(tested.logits[own])
        # An item's worth of even shares, so that a class that only this fold has is not impossible.
        prior[own] = (human[others].sum(axis=0) + link.shares(0 * human[:1])) / (others.sum() + 1)
    kl, prior_kl = (float(link.kl(human, shares).mean()) for shares in (predicted, prior))
    log.info("On the held-out items KL is %.3f, against %.3f for the prior, which ignores the text.", kl, prior_kl)
    if kl >= prior_kl:
        log.warning("The model does not beat the prior. It may need more items, more steps or another encoder.")
    return HeldOut(items=len(data), kl=kl, prior_kl=prior_kl)


def label_threshold(
    model: Model[Any], output: LabelSet, data: Annotations, dev: Annotations | None, settings: Settings
) -> float:
    if settings.threshold is not None:
        return settings.threshold
    if dev is not None and settings.labels_per_item is None:
        threshold = tagging.best_threshold(model.predict(dev), dev)
        log.info("The threshold %.4f has the best F1 on %s.", threshold, counted(len(dev), "dev item"))
        return threshold
    if settings.labels_per_item is None and output.link == "sigmoid":
        return 0.5
    size = settings.labels_per_item or float(data.totals[data.labelled].mean())
    if settings.labels_per_item is None:
        log.warning(
            "Predicting %.1f labels per item, as many as were recorded. If items really have more, "
            "say how many with --labels-per-item, or give fully labelled items with --dev.",
            size,
        )
    # Unlabelled items come first: the model is surer of the labelled ones than it will be of new ones.
    order = np.random.default_rng(0).permutation(len(data))
    sample = order[np.argsort(data.labelled[order], kind="stable")][:_ITEMS_FOR_THRESHOLD]
    return as_tags(model.predict(data[sample])).threshold_for(size)
