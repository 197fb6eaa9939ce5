"""The one exception for a user's mistake, and helpers for wording it."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any


class UnevenError(ValueError):
    """Input or options that cannot be used. The message names the cause and the remedy.

    >>> try:
    ...     uneven.Settings(epochs=0)
    ... except uneven.UnevenError as error:
    ...     print(error)
    epochs (--epochs) must be a number above 0, not 0.
    """


def quoted(value: object, *, width: int = 60) -> str:
    """A user's value as it can safely stand in a message: short, on one line, in quotes."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 3] + "...")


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
