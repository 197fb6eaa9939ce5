"""What can be told of columns from their names and cells. The modules that settle a layout build on this."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import polars as pl

from uneven.data.classes import as_number, class_key, has_signs, is_missing
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.layout import Layout

FEW_VALUES = 30  # a column with more is not taken for votes on its cells' evidence alone

_NUMBER_OR_LETTER = re.compile(r"\d+|(?<=_)[a-z](?=_|$)")


def free_columns(table: Table, layout: Layout, among: Sequence[str] | None = None) -> dict[str, str]:
    """The columns without a role yet, each with its key."""
    used = layout.used
    return {name: header_key(name) for name in (table.columns if among is None else among) if name not in used}


def named(table: Table, layout: Layout, keys: Sequence[str]) -> str | None:
    """The free column with the earliest of these keys."""
    by_key = {key: column for column, key in reversed(free_columns(table, layout).items())}
    return next((by_key[key] for key in keys if key in by_key), None)


def numbered_families(columns: Iterable[str]) -> list[dict[str, str]]:
    """Columns whose names differ only in a number or a letter, as `score1` and `score2` do, by that number."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for column in columns:
        key = header_key(column)
        if numbers := _NUMBER_OR_LETTER.findall(key):
            families[_NUMBER_OR_LETTER.sub("#", key)]["_".join(numbers)] = column
    return [family for family in families.values() if len(family) > 1]


def values_of(table: Table, column: str) -> set[str]:
    """The keys of the labels in a sample of the column."""
    cells = set(table.sample(column))
    dash_is_class = has_signs(cells)
    return {class_key(cell) for cell in cells if not is_missing(cell, dash_is_class=dash_is_class)}


def pieces_of(values: Iterable[str]) -> set[str]:
    """The labels in these cells, if each were a list."""
    return {piece.strip(" []\"'") for value in values for piece in re.split("[;|,]", value)} - {""}


def are_numbers(values: Iterable[str]) -> bool:
    return all(as_number(value.replace(",", ".")) is not None for value in values)


def is_prose(table: Table, column: str) -> bool:
    return column not in table.typed and are_prose(table.sample(column))


def are_prose(cells: Sequence[str]) -> bool:
    distinct = set(cells)
    if all(cell[0] in "[{" for cell in distinct):
        return False
    are_timestamps = all(cell.count(":") == 2 and len(cell) < 35 for cell in distinct)
    if are_timestamps:
        return False
    mean_words = sum(count_words(cell) for cell in distinct) / len(distinct)
    # Chinese, Japanese and Thai put no spaces between words.
    mean_other_letters = sum(not symbol.isascii() for cell in distinct for symbol in cell[:20]) / len(distinct)
    seldom_repeat = len(distinct) > len(cells) / 2
    return mean_words >= 4 or mean_other_letters >= 8 or (mean_words >= 2 and seldom_repeat)


def count_words(text: str) -> int:
    """Up to 20."""
    return sum(word[0].isalpha() for word in text.split(maxsplit=20)[:20])


def sharing_values(values: Mapping[str, Collection[str]], *, at_least_half: bool = False) -> tuple[str, ...]:
    """The columns that have most of their values in common with others, as raters do."""
    columns_with = Counter(value for own in values.values() for value in own)
    sharing = []
    for column, own in values.items():
        shared = sum(columns_with[value] > 1 for value in own)
        if 2 * shared > len(own) or (at_least_half and 2 * shared == len(own)):
            sharing.append(column)
    return tuple(sharing)


def row_keys(table: Table, columns: Iterable[str]) -> pl.Series:
    """A number per row, the same for rows that agree in these columns."""
    return pl.DataFrame([table[column] for column in dict.fromkeys(columns)]).hash_rows()


def item_columns_of(layout: Layout) -> tuple[str, ...]:
    """The columns that tell one item from another."""
    return (layout.id,) if layout.id else (*layout.text, *layout.option, *layout.columns("mention"))


def varies_within(table: Table, column: str, groups: Sequence[str]) -> bool:
    """Whether some rows agree in `groups`, but have different values in the column."""
    if not groups:
        return False
    filled = pl.DataFrame({"group": row_keys(table, groups), "value": table[column]}).drop_nulls()
    return filled.hash_rows().n_unique() > filled["group"].n_unique()
