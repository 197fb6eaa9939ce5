"""Going on from a model that is already trained."""

from dataclasses import replace
from typing import Any

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.classes import positions_in
from uneven.data.types import Bools
from uneven.predictor.columns import with_rows
from uneven.predictor.model import Model
from uneven.predictor.seen import HeldOutItems
from uneven.scoring.links import link_of
from uneven.support.errors import UnevenError, as_flag
from uneven.support.markers import ONNX_FOLDER
from uneven.tasks import TASKS
from uneven.training.job import Job
from uneven.training.settings import Settings, settings_in

_BUILT_IN = ("prompt", "class_words", "vectors")
_FOR_THRESHOLD = ("labels_per_item", "threshold")
_ENOUGH_TO_TEST = 30


def prepared(job: Job, model: Model[Any]) -> Job:
    """With the model's classes and any new ones, and with the settings that it brings, unless others are stated."""
    data, asked = job.data, job.data.asked
    check_can_go_on(model, data)
    if model.task != data.task:
        raise UnevenError(f"The model's task is '{model.task}', but the data's is '{data.task}'. Set --task.")
    settings = inherited(model, job.settings, has_dev=job.dev is not None)
    model = replace(
        _with_new_classes(model, data),
        ordinal=model.ordinal or data.ordinal,
        wording=asked.wording or model.wording,
        descriptions={**model.descriptions, **asked.descriptions},
    )
    try:
        data = model.in_own_classes(data)
    except UnevenError as error:
        raise UnevenError(f"{error} If the class was added since, name it with --new-class.") from error
    data = data.with_question(levels=model.levels, ordinal=model.ordinal)
    return replace(job, data=data, settings=settings, start=model)


def check_can_go_on(model: Model[Any], data: Annotations) -> None:
    if model.scorer.folder_kind == ONNX_FOLDER:
        raise UnevenError("An export cannot be trained further. Go on from the model that it was made from.")
    model.check_fits(data)


def inherited(model: Model[Any], settings: Settings, *, has_dev: bool) -> Settings:
    if settings.label_smoothing == "entropy":
        raise UnevenError("Tuning label smoothing trains twice, so it cannot go on from a model. Give it a number.")
    earlier = settings_in(model.training) or Settings()
    for name in _BUILT_IN:
        if getattr(settings, name) not in (None, getattr(earlier, name)):
            raise UnevenError(f"{as_flag(name)} cannot change when training goes on from a model. Leave it out.")
    sets_threshold = has_dev or any(getattr(settings, name) is not None for name in _FOR_THRESHOLD)
    names = _BUILT_IN if sets_threshold else _BUILT_IN + _FOR_THRESHOLD
    return replace(settings, **{name: getattr(earlier, name) for name in names})


def _with_new_classes(model: Model[Any], data: Annotations) -> Model[Any]:
    """A new class starts with a logit that is the same for every item. The data's order holds if it has all classes."""
    new = data.asked.new_classes
    added = [name for name, at in zip(new, positions_in(model.classes, new), strict=True) if at is None]
    if not (added := [name for name in data.classes if name in added]):
        return model
    TASKS[model.task].require("new class")
    has_all = None not in positions_in(data.classes, model.classes) and len(data.classes) == len(
        model.classes + tuple(added)
    )
    classes = data.classes if has_all else (*model.classes, *added)
    rows = np.array([np.arange(len(model.classes)) == at for at in positions_in(model.classes, classes)], dtype=float)
    output = replace(model.uncalibrated().shares, effects=model.effects and model.effects.in_classes(classes))
    scorer = with_rows(model.scorer, link_of(data).centred(rows))
    return replace(model, scorer=scorer, output=output, classes=classes, labels=None, held_out=HeldOutItems())


def unfit_to_test(model: Model[Any], held_out: Annotations) -> Bools:
    """The items that the earlier head was fitted on, unless too few would be left to calibrate on."""
    seen = model.seen.has(held_out)
    return seen if (~seen).sum() >= _ENOUGH_TO_TEST else np.zeros_like(seen)
