"""An OpenAI-compatible endpoint: which key it gets, which parameters it takes, and what its errors mean."""

import os
import re
import threading
import time
from typing import Any
from urllib.parse import SplitResult, urlsplit

from pydantic import ValidationError

from uneven.asking.prompts import TOKENS_TO_THINK
from uneven.asking.replies import REFUSED, TOO_LONG, Completion
from uneven.data.classes import as_number
from uneven.support.errors import UnevenError, quoted

KEY_VARIABLE = "UNEVEN_LLM_KEY"

_RETRIES = 8  # about 40 seconds of an outage
_LONGEST_WAIT, _SHORTEST_PAUSE, _LONGEST_PAUSE = 120, 0.02, 10  # in seconds
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent"}
# A parameter that an endpoint may refuse, the words of such a refusal, and what then takes its place.
_FALLBACKS: dict[str, tuple[str, dict[str, int]]] = {
    "max_tokens": ("max_tokens", {"max_completion_tokens": TOKENS_TO_THINK}),
    "max_completion_tokens": ("max_completion_tokens", {}),
    "temperature": ("temperature", {}),
    "response_format": ("response.format|schema|structured output", {}),
    "top_logprobs": ("top_logprobs", {"top_logprobs": 5}),
}
_TOO_LONG = re.compile(r"(?i)context[ _](length|size|window)|(prompt|input|string) (is )?too long|request too large")
_FILTERED = re.compile(r"(?i)content_filter|content_policy|invalid_prompt")
_NO_QUOTA = re.compile(r"(?i)insufficient_quota|credit balance")


