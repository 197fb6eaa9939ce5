"""`ask`: an LLM's answers, as distributions, from any OpenAI-compatible endpoint."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, get_args

import polars as pl

from uneven.api.files import check_not_an_input
from uneven.api.row_reading import chunks_of_items
from uneven.asking.endpoint import Endpoint
from uneven.asking.job import Asked, Job, Target, opened_store
from uneven.asking.prompts import Kind, Prompts, chooses
from uneven.asking.store import Work
from uneven.data.annotations import Annotations
from uneven.data.classes import distinct_classes
from uneven.data.guideline import Guideline, read_guideline
from uneven.data.items import text_column_name, to_items
from uneven.data.question import Question
from uneven.data.task_names import TaskName
from uneven.data.types import Item
from uneven.io.formats.table import header_key
from uneven.io.options import ReadOptions
from uneven.io.parsing.items import item_rows
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, listing, quoted, require_choice, require_whole

__all__ = ["Asked", "ItemFiles", "ask"]

Place = str | os.PathLike[str]

_MOST_AT_ONCE = 512


class ItemFiles(NamedTuple):
    """They are read a chunk at a time."""

    paths: Sequence[Path]
    options: ReadOptions


class _Items(NamedTuple):
    """`columns` are the names of the texts. An id is null unless the input has it, lest it join the wrong votes."""

    chunks: Iterable[pl.DataFrame]
    columns: tuple[str, ...]
    has_options: bool
    questions: tuple[Question, ...]


def ask(
    data: Annotations | Place | Iterable[Any],
    *,
    llm: str,
    output: Place | None = None,
    endpoint: str | None = None,
    guideline: Place | None = None,
    classes: Sequence[object] | None = None,
    task: TaskName | None = None,
    name: str = "llm",
    answers: Kind = "stated",
    concurrency: int = 8,
    limit: int | None = None,
    dry_run: bool = False,
    write_batch: Place | None = None,
    read_batch: Place | None = None,
    force: bool = False,
) -> Asked:
    """Ask an LLM about each item, and write its answers to `output`, for `read(..., machine=name)`.

    Each reply is kept as it arrives, in a file beside `output`. A second call asks only for what is missing.
    The key is read from `UNEVEN_LLM_KEY`.

    Args:
        data: `Annotations`, a file's path, or a list of texts. Only the texts and options are sent.
        llm: The model's name at the endpoint.
        endpoint: Such as `http://127.0.0.1:11434/v1`. By default, `OPENAI_BASE_URL`.
        guideline: A TOML file with the questions. Or else give `classes` and `task`, or data that has them.
        answers: `stated`, the LLM's own estimate of how 100 people would split; `logprobs`; or `samples`.
        concurrency: How many requests may be under way at once.
        limit: Ask about only the first so many items.
        dry_run: Send and write nothing, but count the requests and give the first one's prompt.
        write_batch, read_batch: Write the requests to a file for OpenAI's batch API, or read its results.
        force: Replace answers from another LLM or guideline or to other items, and ask again where there are gaps.

    >>> found = uneven.ask(["fine", "sick!", "fine"], classes=["neg", "pos"], llm="any", dry_run=True)
    >>> found.requests, found.prompt[-1]["content"]
    (2, '<text>\\nfine\\n</text>')
    """
    require_choice("kind of --answers", answers, get_args(Kind))
    require_whole("limit", 1 if limit is None else limit, least=1)
    if concurrency not in range(1, _MOST_AT_ONCE + 1):
        raise UnevenError(f"--concurrency must be a whole number from 1 to {_MOST_AT_ONCE}, not {concurrency!r}.")
    if dry_run + bool(write_batch) + bool(read_batch) > 1:
        raise UnevenError("Give only one of --dry-run, --write-batch and --read-batch.")
    if guideline and (classes or task):
        raise UnevenError("The guideline has the classes and the task. Leave out --classes and --task.")
    keeps_replies = not (dry_run or write_batch)
    if (keeps_replies or output) and Path(output or "").suffix != ".jsonl":
        raise UnevenError("Name the file for the answers, as in -o answers.jsonl. It must end in .jsonl.")

    if isinstance(data, str | os.PathLike):
        data = ItemFiles([Path(data)], ReadOptions())
    inputs = [Path(path) for path in (*getattr(data, "paths", ()), guideline, read_batch) if path]
    for path, others in ((output, inputs), (write_batch, [*inputs, Path(output or "")])):
        if path:
            check_not_an_input(Path(path), others)

    written = read_guideline(guideline) if guideline else None
    items = _in_files(data, written) if isinstance(data, ItemFiles) else _in_memory(data)
    asked = written or _guideline_of(items, classes, task)
    prompts = Prompts(llm, answers, asked, _tags(items, asked))
    target = Target(Path(output), name, _text_keys(items, name, asked), force) if output else None
    server = Endpoint(endpoint) if keeps_replies and not read_batch else None

    with (
        opened_store(target, prompts, keeps_replies=keeps_replies) as store,
        closing(Work(_with_texts(items), prompts, limit)) as work,
    ):
        job = Job(prompts, work, store)
        if write_batch:
            return job.write_batch(Path(write_batch), force=force)
        if target and read_batch:
            return job.read_batch(Path(read_batch), target)
        return job.ask(server, concurrency, target) if target and server else job.dry_run()


def _in_files(files: ItemFiles, guideline: Guideline | None) -> _Items:
    options = files.options
    if guideline and not (options.text or options.reading):
        options = replace(options, text=guideline.texts)
    sources = chunks_of_items(files.paths, options)
    first = next(sources)
    chunks = (item_rows(source.table, source.reading) for source in chain([first], sources))
    question = Question(ordinal=bool(options.ordinal))
    return _Items(chunks, first.reading.texts, bool(first.reading.options), (question,))


def _in_memory(given: Annotations | Iterable[Any]) -> _Items:
    data = given if isinstance(given, Annotations) else Annotations.from_votes(given)
    readings = [account.reading for account in data.accounts if account.reading.texts]
    has_ids = bool(readings) and all(reading.id for reading in readings)
    table = data.items if has_ids else data.items.with_columns(id=None)
    columns = readings[0].texts if readings else tuple(map(text_column_name, range(data.texts_per_item)))
    return _Items(table.iter_slices(), columns, bool(data.most_options), data.questions)


def _with_texts(items: _Items) -> Iterator[tuple[str | None, Item]]:
    empty = 0
    for chunk in items.chunks:
        for item_id, item in zip(chunk["id"], to_items(chunk.with_columns(pl.col("text").fill_null(""))), strict=True):
            if not "".join((*item.texts, *item.options)).strip():
                empty += 1
            elif item.mention:
                raise UnevenError("`ask` does not support mentions, or the task 'tag'.")
            elif (len(item.texts), bool(item.options)) != (len(items.columns), items.has_options):
                raise UnevenError("The files have items of different shapes. Ask about one file at a time.")
            else:
                yield item_id, item
    if empty:
        log.info("Left out %s without a text.", counted(empty, "row"))


def _guideline_of(items: _Items, classes: Sequence[object] | None, task: TaskName | None) -> Guideline:
    if items.has_options:
        if classes:
            raise UnevenError("The items have options of their own to choose from. Leave out --classes.")
        return Guideline((Question(task="choose"),))
    questions = items.questions
    if classes:
        names = distinct_classes(classes.split(",") if isinstance(classes, str) else classes)
        questions = (Question(task=task or questions[0].task, classes=names, ordinal=questions[0].ordinal),)
    for question in questions:
        require_choice("task for these items", question.task, ("classify", "tick"))
        if len(question.classes) < 2:
            raise UnevenError("Say what to ask, with --guideline FILE, or with two or more --classes A,B,C.")
    return Guideline(questions)


def _tags(items: _Items, guideline: Guideline) -> tuple[str, ...]:
    """What the prompt calls each text."""
    if items.has_options != any(map(chooses, guideline.questions)):
        raise UnevenError("Items have options when a question has the task 'choose', and only then. Check --option.")
    names = guideline.texts or (items.columns if len(items.columns) > 1 else ("text",))
    if len(names) != len(items.columns) or (names != items.columns and set(names) == set(items.columns)):
        raise UnevenError(
            f"The guideline has the texts {listing(names)}, but the items have {listing(items.columns)}. "
            "Give --text once for each, in the guideline's order."
        )
    return tuple(re.sub(r"\W+", "_", name if name[0].isalpha() else f"text_{name}") for name in names)


def _text_keys(items: _Items, name: str, guideline: Guideline) -> tuple[str, ...]:
    """The input's own, so that the same options read both files."""
    taken = {"id", "options", "reason", *["question"] * (len(guideline.questions) > 1)}
    keys = items.columns
    if taken & set(map(header_key, keys)):
        keys = tuple(map(text_column_name, range(len(keys))))
    if header_key(name) in {"", *taken, *map(header_key, keys)}:
        raise UnevenError(f"The answers cannot be called {quoted(name)}. Give another --name.")
    return keys
