"""Going on from a model that is already trained."""

from dataclasses import replace

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.types import Bools
from uneven.networks.network import Network
from uneven.networks.transformer import TransformerEncoder
from uneven.predictor.model import Model
from uneven.support.console import log
from uneven.support.errors import UnevenError, as_flag, counted
from uneven.training.settings import Settings, settings_in

_BUILT_IN = ("prompt", "class_words", "vectors")
_FOR_THRESHOLD = ("labels_per_item", "threshold")
_ENOUGH_TO_TEST = 30


def prepare(
    model: Model[Network], data: Annotations, settings: Settings, *, has_dev: bool
) -> tuple[Annotations, Settings]:
    """The data in the model's classes, and the settings with what the model brings, unless they state otherwise."""
    model.check_fits(data)
    if model.task != data.task:
        raise UnevenError(f"The model's task is '{model.task}', but the data's is '{data.task}'. Set --task.")
    if settings.label_smoothing == "entropy":
        raise UnevenError("Tuning label smoothing trains twice, so it cannot go on from a model. Give it a number.")
    earlier = settings_in(model.training) or Settings()
    for name in _BUILT_IN:
        if getattr(settings, name) not in (None, getattr(earlier, name)):
            raise UnevenError(f"{as_flag(name)} cannot change when training goes on from a model. Leave it out.")
    sets_threshold = has_dev or any(getattr(settings, name) is not None for name in _FOR_THRESHOLD)
    inherited = _BUILT_IN if sets_threshold else _BUILT_IN + _FOR_THRESHOLD
    settings = replace(settings, **{name: getattr(earlier, name) for name in inherited})
    if isinstance(encoder := model.scorer.encoder, TransformerEncoder):
        encoder.set_limits(settings.max_length or encoder.config.max_length, settings.precision)
    data = model.in_own_classes(data)
    model.ordinal |= data.ordinal
    return data.with_question(levels=model.levels, ordinal=model.ordinal), settings


def has_own_head(network: Network) -> bool:
    """Whether its head came with a checkpoint."""
    return isinstance(network.encoder, TransformerEncoder) and network.encoder.readout == "classifier"


def unfit_to_test(model: Model[Network], held_out: Annotations) -> Bools:
    """The items that the earlier head was fitted on, unless too few would be left to calibrate on."""
    seen = model.seen.has(held_out)
    if seen.any() and (~seen).sum() < _ENOUGH_TO_TEST:
        log.warning("The earlier head saw %s, so their score is too good.", counted(int(seen.sum()), "held-out item"))
        return np.zeros_like(seen)
    return seen
