"""What the commands that make a model show of it."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from uneven.api.classifier import Classifier, any_model
from uneven.predictor.model import Model
from uneven.predictor.rubric import Rubric, models_in
from uneven.support.errors import UnevenError

_LONGEST_NAME = 60


def save_or_rescue(classifier: Classifier, output: Path, *, force: bool) -> None:
    """The output was checked before the work, but may have changed since. A command's model is then kept beside it."""
    try:
        classifier.save(output, force=force)
    except UnevenError as error:
        names = (output.absolute().with_name(f"{output.name[:_LONGEST_NAME]}-{number}") for number in count(2))
        spare = next(name for name in names if not os.path.lexists(name))
        try:
            classifier.save(spare)
        except UnevenError:
            raise error from None
        raise UnevenError(f"{error} The model is saved in {spare} instead.") from error


def card_with_classes(classifier: Classifier) -> dict[str, Any]:
    card = classifier.card_
    return card if "questions" in card else {"classes": classifier.classes_.tolist()} | card


def calibration_of(classifier: Classifier) -> dict[str, Any]:
    if isinstance(model := any_model(classifier), Rubric):
        return {"questions": {name: _calibration(own) for name, own in model.models.items()}}
    return _calibration(model)


def promises_of(classifier: Classifier) -> Iterator[str]:
    models = models_in(any_model(classifier))
    for model in models:
        if bound := model.error_bound:
            question = f"{model.name}: " if len(models) > 1 else ""
            decides = f"now decides whole, familiar items from a top probability of {bound.threshold:.3f}"
            yield from (f"{question}`uneven predict` {decides}.", f"The promise: {bound.describe()}.")


def _calibration(model: Model[Any]) -> dict[str, Any]:
    calibration, bound = model.shares.calibration, model.error_bound
    bias = dict(zip(model.classes, calibration.bias, strict=False))
    return asdict(calibration) | {"bias": bias, "error_bound": bound and asdict(bound)}
