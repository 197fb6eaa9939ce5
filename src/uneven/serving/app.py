"""The routes."""

import json
import traceback
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any, TypeVar

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ConfigDict, Field, StrictInt

from uneven.api.requests import Served, card_of, checked, models_in, records_by_request
from uneven.serving import limits
from uneven.serving.batcher import Batcher, QueueFullError, Record
from uneven.serving.guards import Guards
from uneven.serving.label_studio import Question, suggestion_for
from uneven.serving.metrics import Counting, Metrics
from uneven.support.console import log
from uneven.support.errors import UnevenError

_PROBLEMS_SHOWN = 3
# FastAPI would hand requests and errors to any OpenTelemetry provider in the process.
_NO_TELEMETRY: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)

_T = TypeVar("_T")
# Describing each of half a million wrong entries would stall the server.
_ShortCircuitList = Annotated[list[_T], Field(fail_fast=True)]


class ItemObject(BaseModel):
    """An item with an id of its own, or with more than a text. Other keys are ignored."""

    id: StrictInt | str | None = None
    text: str | None = None
    text_pair: str | None = None
    options: _ShortCircuitList[str] | None = None
    mention: str | None = None
    embedding: Any = Field(None, description="A list of numbers, for a model that was trained with embeddings.")


class Task(BaseModel):
    data: dict[str, Any]


class Asking(BaseModel):
    """Give `items`. Label Studio gives `tasks` and `label_config` instead."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"items": ["not bad", {"id": "a7", "text": "sick!"}]}]})

    items: _ShortCircuitList[str | _ShortCircuitList[str] | ItemObject] | None = Field(
        None, max_length=limits.ITEMS_PER_REQUEST
    )
    tasks: _ShortCircuitList[Task] | None = None
    label_config: str = ""


class Setup(BaseModel):
    label_config: str = Field("", alias="schema")


class ForOneQuestion(BaseModel):
    label: str | None = Field(None, description="For the tasks classify and choose.")
    labels: list[str] | None = Field(None, description="For the tasks tick and tag.")
    probabilities: dict[str, float]
    decided: bool | None = Field(None, description="If the model has an error bound.")
    reason: str | None = Field(None, description="Why it is not decided: unsure, unfamiliar or cut.")


class Prediction(ForOneQuestion):
    id: str


class ForSeveralQuestions(BaseModel):
    id: str
    questions: dict[str, ForOneQuestion]


class Answer(BaseModel):
    predictions: list[Prediction | ForSeveralQuestions]


class _AsciiResponse(JSONResponse):
    """A message may quote half of a surrogate pair, which UTF-8 cannot hold."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False).encode()


def app_for(model: Served, name: str, token: str | None) -> FastAPI:
    app = FastAPI(
        title="uneven",
        version=version("uneven"),
        redoc_url=None,
        default_response_class=_AsciiResponse,
        telemetry=_NO_TELEMETRY,
    )
    batcher = Batcher(partial(_without_texts_in_errors, model))
    metrics = Metrics({each.name: each.classes for each in models_in(model)}, lambda: batcher.items_waiting)
    app.add_middleware(Guards, token=token)
    app.add_middleware(Counting, metrics=metrics)
    app.add_exception_handler(UnevenError, _refused)
    app.add_exception_handler(RequestValidationError, _malformed)
    app.add_exception_handler(QueueFullError, _busy)
    app.add_exception_handler(_ModelError, _failed)

    async def records_for(values: Sequence[Any]) -> list[Record]:
        records = await batcher.records_for(checked(values, model)) if values else []
        metrics.count_items(records)
        return records

    def questions_in(config: str) -> dict[str, Question]:
        """By the name that the model has for each."""
        models = models_in(model)
        texts = models[0].shape.texts if models[0].shape else None
        return {
            each.name: Question.in_config(config, each.classes, texts, each.name if len(models) > 1 else None)
            for each in models
        }

    async def suggestions_for(tasks: list[Task], config: str) -> list[Record | list[Record]]:
        questions, records = questions_in(config), []
        items = next(iter(questions.values())).items_of([task.data for task in tasks])
        values = list(items.values())
        for start in range(0, len(values), limits.ITEMS_PER_REQUEST):  # Label Studio cannot be told to send fewer
            records += await records_for(values[start : start + limits.ITEMS_PER_REQUEST])
        found = {at: suggestion_for(questions, record, name) for at, record in zip(items, records, strict=True)}
        return [found.get(at, []) for at in range(len(tasks))]

    refusals: dict[int | str, dict[str, Any]] = {
        200: {"model": Answer},
        401: {"description": "The token is missing or wrong."},
        413: {"description": f"The body has over {limits.BODY_BYTES:,} bytes."},
        422: {"description": "The items do not suit the model, or there are too many."},
        503: {"description": f"{limits.ITEMS_WAITING:,} items are waiting already."},
    }

    @app.post("/predict", responses=refusals)
    async def predict(asking: Asking) -> _AsciiResponse:
        """How people would split on each item."""
        if asking.items is not None:
            values = [each.model_dump() if isinstance(each, ItemObject) else each for each in asking.items]
            return _AsciiResponse({"predictions": await records_for(values)})
        if asking.tasks is None:
            raise UnevenError('The body must be {"items": [...]}.')
        if len(asking.tasks) > limits.TASKS_PER_REQUEST:
            raise UnevenError(f"A request takes at most {limits.TASKS_PER_REQUEST:,} tasks. Select fewer.")
        return _AsciiResponse({"results": await suggestions_for(asking.tasks, asking.label_config)})

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Needs no token."""
        return {"status": "UP"}

    @app.get("/card")
    async def card() -> dict[str, Any]:
        """What the model takes and gives, and how it was made. `text` is its README."""
        return card_of(model)

    @app.get("/metrics", response_class=Response)
    async def counts() -> Response:
        """For Prometheus: requests, latency, the queue, and items by class and by why they were not decided."""
        return Response(metrics.page(), media_type=CONTENT_TYPE_LATEST)

    @app.post("/setup", tags=["Label Studio"])
    async def setup(project: Setup) -> dict[str, str]:
        """Checks that the project asks what the model answers."""
        if project.label_config:
            questions_in(project.label_config)
        return {"model_version": name}

    @app.post("/webhook", tags=["Label Studio"])
    async def webhook() -> dict[str, str]:
        """Takes note of nothing: the server does not train."""
        return {"status": "ok"}

    return app


class _ModelError(Exception):
    pass


def _without_texts_in_errors(model: Served, requests: Sequence[Any]) -> list[list[Record]]:
    """An exception's message may quote a text, so only its kind and place are logged."""
    try:
        return records_by_request(model, requests)
    except Exception as error:
        log.error(
            "The model failed with %s:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        )
        raise _ModelError from None


async def _refused(request: Request, error: Exception) -> JSONResponse:
    return _AsciiResponse({"detail": str(error)}, 422)


async def _malformed(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    problems = (f"{'.'.join(map(str, each['loc'][:3]))}: {each['msg']}" for each in error.errors()[:_PROBLEMS_SHOWN])
    expected = 'Expected JSON such as {"items": ["a text"]}, with Content-Type: application/json.'
    return _AsciiResponse({"detail": f"{'; '.join(problems)}. {expected}"}, 422)


async def _busy(request: Request, error: Exception) -> JSONResponse:
    return _AsciiResponse({"detail": "Too many items are waiting. Try again."}, 503, {"Retry-After": "1"})


async def _failed(request: Request, error: Exception) -> JSONResponse:
    return _AsciiResponse({"detail": "The model failed. The server's log says where."}, 500)
