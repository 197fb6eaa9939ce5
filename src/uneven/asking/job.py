"""One run of `ask`: what is still to be asked, and the file of answers."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from uneven.asking import batches
from uneven.asking.answers import OrderEffect, Tally
from uneven.asking.endpoint import Endpoint
from uneven.asking.prompts import Prompts, Request
from uneven.asking.sending import Sender
from uneven.asking.store import Store, Work
from uneven.data.types import Item
from uneven.support.console import log
from uneven.support.display import Shown
from uneven.support.errors import UnevenError, counted, listing
from uneven.support.outputs import check_output, new_output

ANSWERS, BATCH = "a file of answers", "a batch of requests"

_BYTES_PER_TOKEN = 4


@dataclass(frozen=True, repr=False)
class Asked(Shown):
    """What `ask` did.

    Attributes:
        output: The file that was written, if any.
        items, answered_items: Those in the input, and those in the output, gaps included.
        requests, prompt_tokens, completion_tokens: What this run used. For a dry run or a batch to be written,
            the requests to come and an estimate of their prompts.
        gaps: How many answers in the output are gaps, by reason.
        order_effects: For each question that was asked in several orders.
        models: What the endpoint called the LLM in its replies.
        prompt: In a dry run, the first request's messages.
    """

    output: str | None
    items: int
    answered_items: int = 0
    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    gaps: dict[str, int] = field(default_factory=dict)
    order_effects: dict[str, OrderEffect] = field(default_factory=dict)
    models: list[str] = field(default_factory=list)
    prompt: list[dict[str, str]] | None = None


@dataclass(frozen=True)
class Target:
    """The file of answers, with its keys for the answers and for each text."""

    path: Path
    name: str
    text_keys: tuple[str, ...]
    force: bool

    @property
    def replies(self) -> Path:
        return self.path.with_name(f"{self.path.name}.replies")


@dataclass(frozen=True)
class Job:
    prompts: Prompts
    work: Work
    store: Store

    def dry_run(self) -> Asked:
        sizes = self._estimate(self._open_requests())
        first = next(self._open_requests(), None) or next(self.work.requests())
        return Asked(None, self.work.item_count, prompt=self.prompts.body(first)["messages"], **sizes)

    def write_batch(self, path: Path, *, force: bool) -> Asked:
        with new_output(path, BATCH, force=force) as fresh, fresh.open("w", encoding="utf-8", newline="") as file:
            written = batches.write_requests(file, self._open_requests(), self.prompts, self.store)
        return Asked(str(path), self.work.item_count, **self._estimate(islice(self._open_requests(), written)))

    def read_batch(self, path: Path, target: Target) -> Asked:
        self._check_keeps_answers(target)
        return self._written(target, batches.read_results(path, self.prompts, self.work, self.store))

    def ask(self, endpoint: Endpoint, concurrency: int, target: Target) -> Asked:
        self._check_keeps_answers(target)
        total = sum(1 for _ in self._open_requests())
        log.info("Sending %s to %s at %s.", counted(total, "request"), self.prompts.llm, endpoint.host)
        sender = Sender(endpoint, self.prompts, self.store)
        try:
            sender.send(self._open_requests(), total, concurrency)
        except (UnevenError, KeyboardInterrupt):
            if self.store.is_proven:
                done = self._written(target, sender.used)
                log.warning(
                    "%s has the answers for %s, after %s in this run. The same command asks for the rest.",
                    *(target.path, counted(done.answered_items, "item")),
                    counted(done.prompt_tokens + done.completion_tokens, "token"),
                )
            raise
        return self._written(target, sender.used)

    def _check_keeps_answers(self, target: Target) -> None:
        """The output is written anew from this run's items, and the stored replies hold no texts."""
        if target.force or not target.path.exists():
            return
        with target.path.open(encoding="utf-8") as file:
            lost = sum(
                not self.work.has(line["id"], [line.get(key) for key in target.text_keys], line.get("options", []))
                for line in map(json.loads, file)
            )
        if lost:
            raise UnevenError(
                f"{target.path} has {counted(lost, 'answer')} about other items than these. So that nothing is lost, "
                "give the earlier files too, which costs nothing. Or name another output, or add --force."
            )

    def _open_requests(self) -> Iterator[Request]:
        return (request for request in self.work.requests() if self.store.is_open(request.key))

    def _estimate(self, requests: Iterable[Request]) -> dict[str, Any]:
        sizes = Counter[str]()
        for request in requests:
            size = sum(len(message["content"].encode()) for message in self.prompts.body(request)["messages"])
            sizes.update(requests=1, prompt_tokens=size // _BYTES_PER_TOKEN)
        return sizes

    def _written(self, target: Target, used: Mapping[str, Any]) -> Asked:
        tally = Tally(self.prompts, self.store)
        with new_output(target.path, ANSWERS, force=target.force) as fresh, fresh.open("w", encoding="utf-8") as file:
            for item_id, item in self.work.items():
                answers = tally.answers_to(item)
                for question, answer in answers.items():
                    line = _about(item_id, item, target) | ({"question": question} if len(answers) > 1 else {})
                    line |= {target.name: None, "reason": answer} if isinstance(answer, str) else {target.name: answer}
                    file.write(json.dumps(line, ensure_ascii=False) + "\n")
        if tally.items * len(self.prompts.guideline.questions) > tally.gaps.total():
            self.store.adopt_settings()
        if len(models := sorted(tally.models - {""})) > 1:
            log.warning("The replies come from several versions of the LLM: %s.", listing(models))
        found: dict[str, Any] = {"gaps": dict(tally.gaps), "order_effects": tally.order_effects(), "models": models}
        return Asked(str(target.path), self.work.item_count, tally.items, **used, **found)


def _about(item_id: str | None, item: Item, target: Target) -> dict[str, Any]:
    options = {"options": item.options} if item.options else {}
    return {"id": item_id, **dict(zip(target.text_keys, item.texts, strict=True)), **options}


@contextmanager
def opened_store(target: Target | None, prompts: Prompts, *, keeps_replies: bool) -> Iterator[Store]:
    """The replies beside the output. Without `force`, they must be from the same LLM and guideline."""
    path = target.replies if target and (keeps_replies or target.replies.exists()) else None
    if target and keeps_replies:
        check_output(target.path, ANSWERS, force=target.force)
        if not (target.force or target.replies.exists()) and target.path.exists() and target.path.stat().st_size:
            raise UnevenError(
                f"{target.path} has answers, but {target.replies.name} is not beside it, so all would be asked again. "
                "Put it back, name another output, or add --force."
            )
        target.path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(Store(path, prompts.settings)) as store:
            if target and not target.force and (changed := store.changed_setting()):
                raise UnevenError(
                    f"The answers for {target.path} came from another {changed}. "
                    "Name another output, or add --force to replace them."
                )
            if target and target.force and keeps_replies:
                store.reopen_gaps()
            yield store
    except sqlite3.Error as error:
        hint = " Another `uneven ask` is writing to the same output." if "locked" in str(error) else ""
        raise UnevenError(f"Cannot keep the replies in {path or 'a temporary file'}: {error}.{hint}") from error
