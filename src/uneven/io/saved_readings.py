"""Readings in a file: one JSON object, or a list with one for each input."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from uneven.data.classes import distinct_classes
from uneven.data.reading import Reading
from uneven.data.types import Level
from uneven.io.formats.text_files import open_text
from uneven.io.options import NONE, ReadOptions
from uneven.support.errors import UnevenError
from uneven.support.outputs import check_output, new_output

_UFET_LEVELS = (Level("general", 0, 9), Level("fine", 9, 130), Level("ultra-fine", 130, 10_331))
_UFET_GENERAL = {"person", "group", "organization", "location", "entity", "time", "object", "event", "place"}


def check_target(path: Path, *, force: bool) -> None:
    check_output(path, "a reading", force=force)


def write_readings(readings: Sequence[Reading], path: Path, *, force: bool) -> None:
    if not readings:
        raise UnevenError("This data was not read from files or tables, so it has no reading to save.")
    objects = [reading.model_dump(mode="json", exclude_defaults=True) for reading in readings]
    with new_output(path, "a reading", force=force) as scratch:
        scratch.write_text(
            json.dumps(objects if objects[1:] else objects[0], indent=2, ensure_ascii=False) + "\n", "utf-8"
        )


def load_readings(path: Path) -> list[Reading]:
    with open_text(path) as text:
        content = text.read().strip()
    try:
        return TypeAdapter(Annotated[list[Reading], Field(min_length=1)]).validate_json(
            content if content.startswith("[") else f"[{content}]"
        )
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"][1:])) or "the file"
        raise UnevenError(
            f"{path} is not a reading ({place}: {fault['msg']}). Save one with --save-reading."
        ) from error


def one_for_each(readings: list[Reading], files: int) -> list[Reading]:
    if len(readings) not in (1, files):
        raise UnevenError(f"--reading has readings for {len(readings)} files. Give as many, in the same order.")
    return readings * (files // len(readings))


def options_for(reading: Reading, options: ReadOptions, *, wants_votes: bool) -> ReadOptions:
    """What opening a file and flattening it need to know of its reading."""
    return ReadOptions(
        encoding=options.encoding or reading.format.encoding,
        sheet=options.sheet or reading.format.sheet,
        no_header=options.no_header or reading.format.no_header,
        records=options.records or reading.format.records,
        text=(*reading.item_columns, *reading.question_columns, *reading.roles()),
        label=reading.answer_columns if wants_votes else (NONE,),
        machine=tuple(machine.name for machine in reading.machines),
        question=(reading.question,) if reading.question else (),
        task=reading.task,
        vote_separator=next((answers.separator for answers in reading.answers), None),
    )


def with_class_options(reading: Reading, options: ReadOptions) -> Reading:
    """With what the options say of the classes. A tool's own list does not hold for renamed labels."""
    stated: dict[str, Any] = {name: getattr(options, name) for name in ("task", "ordinal", "double_picks")}
    stated = {name: value for name, value in stated.items() if value is not None}
    if options.classes_file is not None:
        stated["classes"], stated["levels"] = _read_classes_file(Path(options.classes_file), options.encoding)
    elif options.classes or ((options.rename or options.missing) and reading.tool):
        stated["classes"], stated["levels"] = distinct_classes(options.classes), ()
    stated["new_classes"] = (*reading.new_classes, *options.new_class)
    return reading.but(
        **stated, missing=(*reading.missing, *options.missing), rename={**reading.rename, **options.rename}
    )


def _read_classes_file(path: Path, encoding: str | None) -> tuple[tuple[str, ...], tuple[Level, ...]]:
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
        return classes, _UFET_LEVELS
    return classes, tuple(levels) if len(levels) > 1 else ()
