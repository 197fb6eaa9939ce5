"""The columns that the user names in options."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.layout import Layout
from uneven.io.options import NONE, ONE_COLUMN, SEVERAL_COLUMNS, ReadOptions
from uneven.support.errors import UnevenError, did_you_mean, listing, quoted

_WRAPPERS = ("data", "example", "fields", "input", "inputs")


def with_nested_columns(table: Table, options: ReadOptions) -> Table:
    """Open up objects that wrap the text, and those that an option names with a dot, as in `meta.source`."""
    for name in options.named_columns():
        outer, _, key = name.partition(".")
        if not table.find(name) and (column := table.find(outer)):
            values = [cell.get(key) if isinstance(cell, dict) else None for cell in table.parsed(column)]
            if any(value is not None for value in values):
                table = table.with_values({name: values})
    for column in table.typed.intersection(_WRAPPERS):
        cells = table.parsed(column)
        if any(cells) and all(isinstance(cell, dict | None) for cell in cells):
            table, _ = table.unnested(column)
    return table


def check_named_columns(tables: Sequence[tuple[Table, Layout]], options: ReadOptions, roles: Iterable[str]) -> None:
    """A named column must be in some file; it applies to those that have it."""
    if all(layout.is_fixed for _, layout in tables) and not options.group:
        return
    known = {header_key(name) for table, layout in tables for name in (*table.columns, *layout.former_columns)}
    for role in roles:
        for name in options.columns(role):
            if header_key(name) not in known and (role, name) != ("label", NONE):
                raise _no_such_column(name, role, [table for table, _ in tables])


def with_named_columns(table: Table, layout: Layout, options: ReadOptions) -> Layout:
    changes: dict[str, Any] = {}
    for role in ("group", "gold") if layout.is_fixed else (*SEVERAL_COLUMNS, *ONE_COLUMN):
        found = columns_named_for(role, table, options)
        if found and len(found) < len(options.columns(role)) and role in ("text", "option"):
            raise UnevenError(f"{table.name} has only {listing(found)} of the columns given to --{role}.")
        if found:
            changes[role] = found if role in SEVERAL_COLUMNS else found[0]
    if "label" in changes or "counts" in changes:
        changes = {"label": (), "counts": ()} | changes
    return replace(layout, **changes, task=options.task or layout.task)


def columns_named_for(role: str, table: Table, options: ReadOptions) -> tuple[str, ...]:
    return tuple(column for name in options.columns(role) if (column := table.find(name)))


def _no_such_column(name: str, role: str, tables: Sequence[Table]) -> UnevenError:
    found = list(dict.fromkeys(column for table in tables for column in table.columns))
    hint = did_you_mean(name, found)
    if re.fullmatch(r"column_\d+", header_key(name)) and not any(table.find("column 1") for table in tables):
        hint = " If the first row is data, add --no-header."
    files = ", ".join(table.name for table in tables)
    return UnevenError(
        f"There is no column {quoted(name)} for --{role} in {files}. Found {listing(found, most=40)}.{hint}"
    )
