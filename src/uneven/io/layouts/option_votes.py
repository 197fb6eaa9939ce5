"""For the task `choose`: which of its item's options a vote names."""

from collections.abc import Sequence

import polars as pl

from uneven.data.classes import class_key, option_classes
from uneven.io.layouts.parsed_files import ParsedFiles
from uneven.support.errors import UnevenError, quoted


def with_option_numbers(
    rows: pl.DataFrame, labels: pl.DataFrame, files: ParsedFiles
) -> tuple[tuple[str, ...], pl.DataFrame]:
    """The classes, and the labels as positions among them."""
    options_of_row = rows["options"].gather(rows["content"].fill_null(rows["row"])).to_list()
    by_column = {class_key(name): position for file in files for position, name in enumerate(file.layout.option)}
    labels = labels.filter(pl.col("weight") > 0)
    positions = []
    for row, label in labels.select("row", "label").iter_rows():
        options = options_of_row[row] or []
        position = position_among(options, class_key(label))
        if position is None:
            position = by_column.get(class_key(label))
        if position is None or position >= len(options):
            raise UnevenError(
                f"{files.place(row)}: the vote {quoted(label)} names none of the item's {len(options)} options, which "
                "are numbered from 1. If yours count from 0, add --rename 0=1 --rename 1=2 and so on."
            )
        positions.append(position)
    classes = option_classes(max(len(options or ()) for options in options_of_row))
    return classes, labels.with_columns(label=pl.Series(positions, dtype=pl.UInt32))


def position_among(options: Sequence[str], key: str) -> int | None:
    """By its number from 1, or else its letter, or else its text."""
    numbers = list(option_classes(len(options)))
    letters = [chr(ord("a") + position) for position in range(len(options))]
    for spellings in (numbers, letters, [class_key(option) for option in options]):
        if key in spellings:
            return spellings.index(key)
    return None
