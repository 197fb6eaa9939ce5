"""From labels as they were spelled to classes, with a word about those that look like mistakes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations, groupby
from pathlib import Path

from uneven.data.classes import (
    as_number,
    class_key,
    class_name,
    distinct_classes,
    has_signs,
    is_missing,
    natural_order,
    nli_names,
    positions_in,
)
from uneven.data.types import Level
from uneven.io.formats.text_files import open_text
from uneven.io.layouts.parsed_files import ParsedFiles
from uneven.io.options import ReadOptions
from uneven.support.console import log
from uneven.support.errors import UnevenError, did_you_mean, listing, quoted
from uneven.tasks import Task

_UFET_LEVELS = (Level("general", 0, 9), Level("fine", 9, 130), Level("ultra-fine", 130, 10_331))
_UFET_GENERAL = {"person", "group", "organization", "location", "entity", "time", "object", "event", "place"}
_FEWEST_TO_JUDGE = 20
_MOST_TO_COMPARE = 200


@dataclass(frozen=True)
class Vocabulary:
    """The classes that the user or a format has listed, if any, and the granularities of tags."""

    classes: tuple[str, ...] = ()
    levels: tuple[Level, ...] = ()


def declared_vocabulary(options: ReadOptions) -> Vocabulary:
    if options.classes_file is None:
        return Vocabulary(distinct_classes(options.classes))
    return _read_classes_file(Path(options.classes_file), options.encoding)


def stored_vocabulary(files: ParsedFiles) -> Vocabulary:
    """The classes that a format fixes, unless another file goes beyond them."""
    for layout in (file.layout for file in files if file.layout.classes):
        keys = {class_key(name) for name in layout.classes}
        others = (label for file in files if file.layout.classes != layout.classes for label in file.labels)
        if layout.ordinal or layout.levels or all(class_key(label) in keys for label in others):
            return Vocabulary(layout.classes, layout.levels)
    return Vocabulary()


def _read_classes_file(path: Path, encoding: str | None) -> Vocabulary:
    """A class per line; after a tab, perhaps its granularity. UFET's list is known to have three."""
    with open_text(path, encoding) as text:
        lines = [line.strip().partition("\t") for line in text if line.strip()]
    if not lines:
        raise UnevenError(f"{path} is empty. Expected one class per line.")
    classes = distinct_classes([name for name, _, _ in lines])
    levels: list[Level] = []
    for name, members in groupby(level.strip() for _, _, level in lines):
        start = levels[-1].stop if levels else 0
        levels.append(Level(name, start, start + len(list(members))))
    if len(levels) > len({level.name for level in levels}):
        raise UnevenError(f"{path}: the classes of one granularity must stand together. Sort the lines by it.")
    if len(classes) == _UFET_LEVELS[-1].stop and set(classes[:9]) == _UFET_GENERAL and len(levels) == 1:
        return Vocabulary(classes, _UFET_LEVELS)
    return Vocabulary(classes, tuple(levels) if len(levels) > 1 else ())


def cleaner(options: ReadOptions, declared: Sequence[str], labels: Iterable[str]) -> Callable[[str | None], str | None]:
    """A function that gives a label its name after --rename, or None if it is a missing vote.

    `labels` are all that the files have.
    """
    dash_is_class = has_signs(labels)
    missing, real = ({class_key(value) for value in values} for values in (options.missing, declared))
    renamed = {class_key(old): class_name(new) for old, new in options.rename.items()}

    def clean(label: str | None) -> str | None:
        key = class_key(label)
        looks_missing = is_missing(label, dash_is_class=dash_is_class)
        if label is None or key in missing or (looks_missing and key not in real and key not in renamed):
            return None
        return renamed.get(key, class_name(label))

    return clean


def found_classes(uses: Mapping[str, int]) -> tuple[str, ...]:
    """The classes that these names amount to, each in its most used spelling."""
    spellings = defaultdict(list)
    for name in uses:
        spellings[class_key(name)].append(name)
    classes = [max(same, key=lambda name: (uses[name], name)) for same in spellings.values()]
    return natural_order(nli_names(classes).values() or classes)


def positions_of(names: Sequence[str], classes: Sequence[str], place_of: Callable[[str], str]) -> dict[str, int]:
    positions = {}
    for name, position in zip(names, positions_in(classes, names), strict=True):
        if position is None:
            raise UnevenError(
                f"{place_of(name)}: the label {quoted(name)} is not among the classes {listing(classes)}."
                f"{did_you_mean(name, classes)} Add it, map it with --rename OLD=NEW, or drop it with --missing."
            )
        positions[name] = position
    return positions


def check_number_of_classes(classes: int, votes: int | None, task: Task, source: str) -> None:
    """`votes` is None where the user has listed the classes."""
    if not task.takes_sets and votes is not None and votes >= _FEWEST_TO_JUDGE and classes > 0.8 * votes:
        raise UnevenError(
            f"{source} has a new label in nearly every row ({classes:,} in {votes:,} votes), so it hardly holds "
            "classes. Name the right column with --label, or if it is right, list the classes with --classes-file."
        )
    if classes > task.most_classes:
        raise UnevenError(
            f"{source} has {classes:,} classes, over the limit of {task.most_classes:,} for the task "
            f"'{task.name}'. Check --label, or merge classes with --rename."
        )


def point_out_doubts(classes: Sequence[str]) -> None:
    others = [name for name in classes if name != "-1"]
    if 2 <= len(others) < len(classes) and others == [str(number) for number in range(len(others))]:
        log.warning("Keeping -1 as a class. If it stands for no label, add --missing -1.")
    words = [name for name in classes if as_number(name) is None]
    strays = words if len(words) * 2 < len(classes) else []  # such as a spreadsheet's #DIV/0! among ratings
    for name in classes:
        if name in strays or class_key(name) in ("na", "n/a", "#n/a", "?"):
            log.warning("Keeping %s as a class. If it stands for no label, add --missing %s.", *[quoted(name)] * 2)
    for first, second in combinations(classes if len(classes) <= _MOST_TO_COMPARE else (), 2):
        if _are_alike(class_key(first), class_key(second)):
            log.warning(
                "The classes %s and %s look alike. To merge them, add --rename %s.",
                *map(quoted, (first, second, f"{second}={first}")),
            )


def _are_alike(first: str, second: str) -> bool:
    """Misspellings and abbreviations; not opposites (`agree`, `disagree`) or series (`level 1`, `level 2`)."""
    words = [re.findall(r"[^\W_]+", name) for name in (first, second)]
    short, long = sorted(("".join(parts) for parts in words), key=len)
    if not any(map(str.isalpha, short)) or re.sub(r"\D", "", short) != re.sub(r"\D", "", long):
        return False
    if short == long or len(words[0]) != len(words[1]):
        return short == long and first.count("+") == second.count("+")
    differing = [sorted(pair, key=len) for pair in zip(*words, strict=True) if pair[0] != pair[1]]
    return all(
        (len(one) >= 3 and other.startswith(one))
        or (one[0] == other[0] and SequenceMatcher(None, one, other).ratio() > 0.8)
        for one, other in differing
    )
