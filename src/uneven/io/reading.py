"""`read`: files and data frames in any layout, as `Annotations`."""

import filecmp
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations
from pathlib import Path
from typing import Any

import polars as pl

from uneven.analysis.annotators import without_annotators
from uneven.console import log
from uneven.data.annotations import Annotations
from uneven.data.classes import class_key
from uneven.data.items import completed
from uneven.data.tables import USER_PREFIX, VOTES
from uneven.data.task_names import TaskName
from uneven.data.types import Level
from uneven.errors import UnevenError, listing
from uneven.io import tools
from uneven.io.formats.sources import chunks_of, is_path, whole_table
from uneven.io.formats.table import Table
from uneven.io.formats.text_files import check_readable
from uneven.io.layouts import columns, plausibility, vocabulary, vote_columns
from uneven.io.layouts.assembly import Assembly
from uneven.io.layouts.item_rows import item_rows
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.parsed_files import ParsedFile, ParsedFiles
from uneven.io.layouts.vocabulary import Vocabulary
from uneven.io.layouts.vote_rows import layout_name, vote_rows
from uneven.io.options import NONE, ONE_COLUMN, SEVERAL_COLUMNS, DoublePicks, ReadOptions
from uneven.io.tools import alphanli

Names = str | Sequence[str] | None


def read(
    *sources: Any,
    text: Names = None,
    label: Names = None,
    counts: Names = None,
    id: str | None = None,
    annotator: str | None = None,
    group: str | None = None,
    gold: str | None = None,
    option: Names = None,
    mention: str | None = None,
    task: TaskName | None = None,
    classes: Sequence[object] | None = None,
    classes_file: str | os.PathLike[str] | None = None,
    ordinal: bool = False,
    missing: object = None,
    rename: Mapping[Any, Any] | None = None,
    vote_separator: str | None = None,
    double_picks: DoublePicks | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    no_header: bool = False,
    annotator_per_file: bool = False,
    drop_annotator: Names = None,
    min_gold_accuracy: float | None = None,
) -> Annotations:
    """Read paths, data frames or Hugging Face data sets as one data set.

    Options are needed only where a source does not speak for itself. A named column applies to the
    sources that have it.

    Args:
        text: The column of texts, or several, such as two for a pair.
        label: The column of votes, or one per rater; `none` if there are no votes.
        counts: A column of counts or probabilities per class, or one column that holds them all.
        id: Rows with the same id and text are one item.
        annotator: Who voted. A person's last answer to an item stands.
        group: Items that share this column stay on one side of any split.
        gold: The right answers to control questions.
        option: For the task `choose`: a column per option, or one column of lists.
        mention: For the task `tag`: the words of the text that are to be tagged.
        task: `classify`, `choose`, `tag` or `tick`.
        classes: The classes in order. Any other label is an error.
        classes_file: The same from a file, one per line.
        ordinal: Whether the classes' order is a scale.
        missing: One or more labels that stand for no vote.
        rename: Old names with their new ones; two with the same new name are merged.
        vote_separator: What stands between the votes in a cell; `none` if a cell is one label.
        double_picks: For an answer with several labels where one was asked for: `drop` it, or `split` its weight.
        sheet: The sheet to read from a workbook that has several.
        encoding: That of the text files, such as `cp1251`, where it is not told rightly.
        no_header: Whether the first row is data. The columns are then called `column 1`, `column 2` and so on.
        annotator_per_file: Whether each file holds the votes of one person.
        drop_annotator: People whose votes are left out.
        min_gold_accuracy: Leave out people who get less than this share of the gold items right.

    >>> uneven.read([{"text": "sick!", "votes": ["pos", "neg", "pos"]}, {"text": "meh", "votes": []}])
    <Annotations: 2 items (0 single, 1 multi, 1 unlabelled), 3 votes, 2 classes>
    """
    options = {name: value for name, value in locals().items() if name != "sources"}
    return read_with(sources, ReadOptions.of(**options))


def read_with(sources: Sequence[Any], options: ReadOptions, *, checks_columns: bool = True) -> Annotations:
    """Without `checks_columns`, the options may name columns that only other files have."""
    sources, label_files = alphanli.without_label_files(_distinct(sources))
    unread = [
        alphanli.with_labels(whole_table(source, options), label_files.get(position))
        for position, source in enumerate(sources)
    ]
    tables = [
        (columns.with_nested_columns(table, options), layout) for table, layout in tools.recognise_all(unread, options)
    ]
    if checks_columns:
        columns.check_named_columns(tables, options, (*SEVERAL_COLUMNS, *ONE_COLUMN))
    declared = vocabulary.declared_vocabulary(options)
    sheets = _sheets(tables, options, declared.classes)
    if not (options.double_picks or any(sheet.layout.task for sheet in sheets)) and plausibility.have_several_boxes(
        sheets
    ):
        log.warning("Many answers have several labels, so the task is 'tick'. To join them into tags, add --task tag.")
        sheets = _sheets(
            [(sheet.table, replace(sheet.layout, task="tick")) for sheet in sheets], options, declared.classes
        )
    for sheet in sheets:
        log.info("Read %s as %s.", sheet.table.name, sheet.layout.describe(layout_name(sheet.layout, sheet.votes)))
    if not declared.classes and not (options.rename or options.missing):
        declared = Vocabulary(*_stored_classes(sheets))
    data = Assembly(ParsedFiles(sheets), options, declared).annotations()
    if (
        data.ordinal
        and not declared.classes
        and not all(name.lstrip("-").replace(".", "").isdigit() for name in data.classes)
    ):
        raise UnevenError(f"--ordinal needs the order of {listing(data.classes)}. Give it with --classes.")
    return without_annotators(data, options.drop_annotator, options.min_gold_accuracy)


