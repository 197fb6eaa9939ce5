"""Stopping where a file can be read in several ways, with the options that settle each."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout
from uneven.support.errors import UnevenError

_PLAIN_WORD = re.compile(r"\w[\w.:-]*")


@dataclass(frozen=True)
class Reading:
    """Some columns, and how they hold votes. As text, it is the options that say so."""

    kind: Literal["label", "counts", "boxes"]
    columns: tuple[str, ...]
    meaning: str = ""

    def applied_to(self, layout: Layout) -> Layout:
        if self.kind == "counts":
            return replace(layout, counts=self.columns)
        return replace(layout, label=self.columns, labels_are_boxes=self.kind == "boxes")

    def __str__(self) -> str:
        options = flags("counts" if self.kind == "counts" else "label", self.columns)
        if self.kind == "boxes":
            options += " --task tick"
        return f"{options}  ({self.meaning})" if self.meaning else options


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
