"""The few calls of Label Studio's HTTP API that `send` needs."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any

import httpx

from uneven.support.console import log
from uneven.support.errors import UnevenError, quoted

TOKEN_VARIABLE = "LABEL_STUDIO_API_KEY"  # the one that Label Studio's own SDK reads

_TIMEOUT_SECONDS = 120
_TASKS_PER_PAGE = 100
_ATTEMPTS, _FIRST_PAUSE, _LONGEST_PAUSE = 8, 0.5, 300
_NOT_TAKEN = (408, 429)  # these say for sure that the request was not carried out


class NotFoundError(UnevenError):
    pass


class UnknownOutcomeError(UnevenError):
    """The request failed, but the server may have carried it out."""

    def __init__(self, message: str, response: httpx.Response | None) -> None:
        super().__init__(message)
        self.was_turned_away = response is not None and response.status_code == httpx.codes.SERVICE_UNAVAILABLE
        self.pause = _pause_after(response, 0)


class Client:
    """Takes either kind of token: a personal access token, or a legacy one."""

    def __init__(self, server: str, http: httpx.Client) -> None:
        self.server, self._http = server, http
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"[\w.=-]+", self._token, re.ASCII):
            raise UnevenError(f"Set {TOKEN_VARIABLE} to the access token from Label Studio's Account & Settings page.")
        self._signed_in: dict[str, str] = {}
        self._has_answered = False

    def call(self, method: str, path: str, body: Any = None, *, only_once: bool = False) -> Any:
        """It is tried again while the server is busy or failing. With `only_once`, never where it may have worked."""
        try:
            response = self._request(method, path, body, only_once) if self._signed_in else None
            if response is None or response.status_code == httpx.codes.UNAUTHORIZED:
                self._sign_in()
                response = self._request(method, path, body, only_once)
            return response.raise_for_status().json()
        except UnevenError:
            raise
        except httpx.HTTPStatusError as error:
            kind = NotFoundError if error.response.status_code == httpx.codes.NOT_FOUND else UnevenError
            raise kind(self._refusal(error.response, path)) from error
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

    def _request(self, method: str, path: str, body: Any, only_once: bool = False) -> httpx.Response:
        """No redirect is followed: it would turn a POST into a GET."""
        for attempt in count(1):
            response = None
            try:
                response = self._http.request(
                    method, self.server + path, json=body, headers=self._signed_in, timeout=_TIMEOUT_SECONDS
                )
            except httpx.TransportError as error:
                if only_once and not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                    raise UnknownOutcomeError(f"{self.server} broke off during {path}: {error}.", None) from error
                if attempt == _ATTEMPTS or not self._has_answered:  # the address may simply be wrong
                    raise
            else:
                self._has_answered = True
                if only_once and response.is_server_error:
                    raise UnknownOutcomeError(self._refusal(response, path), response)
                if attempt == _ATTEMPTS or not (response.is_server_error or response.status_code in _NOT_TAKEN):
                    break
            if (pause := _pause_after(response, attempt - 1)) > 2:
                log.info("%s is busy or failing. Trying again in %.0f seconds.", self.server, pause)
            time.sleep(pause)
        assert response is not None
        return response

    def _refusal(self, response: httpx.Response, path: str) -> str:
        status = response.status_code
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            return f"{self.server} refused the token in {TOKEN_VARIABLE}{_why_and_remedy(response)}"
        if status == httpx.codes.NOT_FOUND:
            return f"{self.server} has no {path}. Copy the address of Label Studio, or of the project, from a browser."
        if response.is_redirect:
            location = quoted(response.headers.get("Location"), width=200)
            return f"{self.server} redirects to {location}. Give the address that it leads to."
        reason = response.text.partition('"validation_errors":')[2] or response.text
        return f"{self.server} refused {path} with status {status}: {quoted(reason, width=400)}."


def _why_and_remedy(response: httpx.Response) -> str:
    detail = ""
    with suppress(ValueError, LookupError, TypeError):
        detail = str(response.json()["detail"])
    why = f": {quoted(detail, width=300)}." if detail else "."
    if "legacy" in detail.lower():
        return f"{why} Use a personal access token from Account & Settings, or have legacy tokens turned on."
    if response.status_code == httpx.codes.FORBIDDEN:
        return f"{why} Use the token of someone who may manage the project."
    return f"{why} Make a new one under Account & Settings."


def _pause_after(response: httpx.Response | None, failures: int) -> float:
    """What `Retry-After` says, in seconds or as a date. Without it the pause doubles each time."""
    told, pause = "" if response is None else response.headers.get("Retry-After", ""), 0.0
    with suppress(ValueError, OverflowError):
        pause = float(told) if re.fullmatch(r"[\d.]+", told) else parsedate_to_datetime(told).timestamp() - time.time()
    return min(pause if pause > 0 else _FIRST_PAUSE * 2.0**failures, _LONGEST_PAUSE)