def read_row_by_row(sources: Sequence[Any], options: ReadOptions) -> Iterator[tuple[Annotations, Table]]:
    """Chunks with an unlabelled item per row, each beside the table that it came from.

    Every source is opened and its columns are settled before this returns.
    """
    streams = [chunks_of(source, options) for source in alphanli.without_label_files(_distinct(sources))[0]]
    starts = [next(stream) for stream in streams]
    tables = [_recognised(start, options) for start in starts]
    columns.check_named_columns(tables, options, ("text", "id", "option", "mention"))
    layouts = []
    for table, layout in tables:
        layout = columns.with_item_columns(table, columns.with_named_columns(table, layout, options))
        if not layout.text:
            raise UnevenError(f"{table.name} has no text column. Name one of {listing(table.columns)} with --text.")
        layouts.append(Layout(tool=layout.tool, **{role: getattr(layout, role) for role in _ITEM_ROLES}))
        log.info("Reading %s as %s.", table.name, layouts[-1].describe("an item per row"))

    def chunks() -> Iterator[tuple[Annotations, Table]]:
        done = 0
        for (first, _), stream, layout in zip(tables, streams, layouts, strict=True):
            for table in chain([first], (_recognised(chunk, options)[0] for chunk in stream)):
                numbers = pl.int_range(done + 1, done + len(table) + 1).cast(pl.String)
                items = item_rows(table, layout).with_columns(pl.col("id").fill_null(numbers))
                items = completed(items.drop(name for name in items.columns if name.startswith(USER_PREFIX)))
                yield (Annotations(items, pl.DataFrame(schema=VOTES), ()), table.without(*layout.columns("id")))
                done += len(table)

    return chunks()


_ITEM_ROLES = ("text", "id", "option", "mention", "mention_start")


def _recognised(table: Table, options: ReadOptions) -> tuple[Table, Layout]:
    table, layout = tools.recognise(table, replace(options, label=(NONE,)))
    return columns.with_nested_columns(table, options), layout


def _sheets(tables: Sequence[tuple[Table, Layout]], options: ReadOptions, declared: Sequence[str]) -> list[ParsedFile]:
    """Vote columns are found by name first, so that the classes found that way can help with the other files."""
    known = {class_key(name) for name in declared}
    has_no_votes = options.label == (NONE,) and not any(table.find(NONE) for table, _ in tables)

    def sheet(table: Table, layout: Layout) -> ParsedFile:
        if layout.has_votes and not layout.is_fixed:
            _point_out_totals(table)
        layout = vote_columns.with_people(table, layout, id_was_named=options.id is not None)
        if not (layout.text or layout.has_votes):
            raise UnevenError(
                f"{table.name}: found neither texts nor votes in the columns {listing(table.columns, most=40)}. "
                "Name them with --text and --label."
            )
        return ParsedFile(table, layout, vote_rows(table, layout, options, layout.classes or declared))

    tables = [
        (table, columns.with_item_columns(table, columns.with_named_columns(table, layout, options)))
        for table, layout in tables
    ]
    tables = tools.with_matching_ids(tables, options)
    layouts = []
    for table, layout in tables:
        layouts.append(
            replace(layout, label=(), counts=()) if has_no_votes else vote_columns.by_name(table, layout, known)
        )
    sheets = {
        position: sheet(table, layout)
        for position, ((table, _), layout) in enumerate(zip(tables, layouts, strict=True))
        if layout.has_votes or layout.is_fixed or has_no_votes
    }
    others_have_votes = any(len(done.votes) for done in sheets.values())
    if len(sheets) < len(tables):
        known |= {class_key(label) for done in sheets.values() for label in done.votes["label"].unique()}
    for position, ((table, _), layout) in enumerate(zip(tables, layouts, strict=True)):
        if position not in sheets:
            sheets[position] = sheet(
                table, vote_columns.by_content(table, layout, known, others_have_votes=others_have_votes)
            )
    return [sheets[position] for position in range(len(tables))]


def _point_out_totals(table: Table) -> None:
    if (table[table.columns[0]][-1] or "").strip(" :").casefold() in ("total", "totals", "grand total", "sum"):
        log.warning("%s looks like a row of totals, but is read as an item. If it is, delete it.", table.place(-1))


def _stored_classes(sheets: Sequence[ParsedFile]) -> tuple[tuple[str, ...], tuple[Level, ...]]:
    """The classes that a format fixes, unless another file goes beyond them."""
    for layout in (sheet.layout for sheet in sheets if sheet.layout.classes):
        keys = {class_key(name) for name in layout.classes}
        others = (
            sheet.votes["label"].drop_nulls().unique() for sheet in sheets if sheet.layout.classes != layout.classes
        )
        if layout.ordinal or layout.levels or all(class_key(label) in keys for labels in others for label in labels):
            return layout.classes, layout.levels
    return (), ()


def _distinct(sources: Sequence[Any]) -> list[Any]:
    """The sources, with lists of paths spread out. None may be there twice, or its votes would count twice."""
    spread = [
        part
        for source in sources
        for part in (source if isinstance(source, list | tuple) and source and all(map(is_path, source)) else [source])
    ]
    if not spread:
        raise UnevenError("There is nothing to read. Give a path or a data frame.")
    paths = [Path(source) for source in spread if is_path(source)]
    for path in paths:
        check_readable(path)
    for first, second in combinations(paths, 2):
        if first.samefile(second):
            raise UnevenError(f"The same file is given twice: {first} and {second}. Leave one out.")
        if first.stat().st_size and filecmp.cmp(first, second, shallow=False):
            log.warning("%s and %s have the same contents. If one is a copy, its votes count twice.", first, second)
    return spread
