"""Notices and progress. Both go to standard error, and progress only when notices are wanted."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from uneven.support.errors import UnevenError

log = logging.getLogger("uneven")

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SECONDS_BETWEEN_LINES = 20


def printable(text: str) -> str:
    """The text with everything that a terminal would obey spelled out."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match.group())[1:-1], text)


@cache
def warn_once(message: str) -> None:
    log.warning("%s", message)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar in a terminal, or prints a line now and then in a log."""
    if log.getEffectiveLevel() > logging.INFO:
        yield lambda amount: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(description, total=total)
            yield lambda amount: bar.advance(task, amount)
    else:
        yield _line_printer(description, total)


def _line_printer(description: str, total: int) -> Callable[[int], None]:
    start = time.monotonic()
    due, done = start + _SECONDS_BETWEEN_LINES / 4, 0

    def advance(amount: int) -> None:
        nonlocal due, done
        done += amount
        now = time.monotonic()
        if now >= due and 0 < done < total:
            left = (now - start) / done * (total - done)
            log.info("%s: %d%%, %s remaining", description, 100 * done // total, duration(left))
            due = now + _SECONDS_BETWEEN_LINES

    return advance


@contextmanager
def about(question: str) -> Iterator[None]:
    """The notices and errors inside the block begin with the question's name."""

    def named(record: logging.LogRecord) -> bool:
        record.msg, record.args = f"{question}: {record.getMessage()}", ()
        return True

    log.addFilter(named)
    try:
        yield
    except UnevenError as error:
        raise UnevenError(f"{question}: {error}") from error
    finally:
        log.removeFilter(named)


@contextmanager
def errors_only() -> Iterator[None]:
    """No notices and no progress inside the block."""
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
