"""What the server counts for Prometheus, and logs of refusals. Neither holds anything that a client wrote."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from http import HTTPStatus

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from uneven.serving.batcher import Record

_ROUTES = ("/predict", "/health", "/card", "/metrics", "/setup", "/webhook", "/docs", "/openapi.json")

# It has a level of its own, since the server silences the other notices, which may quote a text.
_refusals = logging.getLogger("uneven.refusals")
_refusals.setLevel(logging.WARNING)


class Metrics:
    def __init__(self, classes: Mapping[str, Sequence[str]], items_waiting: Callable[[], int]) -> None:
        """`classes` has those of each question."""
        self._classes = {question: set(own) for question, own in classes.items()}
        self._registry = registry = CollectorRegistry()
        self._requests = Counter("uneven_requests", "Requests answered.", ["route", "status"], registry=registry)
        self._seconds = Histogram("uneven_request_seconds", "Time to answer.", ["route"], registry=registry)
        self._items = Counter("uneven_items", "Items predicted.", registry=registry)
        self._labels = Counter("uneven_labels", "Items by predicted class.", ["question", "label"], registry=registry)
        self._undecided = Counter("uneven_undecided", "Items not decided.", ["question", "reason"], registry=registry)
        Gauge("uneven_items_waiting", "Items that wait for the model.", registry=registry).set_function(items_waiting)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def count_items(self, records: Iterable[Record]) -> None:
        for record in records:
            self._items.inc()
            for question, answer in (record.get("questions") or dict.fromkeys(self._classes, record)).items():
                # An item's own options are the client's text, and no classes.
                for label in self._classes[question].intersection(answer.get("labels", [answer.get("label")])):
                    self._labels.labels(question, label).inc()
                if reason := answer.get("reason"):
                    self._undecided.labels(question, reason).inc()

    def page(self) -> bytes:
        return generate_latest(self._registry)


class Counting:
    """The middleware that sees each request's status."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        route = scope["path"] if scope["path"] in _ROUTES else "other"
        start, status = time.perf_counter(), HTTPStatus.INTERNAL_SERVER_ERROR

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = HTTPStatus(message.get("status", status))
            await send(message)

        try:
            return await self._app(scope, receive, noting_status)
        finally:
            self._metrics.count_request(route, status.value, time.perf_counter() - start)
            if status >= HTTPStatus.BAD_REQUEST:
                _refusals.warning("Refused a request (route: %s): %d %s.", route, status, status.phrase)
