"""Finding the columns that say what an item is: its texts, id, options or mention."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import mean

from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.columns import (
    are_numbers,
    count_words,
    free_columns,
    is_prose,
    named,
    numbered_families,
)
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.readings import ambiguous, flags
from uneven.support.errors import UnevenError, quoted

_MEDIA_FILE = re.compile(r"(?is)\S+\.(png|jpe?g|gif|webp|bmp|tiff?|wav|mp3|flac|ogg|mp4)(\?\S*)?|data:image/.*")


def with_item_columns(table: Table, layout: Layout) -> Layout:
    if not layout.is_fixed:
        if layout.task is None or layout.vote_rules.is_joined:
            layout = replace(layout, mention=layout.mention or named(table, layout, names.MENTION))
        if layout.task is None or layout.vote_rules.names_options:
            layout = replace(layout, option=layout.option or _option_columns(table, layout))
        layout = replace(layout, text=layout.text or _text_columns(table, layout))
        layout = replace(layout, id=layout.id or _id_column(table, layout))
    for column in layout.text:
        _check_holds_texts(table, column)
    return _with_task(table, layout)


def _with_task(table: Table, layout: Layout) -> Layout:
    if layout.task is None and layout.option:
        return replace(layout, task="choose")
    if layout.task is None and layout.mention:
        return replace(layout, task="tag")
    if layout.text and layout.vote_rules.names_options and not layout.option:
        raise UnevenError(f"{table.name}: the task 'choose' needs options. Name their columns with --option.")
    if layout.text and layout.option and not layout.vote_rules.names_options:
        raise UnevenError(f"{table.name} has options, which only the task 'choose' takes. Leave --task out.")
    return layout


def _check_holds_texts(table: Table, column: str) -> None:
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


def _text_columns(table: Table, layout: Layout) -> tuple[str, ...]:
    if any(header_key(column) in names.ALL_TEXT for column in (*layout.columns("id"), *layout.columns("group"))):
        layout = replace(layout, id=None, group=None)  # the text may serve as its own id or group
    free = free_columns(table, layout, layout.inputs)
    by_key = {key.removeprefix("input_") if layout.inputs else key: column for column, key in free.items()}
    if texts := _prompt_with_replies(table, layout, by_key) or _named_pair(table, by_key):
        return texts

    filled = {key: column for key, column in by_key.items() if table.sample(column, 50)}
    if "text" in filled:
        return (filled["text"],)
    by_name = [column for key, column in filled.items() if key in names.TEXT]
    not_votes = [column for column, key in free.items() if key not in (*names.SEVERAL_VOTES, *names.ONE_VOTE)]
    prose = [column for column in not_votes if is_prose(table, column)]
    candidates = [column for column in by_name if column in prose] or by_name or prose
    if len(candidates) > 1:
        raise _unclear_texts(table, candidates)
    # An empty column is the text only if no other could be: another file may have the texts for these ids.
    empty = [column for key, column in by_key.items() if key in names.TEXT]
    return tuple(candidates or empty[:1]) or _text_without_a_name(table, layout, free)


def _named_pair(table: Table, by_key: Mapping[str, str]) -> tuple[str, ...]:
    """With the further texts in such a series as `text1`, `text2`, `text3`."""
    for first, second in names.PAIRS:
        if first in by_key and second in by_key:
            pair = (by_key[first], by_key[second])
            series = [tuple(family.values()) for family in numbered_families(by_key.values())]
            longer = [texts for texts in series if texts[:2] == pair and all(map(table.sample, texts))]
            return longer[0] if longer else pair
    for first, second in names.DOUBTFUL_PAIRS:
        if first in by_key and second in by_key and is_prose(table, by_key[second]):
            return by_key[first], by_key[second]
    return ()


def _prompt_with_replies(table: Table, layout: Layout, by_key: Mapping[str, str]) -> tuple[str, ...]:
    """Such as `prompt`, `response_a` and `response_b`, unless those hold people's votes."""
    replies = [column for key, column in by_key.items() if names.REPLY.fullmatch(key)]
    cells = [cell for column in replies for cell in set(table.sample(column))]
    if len(replies) < 2 or not any(is_prose(table, column) for column in replies) or len(set(cells)) < 0.8 * len(cells):
        return ()
    others = [key for key, column in by_key.items() if column not in replies]
    has_other_votes = any(key in names.ALL_VOTES or names.PERSON.fullmatch(key) for key in others)
    if not (has_other_votes or layout.has_votes or layout.answers or mean(map(count_words, cells)) >= 4):
        return ()
    prompts = [by_key[key] for key in others if key in names.PROMPT and table.sample(by_key[key])]
    if len(prompts) > 1:
        readings = [flags("text", [*lead, *replies]) for lead in (prompts, *([prompt] for prompt in prompts))]
        raise ambiguous(table, "several columns could hold what the texts reply to.", readings)
    return (*prompts, *replies) if prompts else ()


def _unclear_texts(table: Table, candidates: Sequence[str]) -> UnevenError:
    readings = [flags("text", [column]) for column in candidates]
    readings.append(f"{flags('text', candidates[:2])}  (a pair)")
    if len(candidates) > 2:
        readings.append(f"{flags('text', candidates)}  (all {len(candidates)} texts)")
    return ambiguous(table, "several columns could hold the text.", readings)


def _text_without_a_name(table: Table, layout: Layout, free: Mapping[str, str]) -> tuple[str, ...]:
    """Short texts, where the format says that some column has them."""
    if not (layout.inputs or layout.has_no_header or len(table.columns) == 1):
        return ()
    unclaimed = [column for column, key in free.items() if key not in names.KNOWN]
    if not layout.has_no_header and len(unclaimed) > 1:
        return ()
    words = [column for column in unclaimed if not are_numbers(table.sample(column))]
    return (max(words, key=lambda column: table[column].n_unique()),) if words else ()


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
    free = {key: column for column, key in reversed(free_columns(table, layout).items())}
    for key in names.ID if layout.text else (*names.ID, "task"):
        column = free.get(key)
        # Only a column called `id` must name one text; another that does not is a grouping, not an id.
        if column and (key == "id" or not layout.text or _names_one_text(table, column, layout.text)):
            return column
    return None


def _names_one_text(table: Table, column: str, text: Sequence[str]) -> bool:
    rows = table.frame.select(*dict.fromkeys((column, *text))).drop_nulls()
    return len(rows) > 0 and rows.n_unique() == rows[column].n_unique()
