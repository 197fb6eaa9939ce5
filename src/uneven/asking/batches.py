"""OpenAI's batch files: a line for each request, and later a line for each result, in any order."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from pydantic import BaseModel, Field, ValidationError

from uneven.asking.endpoint import gap_for
from uneven.asking.prompts import TOKENS_TO_THINK, Prompts, Request
from uneven.asking.replies import Completion, reply_in
from uneven.asking.store import Store, Work
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, quoted

_MOST_REQUESTS, _MOST_BYTES = 50_000, 200_000_000  # that OpenAI takes in one file


class _Response(BaseModel):
    status_code: int
    body: Any = None


class _Result(BaseModel):
    custom_id: str = Field(pattern=r"^\w+-\d$")  # the request's key, and which try it is
    response: _Response | None
    error: Any = None


def write_requests(file: TextIO, requests: Iterable[Request], prompts: Prompts, store: Store) -> int:
    """Returns how many fitted."""
    written = size = 0
    for request in requests:
        body, custom_id = prompts.body(request), f"{request.key}-{store.tries(request.key) + 1}"
        # A refusal would show only hours later, so the parameters are those that reasoning models take too.
        del body["temperature"]
        body["max_completion_tokens"] = body.pop("max_tokens") + TOKENS_TO_THINK
        line = json.dumps({"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions", "body": body})
        size += len(line) + 1
        if written == _MOST_REQUESTS or size > _MOST_BYTES:
            log.warning("A batch holds no more. Once its results are read, --write-batch writes the rest.")
            break
        file.write(line + "\n")
        written += 1
    return written


def read_results(path: Path, prompts: Prompts, work: Work, store: Store) -> Counter[str]:
    """Returns what was used. A request that failed or expired stays open, and reading a file twice changes nothing."""
    used, failures, example = Counter[str](), 0, ""
    for place, result in _results(path):
        key, _, tries = result.custom_id.partition("-")
        if not (request := work.request(key)):
            raise UnevenError(
                f"{place} answers a request that this command does not make. "
                "Give the same files, guideline, --llm and --answers as with --write-batch."
            )
        response = result.response or _Response(status_code=500)
        text = json.dumps(response.body or result.error)
        try:
            completion: Completion | str | None = Completion.model_validate_json(text)
        except ValidationError:
            completion = gap_for(response.status_code, text)
        if completion is None:
            failures, example = failures + 1, text
        elif store.tries(key) < int(tries):
            reply = reply_in(completion, request, prompts)
            store.add(key, reply, int(tries))
            used.update(reply.used)
    if failures:
        log.warning(
            "%s failed, to be asked again. The last: %s", counted(failures, "request"), quoted(example, width=300)
        )
    return used


def _results(path: Path) -> Iterator[tuple[str, _Result]]:
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield f"{path}, line {number}", _Result.model_validate_json(line)
            except ValidationError:
                raise UnevenError(
                    f"{path}, line {number} is no result of a batch from --write-batch. "
                    "Give the whole output file that the service made of it."
                ) from None
