"""Settling a layout from the user's options and from the columns' names and contents. Votes aside."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from uneven.data.classes import as_number
from uneven.errors import UnevenError, did_you_mean, listing, quoted
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.readings import ambiguous, flags
from uneven.io.options import NONE, ONE_COLUMN, SEVERAL_COLUMNS, ReadOptions

_WRAPPERS = ("data", "example", "fields", "input", "inputs")
_MEDIA_FILE = re.compile(r"(?is)\S+\.(png|jpe?g|gif|webp|bmp|tiff?|wav|mp3|flac|ogg|mp4)(\?\S*)?|data:image/.*")


def with_nested_columns(table: Table, options: ReadOptions) -> Table:
    """Open up objects that wrap the text, and those that an option names with a dot, as in `meta.source`."""
    for name in options.named_columns():
        outer, _, key = name.partition(".")
        if not table.find(name) and (column := table.find(outer)):
            values = [cell.get(key) if isinstance(cell, dict) else None for cell in table.parsed(column)]
            if any(value is not None for value in values):
                table = table.with_values({name: values})
    for column in table.typed.intersection(_WRAPPERS):
        if all(isinstance(cell, dict | None) for cell in table.parsed(column)):
            table = table.unnested(column)[0]
    return table


def check_named_columns(tables: Sequence[tuple[Table, Layout]], options: ReadOptions, roles: Iterable[str]) -> None:
    """A named column must be in some file; it applies to those that have it."""
    if all(layout.is_fixed for _, layout in tables) and not options.group:
        return
    found = list(dict.fromkeys(column for table, _ in tables for column in table.columns))
    files = ", ".join(table.name for table, _ in tables)
    for role in roles:
        for name in options.columns(role):
            if (role, name) != ("label", NONE) and not any(table.find(name) for table, _ in tables):
                raise UnevenError(
                    f"There is no column {quoted(name)} for --{role} in {files}. "
                    f"Found {listing(found, most=40)}.{did_you_mean(name, found)}"
                )


def with_named_columns(table: Table, layout: Layout, options: ReadOptions) -> Layout:
    changes: dict[str, Any] = {}
    for role in ("group", "gold") if layout.is_fixed else (*SEVERAL_COLUMNS, *ONE_COLUMN):
        found = tuple(column for name in options.columns(role) if (column := table.find(name)))
        if found and len(found) < len(options.columns(role)) and role in ("text", "option"):
            raise UnevenError(f"{table.name} has only {listing(found)} of the columns given to --{role}.")
        if found:
            changes[role] = found if role in SEVERAL_COLUMNS else found[0]
    if "label" in changes or "counts" in changes:
        changes = {"label": (), "counts": ()} | changes
    return replace(layout, **changes, task=options.task or layout.task)


def with_item_columns(table: Table, layout: Layout) -> Layout:
    """Find the columns that say what an item is."""
    if not layout.is_fixed:
        if layout.task is None or layout.vote_rules.is_joined:
            layout = replace(layout, mention=layout.mention or named(table, layout, names.MENTION))
        if layout.task in (None, "choose"):
            layout = replace(layout, option=layout.option or _option_columns(table, layout))
        as_key = replace(layout, id=None, group=None)  # the text may serve as its own id or group
        is_key_text = any(header_key(column) in names.ALL_TEXT for column in (layout.id, layout.group) if column)
        layout = replace(layout, text=layout.text or _text_columns(table, as_key if is_key_text else layout))
        layout = replace(layout, id=layout.id or _id_column(table, layout))
    for column in layout.text:
        cells = table.sample(column, 50)
        if cells and column in table.typed and all(cell[0] in "[{" for cell in cells):
            raise UnevenError(
                f"{table.name}: the column {quoted(column)} holds lists or objects, such as {quoted(cells[0])}. "
                f"Give each text a column of its own, or name a key, as in --text {column}.KEY."
            )
        if cells and all(map(_MEDIA_FILE.fullmatch, cells)):
            raise UnevenError(
                f"{table.name}: the column {quoted(column)} holds image or audio files, such as {quoted(cells[0])}. "
                "uneven learns from texts only. If another column has them, name it with --text."
            )
    task = layout.task or ("choose" if layout.option else "tag" if layout.mention else None)
    if (task == "choose") != bool(layout.option) and layout.text:
        raise UnevenError(
            f"{table.name}: the task 'choose' needs options. Name their columns with --option."
            if task == "choose"
            else f"{table.name} has options, which only the task 'choose' takes. Leave --task out."
        )
    return replace(layout, task=task)


def free_columns(table: Table, layout: Layout, among: Sequence[str] | None = None) -> dict[str, str]:
    """The columns without a role yet, each with its key."""
    used = layout.used
    return {name: header_key(name) for name in (table.columns if among is None else among) if name not in used}


def named(table: Table, layout: Layout, keys: Sequence[str]) -> str | None:
    by_key = {key: column for column, key in reversed(free_columns(table, layout).items())}
    return next((by_key[key] for key in keys if key in by_key), None)


def is_prose(table: Table, column: str) -> bool:
    cells = table.sample(column)
    if not cells or column in table.typed or all(cell[0] in "[{" for cell in cells):
        return False
    distinct = set(cells)
    words = sum(sum(word[0].isalpha() for word in cell.split()[:20]) for cell in distinct) / len(distinct)
    letters = sum(sum(not symbol.isascii() for symbol in cell[:20]) for cell in distinct) / len(distinct)
    is_timestamp = all(cell.count(":") == 2 and len(cell) < 35 for cell in distinct)
    return (words >= 4 or letters >= 8 or (words >= 2 and len(distinct) > len(cells) / 2)) and not is_timestamp


def _text_columns(table: Table, layout: Layout) -> tuple[str, ...]:
    free = free_columns(table, layout, layout.inputs)
    by_key = {key.removeprefix("input_") if layout.inputs else key: column for column, key in free.items()}
    for first, second in (*names.PAIRS, *names.DOUBTFUL_PAIRS):
        if {first, second} <= set(by_key) and ((first, second) in names.PAIRS or is_prose(table, by_key[second])):
            return by_key[first], by_key[second]
    if "text" in by_key:
        return (by_key["text"],)
    by_name = [column for key, column in by_key.items() if key in names.TEXT]
    not_votes = [column for column, key in free.items() if key not in (*names.SEVERAL_VOTES, *names.ONE_VOTE)]
    prose = [column for column in not_votes if is_prose(table, column)]
    candidates = [column for column in by_name if column in prose] or by_name or prose
    if len(candidates) > 1:
        readings = [flags("text", [column]) for column in candidates] + [f"{flags('text', candidates[:2])}  (a pair)"]
        raise ambiguous(table, "several columns could hold the text.", readings)
    if not candidates and (layout.inputs or len(table.columns) == 1):
        unclaimed = [column for column, key in free.items() if key not in names.KNOWN]
        if len(unclaimed) == 1 and any(as_number(cell) is None for cell in table.sample(unclaimed[0])):
            return (unclaimed[0],)
    return tuple(candidates)


def _option_columns(table: Table, layout: Layout) -> tuple[str, ...]:
    free = free_columns(table, layout, layout.inputs)
    numbered = tuple(column for column, key in free.items() if names.OPTION.fullmatch(key))
    if len(numbered) > 1:
        return numbered
    for column in (column for column, key in free.items() if key in names.OPTIONS):
        cells = table.sample(column)
        # The same list on every row would be the classes.
        if all(cell.startswith('["') for cell in cells) and (len(set(cells)) > 1 or layout.task or len(table) == 1):
            return (column,)
    return ()


def _id_column(table: Table, layout: Layout) -> str | None:
    for key in names.ID if layout.text else (*names.ID, "task"):
        column = named(table, layout, [key])
        # Only a column called `id` must name one text; another that does not is a grouping, not an id.
        if column and (key == "id" or not layout.text or _names_one_text(table, column, layout.text)):
            return column
    return None


def _names_one_text(table: Table, column: str, text: Sequence[str]) -> bool:
    rows = table.frame.select(column, *text).drop_nulls()
    return len(rows) > 0 and rows.n_unique() == rows[column].n_unique()
