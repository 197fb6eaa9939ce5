"""From labels as they were spelled to classes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import polars as pl

from uneven.data.classes import (
    class_key,
    class_name,
    has_signs,
    is_missing,
    natural_order,
    nli_names,
    option_classes,
    positions_in,
)
from uneven.data.reading import Reading
from uneven.io.doubts import Doubt
from uneven.io.parsing.items import Files
from uneven.support.errors import UnevenError, did_you_mean, listing, quoted

# What R and spreadsheets write for a value that is not there.
_GAPS = {"NA", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}

Cleaner = Callable[[pl.Series], pl.Series]

_MOST_PLACES = 10


def is_gap(label: str, missing: Collection[str] = ()) -> bool:
    return label.strip() in _GAPS or class_key(label) in map(class_key, missing)


def cleaner(reading: Reading, spellings: Iterable[str]) -> Cleaner:
    """A function that gives labels their names after --rename, or null for missing votes."""
    dash_is_class = has_signs(spellings)
    renamed = {class_key(old): class_name(new) for old, new in reading.rename.items()}
    real = {*map(class_key, reading.classes), *renamed} - set(map(class_key, reading.missing))

    def name_of(label: str) -> str | None:
        looks_missing = is_missing(label, dash_is_class=dash_is_class) or is_gap(label, reading.missing)
        key = class_key(label)
        return None if looks_missing and key not in real else renamed.get(key, class_name(label))

    def clean(labels: pl.Series) -> pl.Series:
        names = {label: name_of(label) for label in labels.drop_nulls().unique()}
        if all(label == name for label, name in names.items()):
            return labels
        return labels.replace_strict(names, default=None, return_dtype=pl.String)

    return clean


def listed_classes(readings: Sequence[Reading], labels: Iterable[str]) -> Reading | None:
    """The reading whose classes hold for all files. Those of one file give way if another goes beyond them."""
    for reading in (each for each in readings if each.classes):
        holds_for_all = reading.ordinal or reading.levels or all(each.classes == reading.classes for each in readings)
        if holds_for_all or None not in positions_in(reading.classes, list(labels)):
            return reading
    return None


def found_classes(uses: Mapping[str, int]) -> tuple[str, ...]:
    """The classes that these names amount to, each in its most used spelling."""
    spellings = defaultdict(list)
    for name in uses:
        spellings[class_key(name)].append(name)
    classes = [max(same, key=lambda name: (uses[name], name)) for same in spellings.values()]
    return natural_order(nli_names(classes).values() or classes)


def with_class_numbers(labels: pl.DataFrame, classes: Sequence[str], files: Files) -> pl.DataFrame:
    names = labels["label"].drop_nulls().unique(maintain_order=True).to_list()
    positions = dict(zip(names, positions_in(classes, names), strict=True))
    if unknown := [name for name in names if positions[name] is None]:
        raise _not_classes(labels.filter(pl.col("label").is_in(unknown)), classes, files)
    return labels.with_columns(pl.col("label").replace_strict(positions, default=None, return_dtype=pl.UInt32))


def _not_classes(labels: pl.DataFrame, classes: Sequence[str], files: Files) -> UnevenError:
    (row, name), *others = labels.select("row", "label").head(_MOST_PLACES).rows()
    lines = [
        f"{files.place(row)}: the label {quoted(name)} is not among the classes {listing(classes)}."
        f"{did_you_mean(name, classes)} Add it, map it with --rename OLD=NEW, or drop it with --missing.",
        *(f"Nor is {quoted(name)}, at {files.place(row)}." for row, name in others),
    ]
    more = len(labels) - _MOST_PLACES
    return UnevenError("\n".join(lines + [f"There are {more:,} more."] * (more > 0)))


def check_were_offered(labels: pl.DataFrame, clean: Cleaner, files: Files) -> None:
    """What someone typed on a sheet does not become a new class, unless the user lists it."""
    by_classes = defaultdict(list)
    for position, source in enumerate(files.sources):
        if source.offered:
            offered = source.reading.classes or clean(pl.Series(source.offered)).drop_nulls().unique().sort().to_list()
            by_classes[tuple(offered)].append(position)
    for classes, positions in by_classes.items():
        with_class_numbers(labels.filter(files.file_of(labels["row"]).is_in(positions)), classes, files)


def with_option_numbers(labels: pl.DataFrame, options_of_row: Sequence[list[str] | None], files: Files) -> pl.DataFrame:
    """A vote may also be the name of its option's column."""
    columns = (source.reading.options for source in files.sources)
    by_column = {class_key(name): position for own in columns for position, name in enumerate(own)}
    positions = []
    for row, label in labels.select("row", "label").iter_rows():
        options = options_of_row[row] or []
        position = position_among(options, label)
        position = by_column.get(class_key(label)) if position is None else position
        if position is None or position >= len(options):
            from_zero = {str(number): str(number + 1) for number in range(len(options))}
            raise Doubt(
                f"{files.place(row)}: the vote {quoted(label)} names none of the item's {len(options)} options, which "
                "are numbered from 1. If yours count from 0, add --rename 0=1 --rename 1=2 and so on.",
                [{"rename": from_zero}] if label == "0" else [],
            )
        positions.append(position)
    return labels.with_columns(label=pl.Series(positions, dtype=pl.UInt32))


def position_among(options: Sequence[str], label: str) -> int | None:
    """By its number from 1, or else its letter, or else its text."""
    letters = [chr(ord("a") + position) for position in range(len(options))]
    for spellings in (option_classes(len(options)), letters, [class_key(option) for option in options]):
        if class_key(label) in spellings:
            return spellings.index(class_key(label))
    return None
