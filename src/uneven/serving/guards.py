"""What a request must pass before it is parsed: the token, and the limits on its body."""

import asyncio
import base64
import binascii
import hmac

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from uneven.serving import limits

OPEN_PATHS = ("/health", "/docs", "/openapi.json")

_TOO_LARGE = f"The body may have at most {limits.BODY_BYTES:,} bytes. Send fewer items, or shorter ones."


class _RefusedError(Exception):
    pass


class Guards:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            if self._token and scope["path"] not in OPEN_PATHS and not _has_token(headers, self._token):
                raise _RefusedError(401, "Send the server's token as: Authorization: Bearer TOKEN")
            pending = [await _whole_body(headers, receive)]
        except _RefusedError as refusal:
            status, detail = refusal.args
            extra = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
            return await JSONResponse({"detail": detail}, status, extra)(scope, receive, send)

        async def replay() -> Message:
            return pending.pop() if pending else await receive()

        return await self._app(scope, replay, send)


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


async def _whole_body(headers: Headers, receive: Receive) -> Message:
    if (stated := headers.get("content-length", "")).isdecimal() and int(stated[:20]) > limits.BODY_BYTES:
        raise _RefusedError(413, _TOO_LARGE)
    body, has_more = bytearray(), True
    try:
        async with asyncio.timeout(limits.SECONDS_FOR_BODY):
            while has_more:
                message = await receive()
                if message["type"] != "http.request":
                    raise _RefusedError(400, "The body was cut short.")
                body += message.get("body", b"")
                has_more = message.get("more_body", False)
                if len(body) > limits.BODY_BYTES:
                    raise _RefusedError(413, _TOO_LARGE)
    except TimeoutError as error:
        raise _RefusedError(408, f"The body did not arrive within {limits.SECONDS_FOR_BODY} seconds.") from error
    return {"type": "http.request", "body": bytes(body)}
