"""What the commands that make a model show of it."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from uneven.api.classifier import Classifier, any_model
from uneven.predictor.model import Model
from uneven.predictor.rubric import Rubric, models_in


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
