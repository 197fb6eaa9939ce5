"""The few calls of Label Studio's HTTP API that `send` needs."""

import json
import os
import re
from collections.abc import Iterator
from http import HTTPStatus
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from uneven.support.errors import UnevenError, quoted

TOKEN_VARIABLE = "LABEL_STUDIO_API_KEY"  # the one that Label Studio's own SDK reads

_TIMEOUT_SECONDS = 120
_TASKS_PER_PAGE = 100


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would take the token to another address, and turn a POST into a GET."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


class Client:
    """Takes either kind of token: a personal access token, or a legacy one."""

    def __init__(self, server: str) -> None:
        self.server = server
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"[\w.=-]+", self._token, re.ASCII):
            raise UnevenError(f"Set {TOKEN_VARIABLE} to the access token from Label Studio's Account & Settings page.")
        self._opener = build_opener(_NoRedirects)
        self._authorization: str | None = None

    def call(self, method: str, path: str, body: Any = None) -> Any:
        try:
            return self._call_signed_in(method, path, body)
        except HTTPError as error:
            raise UnevenError(self._refusal(error, path)) from error
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            raise UnevenError(f"Cannot reach {self.server}: {reason}. Check that Label Studio runs there.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise UnevenError(f"{self.server} does not answer as Label Studio does. Check the address.") from error

    def tasks(self, project: int) -> Iterator[dict[str, Any]]:
        """All of a project's tasks, with their annotations."""
        seen = 0
        for page in count(1):
            query = f"project={project}&fields=all&page={page}&page_size={_TASKS_PER_PAGE}"
            found = self.call("GET", f"/api/tasks/?{query}")
            yield from found["tasks"]
            seen += len(found["tasks"])
            if not found["tasks"] or seen >= found["total"]:
                return

    def _call_signed_in(self, method: str, path: str, body: Any) -> Any:
        if self._authorization is not None:
            try:
                return self._request(method, path, body, self._authorization)
            except HTTPError as error:
                if error.code != HTTPStatus.UNAUTHORIZED:
                    raise
        self._authorization = self._sign_in()
        return self._request(method, path, body, self._authorization)

    def _sign_in(self) -> str:
        """A personal access token is a JWT, which is traded for one that lasts a few minutes."""
        if "." not in self._token:
            return f"Token {self._token}"
        return "Bearer " + str(self._request("POST", "/api/token/refresh/", {"refresh": self._token}, None)["access"])

    def _request(self, method: str, path: str, body: Any, authorization: str | None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        request = Request(self.server + path, content, {"Content-Type": "application/json"}, method=method)
        if authorization:
            request.add_header("Authorization", authorization)
        with self._opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
            return json.load(response)

    def _refusal(self, error: HTTPError, path: str) -> str:
        if error.code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return f"{self.server} refused the token in {TOKEN_VARIABLE}. Make a new one under Account & Settings."
        if error.code == HTTPStatus.NOT_FOUND:
            return f"{self.server} has no {path}. Copy the address of Label Studio, or of the project, from a browser."
        if error.code < HTTPStatus.BAD_REQUEST:
            location = quoted(error.headers.get("Location"), width=200)
            return f"{self.server} redirects to {location}. Give the address that it leads to."
        text = error.read(10_000).decode(errors="replace")
        reason = text.partition('"validation_errors":')[2] or text
        return f"{self.server} refused {path} with status {error.code}: {quoted(reason, width=400)}."
