"""Reading files a chunk at a time, with an item for each row, as `predict` does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from uneven.api.reading import recognised, under
from uneven.data.annotations import Annotations
from uneven.data.reading import Reading
from uneven.io import tools
from uneven.io.apply import apply_by_row
from uneven.io.doubts import Doubt
from uneven.io.formats.sources import chunks_of
from uneven.io.formats.table import Table
from uneven.io.guessing.guess import guess
from uneven.io.guessing.offers import with_offers
from uneven.io.open_files import distinct_sources
from uneven.io.options import NONE, ReadOptions
from uneven.io.read_checks import described
from uneven.io.saved_readings import load_readings, one_for_each, options_for
from uneven.io.source import Source
from uneven.support.console import log
from uneven.support.errors import UnevenError, quoted


class AnswersElsewhere(UnevenError):
    """Machines' answers lie in other rows than their items, so the rows must be joined."""


def read_row_by_row(
    sources: Sequence[Any], options: ReadOptions, trained_on: Reading | None = None, classes: Sequence[str] = ()
) -> Iterator[tuple[Annotations, Table]]:
    """Chunks of unlabelled items, each beside the table that it came from. Machines answer in `classes`.

    Every source is opened and its columns are settled before this returns.
    """
    settled = chunks_of_items(sources, options, trained_on)

    def chunks() -> Iterator[tuple[Annotations, Table]]:
        rows_before = 0
        for source in settled:
            ids = [column for column, role in source.reading.roles().items() if role == "id"]
            carried = source.table.without(*ids) if len(ids) == 1 else source.table
            carried = carried.without(source.reading.embedding) if source.reading.embedding else carried
            yield apply_by_row(source.with_roles(classes=tuple(classes)), rows_before), carried
            rows_before += len(source.table)

    return chunks()


def chunks_of_items(
    sources: Sequence[Any], options: ReadOptions, trained_on: Reading | None = None
) -> Iterator[Source]:
    """The same chunks before they are parsed, each with its reading."""
    given = [source for source, _ in tools.corpora.with_label_files(distinct_sources(sources))]
    saved = one_for_each(load_readings(Path(options.reading)), len(given)) if options.reading else [None] * len(given)
    streams = [_chunks(source, reading, options, trained_on) for source, reading in zip(given, saved, strict=True)]
    starts = [[next(stream)] for stream in streams]
    return chain.from_iterable(map(chain, starts, streams))


def _chunks(given: Any, saved: Reading | None, options: ReadOptions, trained_on: Reading | None) -> Iterator[Source]:
    """The first chunk settles the reading."""
    machines = options.machine
    if saved:
        wanted = tuple(machine for machine in saved.machines if machine.name in machines)
        saved = saved.of_items().but(format=saved.format, tool=saved.tool, machines=wanted)
        options = options_for(saved, options, wants_votes=False)
    records = options.records or (trained_on.format.records if trained_on else None)
    options = replace(options, label=(NONE,), records=records)

    def first_source(table: Table, tried: ReadOptions) -> Source:
        if saved:
            return under(saved, table, tried)
        return guess([recognised(table, tried, trained_on)], tried)[0].finished()

    def trial(tried: ReadOptions) -> tuple[Annotations, int | None]:
        table = next(chunks_of(given, tried))
        return apply_by_row(first_source(table, tried), 0), len(table)

    try:
        chunks = chunks_of(given, options)
        first = first_source(next(chunks), options)
    except Doubt as doubt:
        if machines:
            raise AnswersElsewhere(str(doubt)) from None
        raise with_offers(doubt, options, trial, []) from None
    reading, stored = first.reading, first.stored.machines["machine"] if first.stored else ()
    for name in set(machines) - {*stored, *(machine.name for machine in reading.machines if machine.columns)}:
        raise AnswersElsewhere(f"{first.table.name} has no answers of the machine {quoted(name)}.")
    if not (reading.texts or reading.embedding):
        raise AnswersElsewhere(f"{first.table.name} has no texts. Name their column with --text.")
    log.info("Reading %s with an item per row: %s.", first.table.name, described(reading.of_items()))
    yield first
    for chunk in chunks:
        yield replace(tools.recognised(chunk, options_for(reading, options, wants_votes=False)), reading=reading)
