"""Requests that arrive while the model is busy are answered together, in its next batch."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from uneven.serving import limits

Record = dict[str, Any]
# From the items of several requests to the records for each.
Predict = Callable[[Sequence[Any]], list[list[Record]]]


class QueueFullError(Exception):
    pass


class _Waiting(NamedTuple):
    items: Any
    answer: asyncio.Future[list[Record]]


class Batcher:
    """It lives on the event loop, and only the model runs in a thread."""

    def __init__(self, predict: Predict) -> None:
        self._predict = predict
        self._waiting: deque[_Waiting] = deque()
        self.items_waiting = 0
        self._worker: asyncio.Task[None] | None = None

    async def records_for(self, items: Any) -> list[Record]:
        if self.items_waiting + len(items) > limits.ITEMS_WAITING:
            raise QueueFullError
        request = _Waiting(items, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        self.items_waiting += len(items)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await request.answer

    async def _work(self) -> None:
        while self._waiting:
            batch = self._next_batch()
            try:
                answers = await asyncio.to_thread(self._predict, [request.items for request in batch])
            except Exception as error:
                for request in (request for request in batch if not request.answer.done()):
                    request.answer.set_exception(error)
                continue
            for request, records in zip(batch, answers, strict=True):
                if not request.answer.done():  # its client may have gone
                    request.answer.set_result(records)

    def _next_batch(self) -> list[_Waiting]:
        batch, size = [], 0
        while self._waiting and size < limits.ITEMS_PER_REQUEST:
            batch.append(self._waiting.popleft())
            size += len(batch[-1].items)
        self.items_waiting -= size
        return batch
