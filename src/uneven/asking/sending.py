"""Sending the requests that have no reply yet, several at a time."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

from uneven.asking.endpoint import Endpoint
from uneven.asking.prompts import TOKENS_TO_THINK, Prompts, Request
from uneven.asking.replies import CUT, TOO_LONG, Reply, reply_in
from uneven.asking.store import Store, Stored
from uneven.support.console import log, progress
from uneven.support.errors import UnevenError, quoted

_FAILURES_TO_STOP = 20
_SECONDS_TO_FINISH = 5


class Sender:
    """Each request waits in a thread of its own. Only the caller's thread touches the store."""

    def __init__(self, endpoint: Endpoint, prompts: Prompts, store: Store) -> None:
        self.endpoint, self.prompts, self.store = endpoint, prompts, store
        self.running, self.used = 0, Counter[str]()
        self._arrivals: SimpleQueue[tuple[Request, Reply | Exception]] = SimpleQueue()
        self._needs_room = False  # whether the LLM thinks before it answers
        self._gaps_shown: set[str] = set()
        self._first_failures = 0

    def send(self, requests: Iterator[Request], total: int, concurrency: int) -> None:
        """One at a time until a reply has been usable, so that a mistake costs little."""
        with closing(self), progress("Asking", total) as advance:
            while True:
                width = concurrency if self.store.is_proven else 1
                if self.running < width and (request := next(requests, None)):
                    self._start(request)
                elif self.running:
                    advance(self._receive())
                else:
                    return

    def _start(self, request: Request) -> None:
        body, earlier = self.prompts.body(request), self.store.get(request.key)
        if earlier:
            body["temperature"] = 1  # or the same reply would come again
        if self._needs_room or (earlier and CUT in earlier.answers):
            body["max_tokens"] += TOKENS_TO_THINK
        self.running += 1  # first, since Ctrl-C can come while the thread starts
        threading.Thread(target=self._call, args=(request, body), daemon=True).start()

    def _receive(self) -> bool:
        """Returns whether a reply came that settles its request. One that does not is sent once more."""
        try:
            request, reply = self._arrivals.get(timeout=1)  # a wait without an end would not notice Ctrl-C
        except Empty:
            return False
        self.running -= 1
        if isinstance(reply, Exception):
            raise reply
        stored = self._keep(request, reply)
        if stored.is_settled:
            self._report_gap(stored, reply)
        else:
            self._start(request)
        return stored.is_settled

    def close(self) -> None:
        """After an error or Ctrl-C, the replies on their way are paid for, so they get a moment to arrive."""
        self.endpoint.stop()
        deadline = time.monotonic() + _SECONDS_TO_FINISH
        with suppress(Empty):
            for _ in range(self.running):
                request, reply = self._arrivals.get(timeout=max(deadline - time.monotonic(), 0))
                if isinstance(reply, Reply):
                    self._keep(request, reply)

    def _call(self, request: Request, body: dict[str, object]) -> None:
        try:
            self._arrivals.put((request, reply_in(self.endpoint.complete(body), request, self.prompts)))
        except Exception as error:
            self._arrivals.put((request, error))

    def _keep(self, request: Request, reply: Reply) -> Stored:
        earlier = self.store.get(request.key)
        if earlier and CUT in earlier.answers and not any(isinstance(answer, str) for answer in reply.answers):
            self._needs_room = True
        self.used.update(reply.used)
        return self.store.add(request.key, reply, tries=earlier.tries + 1 if earlier else 1)

    def _report_gap(self, stored: Stored, reply: Reply) -> None:
        reason = next((answer for answer in stored.answers if isinstance(answer, str)), None)
        if reason is None:
            return
        example = f"({reason}): {quoted(self.endpoint.without_key(reply.text), width=400)}"
        if reason not in self._gaps_shown:
            self._gaps_shown.add(reason)
            log.warning("A reply that leaves a gap %s", example)
        self._first_failures += reason != TOO_LONG and not self.store.is_proven
        if self._first_failures == _FAILURES_TO_STOP:
            self.store.reopen_gaps()
            raise UnevenError(
                f"None of the first {_FAILURES_TO_STOP} requests got a usable reply, so the run has stopped. The last "
                f"was {example}. See the prompt with --dry-run, or try another --llm or kind of --answers."
            )
