"""Stopping where a file can be read in several ways, with the options that settle each."""

import re
import shlex
from collections.abc import Iterable

from uneven.errors import UnevenError
from uneven.io.formats.table import Table

_PLAIN_WORD = re.compile(r"\w[\w.:-]*")


def ambiguous(table: Table, doubt: str, readings: Iterable[str]) -> UnevenError:
    """Each of `readings` is some options, and perhaps two spaces and their meaning in brackets."""
    return UnevenError(f"{table.name}: {doubt} Say which:\n" + "\n".join(f"  {line}" for line in readings))


def flags(name: str, values: Iterable[str]) -> str:
    """An option for each value, as it can be pasted into a shell."""
    return " ".join(f"--{name} {_for_shell(value)}" for value in values)


def _for_shell(value: str) -> str:
    if _PLAIN_WORD.fullmatch(value):
        return value
    # Columns and labels are found whatever their spacing, and a line break would cut the command.
    return shlex.quote(re.sub(r"[\r\n\t]+", " ", value))
