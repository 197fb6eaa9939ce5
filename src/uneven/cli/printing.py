"""Standard output. Whatever is printed here is text: never markup, never an escape code."""

import json
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from uneven.support.console import printable

_UNLIMITED_WIDTH = 400
_MOST_ROWS = 200


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def print_json(result: Any) -> None:
    print(json.dumps(result, default=_as_object, allow_nan=False))


def _as_object(result: Any) -> dict[str, Any]:
    """`asdict` would copy every value, which shows with thousands of records."""
    return {field.name: getattr(result, field.name) for field in fields(result)}


def show(parts: Iterable[str | tuple[Any, ...]]) -> None:
    """Lines of text, and tables as `print_table` takes them. A table without rows is left out."""
    for part in parts:
        if isinstance(part, str):
            say(part)
        elif part[2]:
            print_table(*part)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """The first `text_columns` are set left, and wrap where a terminal is narrow; the others are figures."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, name in enumerate(header):
        table.add_column(Text(_cell(name)), justify="left" if position < text_columns else "right", overflow="fold")
    rows = list(rows)
    for row in rows[:_MOST_ROWS]:
        table.add_row(*(Text(_cell(cell)) for cell in row))
    say(f"\n{title}" if title else "")
    Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else _UNLIMITED_WIDTH).print(table)
    if len(rows) > _MOST_ROWS:
        say(f"These are the first {_MOST_ROWS} of {len(rows):,} rows. --json has them all.")


def _cell(text: str) -> str:
    return printable(" ".join(text.split()))
