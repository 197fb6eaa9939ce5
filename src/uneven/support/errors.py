"""The one exception for a user's mistake, and helpers for wording it."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

# What the install for prediction leaves out.
_PACKAGES_FOR = {
    "torch": "Training, and models other than ONNX exports, need",
    "transformers": "Training, and models other than ONNX exports, need",
    "onnx": "Exporting needs",
    "matplotlib": "Reports and plots need",
    "pyarrow": "Reading Parquet and Arrow needs",
    "openai": "Asking an LLM needs",
    "pooch": "The papers' experiments need",
}


class UnevenError(ValueError):
    """Input or options that cannot be used. The message names the cause and the remedy.

    >>> try:
    ...     uneven.Settings(epochs=0)
    ... except uneven.UnevenError as error:
    ...     print(error)
    epochs (--epochs) must be a number above 0, not 0.
    """


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def quoted(value: object, *, width: int = 60) -> str:
    """A user's value as it can safely stand in a message: short, on one line, in quotes."""
    return repr(shortened(str(value), width))


def listing(values: Iterable[object], *, most: int = 12) -> str:
    values = list(values)
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")


def did_you_mean(value: str, choices: Collection[str]) -> str:
    close = get_close_matches(value, choices, n=1)
    return f" Did you mean {quoted(close[0])}?" if close else ""


def require_choice(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        hint = did_you_mean(str(value), choices)
        raise UnevenError(f"Unknown {what} {quoted(value)}. Choose from {listing(choices)}.{hint}")


def require_whole(name: str, value: Any, *, least: int = 0) -> None:
    if not (hasattr(value, "__index__") and least <= value < 2**63):
        raise UnevenError(f"{name} ({as_flag(name)}) must be a whole number of {least} or more, not {value!r}.")


def as_flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def counted(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}{'es' if noun.endswith(('s', 'x')) else 's'}"


def system_refusal(error: Exception) -> str | None:
    """Libraries written in Rust have exceptions of their own, with the system's error number in the message."""
    if number := re.search(r"\(os error (\d+)\)", str(error)):
        return os.strerror(int(number[1]))
    return error.strerror or str(error) if isinstance(error, OSError) else None


@contextmanager
def naming_missing_packages() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _PACKAGES_FOR:
            raise
        remedy = f"Run: pip install {package}"
        if package in ("torch", "transformers", "onnx"):
            remedy = "Install all of uneven: run `pip install .` in its source folder."
        raise UnevenError(f"{_PACKAGES_FOR[package]} {package}, which is not installed. {remedy}") from error
