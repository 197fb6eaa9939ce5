"""What the server asks of a model: records for a request's items, and its card."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from uneven.data import items as item_table
from uneven.data.predictions import PredictionsByQuestion
from uneven.data.types import Item
from uneven.predictor.card import card_text
from uneven.predictor.model import Model
from uneven.predictor.rubric import AnyModel, Rubric
from uneven.predictor.rubric import models_in as models_in
from uneven.predictor.shape import PAIRS, TEXTS, Shape
from uneven.support.errors import UnevenError
from uneven.tasks import TASKS

Served = AnyModel
Record = dict[str, Any]

_MOST_OPTIONS = 100
_FORMS = {TEXTS: '"TEXT"', Shape(has_mention=True): '{"text", "mention"}'}


class Asked(NamedTuple):
    id: str
    item: Item


def checked(values: Sequence[Any], served: Served) -> list[Asked]:
    """Each mistake is found here, so that it cannot fail the other requests in a batch."""
    model = models_in(served)[0]
    asked = [_asked(value, position, model.shape or TEXTS) for position, value in enumerate(values)]
    items = [each.item for each in asked]
    item_table.check_one_shape(items)
    for item in items:
        shape = Shape.of_item(item)
        if (
            shape not in ([model.shape] if model.shape else [TEXTS, PAIRS])
            or bool(item.options) != TASKS[model.task].takes_options
        ):
            raise UnevenError(f"The model takes {_described(model)}, and each item must have that form.")
    if any(len(item.options) > _MOST_OPTIONS for item in items):
        raise UnevenError(f"An item may have at most {_MOST_OPTIONS} options.")
    return asked


def records_by_request(model: Served, requests: Sequence[Sequence[Asked]]) -> list[list[Record]]:
    """Requests go through the model together if they have as many texts and options."""
    together: dict[tuple[int, int], list[int]] = {}
    for number, request in enumerate(requests):
        shape = len(request[0].item.texts), max(len(each.item.options) for each in request)
        together.setdefault(shape, []).append(number)
    answers: list[list[Record]] = [[] for _ in requests]
    for numbers in together.values():
        asked = [each for number in numbers for each in requests[number]]
        predictions = _without_seen(model.predict_items([each.item for each in asked]))
        records = [record | {"id": each.id} for record, each in zip(predictions.records(), asked, strict=True)]
        bounds = pairwise(accumulate((len(requests[number]) for number in numbers), initial=0))
        for number, (start, stop) in zip(numbers, bounds, strict=True):
            answers[number] = records[start:stop]
    return answers


def _without_seen(predictions: Any) -> Any:
    """A client is not told which texts the model was trained on."""
    if isinstance(predictions, PredictionsByQuestion):
        return PredictionsByQuestion((name, _without_seen(own)) for name, own in predictions.items())
    return replace(predictions, seen=None)


def card_of(model: Served) -> dict[str, Any]:
    if isinstance(model, Rubric):
        cards = {name: card_of(own) for name, own in model.models.items()}
        return {"questions": cards, "text": card_text(*model.models.values())}
    described = {"task": model.task, "takes": model.shape and str(model.shape), "classes": model.classes}
    bound = asdict(model.error_bound) if model.error_bound else None
    return model.description | described | {"error_bound": bound, "text": card_text(model)}


def _asked(value: Any, position: int, shape: Shape) -> Asked:
    item_id, unread = position + 1, {"id"} if shape.embedding else {"id", "embedding"}
    if isinstance(value, dict):
        item_id = item_id if value.get("id") is None else value["id"]
        value = {key: part for key, part in value.items() if key not in unread and part is not None}
    return Asked(str(item_id), item_table.from_value(value, position))


def _described(model: Model[Any]) -> str:
    form = _FORMS.get(model.shape or TEXTS, "a list of texts")
    if model.shape and model.shape.embedding:
        form = '{"text", "embedding"}' if model.shape.texts else '{"embedding"}'
    return TASKS[model.task].item_form.format(shape=model.shape or "texts or text pairs", form=form)
