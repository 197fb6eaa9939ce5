"""Deadlines that uvicorn lacks. Without them, a client that goes silent keeps its connection for good."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

from uneven.serving import limits


class WithDeadlines(H11Protocol):
    _for_headers: asyncio.TimerHandle | None = None
    _for_reading: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_headers()

    def on_response_complete(self) -> None:
        self._await_headers()
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._for_reading = self.loop.call_later(limits.SECONDS_TO_WAIT, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        _cancel(self._for_reading)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        _cancel(self._for_headers)
        _cancel(self._for_reading)

    def _await_headers(self) -> None:
        last_request = self.cycle

        def give_up() -> None:
            if self.cycle is last_request:
                self.transport.abort()

        _cancel(self._for_headers)
        self._for_headers = self.loop.call_later(limits.SECONDS_TO_WAIT, give_up)


def _cancel(timer: asyncio.TimerHandle | None) -> None:
    if timer:
        timer.cancel()
