"""The few calls of Label Studio's HTTP API that `send` needs."""

import os
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import httpx

from uneven.support.errors import UnevenError, quoted

TOKEN_VARIABLE = "LABEL_STUDIO_API_KEY"  # the one that Label Studio's own SDK reads

_TIMEOUT_SECONDS = 120
_TASKS_PER_PAGE = 100


class Client:
    """Takes either kind of token: a personal access token, or a legacy one."""

    def __init__(self, server: str, http: httpx.Client) -> None:
        self.server, self._http = server, http
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"[\w.=-]+", self._token, re.ASCII):
            raise UnevenError(f"Set {TOKEN_VARIABLE} to the access token from Label Studio's Account & Settings page.")
        self._signed_in: dict[str, str] = {}

    def call(self, method: str, path: str, body: Any = None) -> Any:
        try:
            response = self._request(method, path, body) if self._signed_in else None
            if response is None or response.status_code == httpx.codes.UNAUTHORIZED:
                self._sign_in()
                response = self._request(method, path, body)
            return response.raise_for_status().json()
        except httpx.HTTPStatusError as error:
            raise UnevenError(self._refusal(error.response, path)) from error
        except (httpx.RequestError, httpx.InvalidURL) as error:
            raise UnevenError(f"Cannot reach {self.server}: {error}. Check that Label Studio runs there.") from error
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

    def _sign_in(self) -> None:
        """A personal access token is a JWT, which is traded for one that lasts a few minutes."""
        self._signed_in = {}
        if "." in self._token:
            traded = self._request("POST", "/api/token/refresh/", {"refresh": self._token}).raise_for_status()
            self._signed_in = {"Authorization": f"Bearer {traded.json()['access']}"}
        else:
            self._signed_in = {"Authorization": f"Token {self._token}"}

    def _request(self, method: str, path: str, body: Any) -> httpx.Response:
        """No redirect is followed: it would turn a POST into a GET."""
        return self._http.request(
            method, self.server + path, json=body, headers=self._signed_in, timeout=_TIMEOUT_SECONDS
        )

    def _refusal(self, response: httpx.Response, path: str) -> str:
        status = response.status_code
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            return f"{self.server} refused the token in {TOKEN_VARIABLE}. Make a new one under Account & Settings."
        if status == httpx.codes.NOT_FOUND:
            return f"{self.server} has no {path}. Copy the address of Label Studio, or of the project, from a browser."
        if response.is_redirect:
            location = quoted(response.headers.get("Location"), width=200)
            return f"{self.server} redirects to {location}. Give the address that it leads to."
        reason = response.text.partition('"validation_errors":')[2] or response.text
        return f"{self.server} refused {path} with status {status}: {quoted(reason, width=400)}."
