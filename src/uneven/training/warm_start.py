"""Going on from a model that is already trained."""

from dataclasses import replace
from typing import Any

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.types import Bools
from uneven.predictor.model import Model
from uneven.support.errors import UnevenError, as_flag
from uneven.support.markers import ONNX_FOLDER
from uneven.training.settings import Settings, settings_in

_BUILT_IN = ("prompt", "class_words", "vectors")
_FOR_THRESHOLD = ("labels_per_item", "threshold")
_ENOUGH_TO_TEST = 30


def prepare(model: Model[Any], data: Annotations, settings: Settings, *, has_dev: bool) -> tuple[Annotations, Settings]:
    """The data in the model's classes, and the settings with what the model brings, unless they state otherwise."""
    if model.scorer.folder_kind == ONNX_FOLDER:
        raise UnevenError("An export cannot be trained further. Go on from the model that it was made from.")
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
    data = model.in_own_classes(data)
    model.ordinal |= data.ordinal
    return data.with_question(levels=model.levels, ordinal=model.ordinal), settings


def unfit_to_test(model: Model[Any], held_out: Annotations) -> Bools:
    """The items that the earlier head was fitted on, unless too few would be left to calibrate on."""
    seen = model.seen.has(held_out)
    return seen if (~seen).sum() >= _ENOUGH_TO_TEST else np.zeros_like(seen)