class Endpoint:
    """Threads may share it."""

    def __init__(self, url: str | None) -> None:
        import openai

        self._address = address = _address(url)
        self.host = address.netloc
        self._is_openai = _gets_openai_key(address)
        fallback = os.environ.get("OPENAI_API_KEY", "") if self._is_openai else ""
        self._key = os.environ.get(KEY_VARIABLE, "").strip() or fallback.strip()
        if not re.fullmatch("[!-~]*", self._key):
            raise UnevenError(f"The key has a space or a special character in it. Set {KEY_VARIABLE} again.")
        self._refused: set[str] = set()
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._pause = self._next_turn = self._slowed_at = 0.0
        # A redirect, or a proxy in front of a local server, would take the texts elsewhere.
        http = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=not _LOOPBACK.fullmatch(address.hostname or ""),
            event_hooks={"request": [self._before_sending], "response": [self._on_response]},
        )
        # With one retry until the first response, a wrong address fails at once.
        self._client = openai.OpenAI(base_url=address.geturl(), api_key="unused", http_client=http, max_retries=1)

    def complete(self, body: dict[str, Any]) -> Completion | str:
        """The reason for a gap if the fault lies with this item. Any other fault is an error."""
        import openai

        while True:
            sent, is_first = self._accepted(body), self._client.max_retries < _RETRIES
            try:
                text = self._client.post("/chat/completions", body=sent, cast_to=str)
                return Completion.model_validate_json(text)
            except ValidationError:
                status = 200
            except openai.APIStatusError as error:
                status, text = error.status_code, error.response.text
            except openai.APIConnectionError as error:
                cause = self.without_key(str(error.__cause__ or error)).rstrip(".")
                raise UnevenError(f"Cannot reach {self.host}: {cause}. Check that the endpoint runs there.") from None
            if gap := gap_for(status, text):
                return gap
            if status in (400, 422) and (parameter := self._refused_in(sent, body, text)):
                self._refused.add(parameter)
            elif not (is_first and (status == 429 or status >= 500)) or _NO_QUOTA.search(text):
                raise UnevenError(self._explained(status, self.without_key(text), body["model"]))

    def without_key(self, text: str) -> str:
        """A server may echo the key that it was sent."""
        return text.replace(self._key, "[key]") if self._key else text

    def stop(self) -> None:
        """Nothing more is sent, not even a retry."""
        self._stopped.set()

    def _accepted(self, body: dict[str, Any]) -> dict[str, Any]:
        for parameter, (_, replacement) in _FALLBACKS.items():
            if parameter in body and parameter in self._refused:
                body = {name: value for name, value in body.items() if name != parameter} | replacement
        return body

    def _refused_in(self, sent: dict[str, Any], body: dict[str, Any], text: str) -> str | None:
        named = (name for name, (words, _) in _FALLBACKS.items() if name in sent and re.search(words, text))
        return next((name for name in named if sent[name] == body.get(name, sent[name])), None)

    def _before_sending(self, request: Any) -> None:
        with self._lock:
            wait = max(self._next_turn - time.monotonic(), 0)
            self._next_turn = time.monotonic() + wait + self._pause
        if self._stopped.wait(wait):
            raise UnevenError("The run has stopped.")
        # The client adds headers from OpenAI's other variables, which are for no one else either.
        for name in {"authorization"} if self._is_openai else set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _on_response(self, response: Any) -> None:
        """After a 429 all requests wait as told, and then keep a pause between them that fades with each success."""
        self._client.max_retries = _RETRIES
        if response.status_code != 429:
            self._pause *= 0.95
            return
        response.read()
        if _NO_QUOTA.search(response.text) or _TOO_LONG.search(response.text):
            response.headers["x-should-retry"] = "false"
            return
        told, now = as_number(response.headers.get("retry-after", "")) or 0, time.monotonic()
        with self._lock:
            self._next_turn = max(self._next_turn, now + (told if told <= _LONGEST_WAIT else 0))
            if now > self._slowed_at + 10 * _SHORTEST_PAUSE:  # a burst of refusals counts as one
                self._pause, self._slowed_at = min(max(2 * self._pause, _SHORTEST_PAUSE), _LONGEST_PAUSE), now

    def _explained(self, status: int, text: str, llm: str) -> str:
        if status == 402 or _NO_QUOTA.search(text):
            problem = "says that the quota or credit is used up. Add to it"
        elif status < 500 and "logprobs" in text.lower():
            problem = f"gives no log-probabilities for {quoted(llm)}. Use --answers stated"
        elif status != 401 and re.search("(?i)model.*(not.found|not exist)|(unknown|invalid) model", text):
            problem = f"does not have the model {quoted(llm)}. Check --llm"
        elif status in (401, 403) or re.search("(?i)api.key", text):
            problem = f"{'refused the key' if self._key else 'wants a key'}. Set {KEY_VARIABLE}"
        elif status == 429:
            problem = "still limits the rate. Try again later, with a lower --concurrency"
        elif status < 400 or status in (404, 405):
            problem = f"gave no chat completion under {quoted(self._address.path)}. An endpoint often ends in /v1"
        else:
            problem = "could not answer"
        return f"{self.host} {problem}. It said, with status {status}: {quoted(_message_in(text), width=300)}."


def gap_for(status: int, text: str) -> str | None:
    """The reason, if an error is about one item and so need not stop the run."""
    if status == 413 or _TOO_LONG.search(text):
        return TOO_LONG
    return REFUSED if status == 400 and _FILTERED.search(text) else None


def _message_in(text: str) -> str:
    message = re.search(r'"message":\s*"((?:[^"\\]|\\.)*)"', text)
    return message[1] if message else text


def _address(url: str | None) -> SplitResult:
    if not (url := url or os.environ.get("OPENAI_BASE_URL")):
        raise UnevenError(
            "Name the endpoint that may see the texts, with --endpoint or OPENAI_BASE_URL. "
            "Ollama's is http://127.0.0.1:11434/v1, and OpenAI's is https://api.openai.com/v1."
        )
    # The address is not repeated in the message, since it may hold a key.
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[^\s?#]*)?", url.strip()):
        raise UnevenError(f"An endpoint is an address such as http://HOST:PORT/v1. A key goes in {KEY_VARIABLE}.")
    return urlsplit(url.strip().rstrip("/").removesuffix("/chat/completions"))


def _gets_openai_key(address: SplitResult) -> bool:
    is_openai = address.scheme == "https" and f".{address.hostname}".endswith(".api.openai.com")
    return is_openai or address.geturl() == os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")
