"""What a request must pass before it is parsed: the token, and the limits on its body."""

import asyncio
import base64
import binascii
import hmac
from contextlib import AsyncExitStack

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from uneven.serving import limits
from uneven.serving.task_bodies import may_hold_tasks, only_tasks

OPEN_PATHS = ("/health", "/docs", "/openapi.json")

_TOO_LARGE = f"The body may have at most {limits.BODY_BYTES:,} bytes. Send fewer items, or shorter ones."
_TOO_MANY_TASKS = f"{_TOO_LARGE} Label Studio's tasks may have {limits.BYTES_WITH_TASKS:,} bytes."


class _RefusedError(Exception):
    pass


class Guards:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token
        self._large_body = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        async with AsyncExitStack() as held:
            return await self._guarded(scope, receive, send, held)

    async def _guarded(self, scope: Scope, receive: Receive, send: Send, held: AsyncExitStack) -> None:
        headers = Headers(scope=scope)
        try:
            if self._token and scope["path"] not in OPEN_PATHS and not _has_token(headers, self._token):
                raise _RefusedError(401, "Send the server's token as: Authorization: Bearer TOKEN")
            body = await self._whole_body(scope["path"], headers, receive, held)
            pending: list[Message] = [{"type": "http.request", "body": body}]
        except _RefusedError as refusal:
            status, detail = refusal.args
            extra = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
            return await JSONResponse({"detail": detail}, status, extra)(scope, receive, send)

        async def replay() -> Message:
            return pending.pop() if pending else await receive()

        return await self._app(scope, replay, send)

    async def _whole_body(self, path: str, headers: Headers, receive: Receive, held: AsyncExitStack) -> bytes:
        if (stated := headers.get("content-length", "")).isdecimal() and int(stated[:20]) > limits.BYTES_WITH_TASKS:
            raise _RefusedError(413, _TOO_MANY_TASKS)
        body = bytearray()
        has_more = await _read_beyond(limits.BODY_BYTES, body, receive)
        if len(body) <= limits.BODY_BYTES:
            return bytes(body)
        if not may_hold_tasks(path, body):
            raise _RefusedError(413, _TOO_LARGE)
        await held.enter_async_context(self._large_body)
        if has_more:
            await _read_beyond(limits.BYTES_WITH_TASKS, body, receive)
        if len(body) > limits.BYTES_WITH_TASKS or not (tasks := await asyncio.to_thread(only_tasks, body)):
            raise _RefusedError(413, _TOO_MANY_TASKS)
        return tasks


def _has_token(headers: Headers, token: str) -> bool:
    """Label Studio can send only basic authentication, so the token may also be that password."""
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    given = credentials.strip().encode("latin-1")
    if scheme.lower() == "basic":
        try:
            given = base64.b64decode(given).partition(b":")[2]
        except binascii.Error:
            return False
    return scheme.lower() in ("basic", "bearer") and hmac.compare_digest(given, token.encode())


async def _read_beyond(limit: int, body: bytearray, receive: Receive) -> bool:
    """Add to the body until it ends or is over the limit. Says whether there is more."""
    has_more = True
    try:
        async with asyncio.timeout(limits.SECONDS_TO_WAIT):
            while has_more and len(body) <= limit:
                message = await receive()
                if message["type"] != "http.request":
                    raise _RefusedError(400, "The body was cut short.")
                body += message.get("body", b"")
                has_more = message.get("more_body", False)
    except TimeoutError as error:
        raise _RefusedError(408, f"The body did not arrive within {limits.SECONDS_TO_WAIT} seconds.") from error
    return has_more
