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
from uneven.data.annotations import Annotations
from uneven.data.classes import as_number
from uneven.data.items import completed
from uneven.data.question import Question
from uneven.data.tables import ITEMS, VOTES, no_machine_answers
from uneven.data.task_names import TaskName
from uneven.io import tools
from uneven.io.annotator_file import with_attributes
from uneven.io.formats.sources import chunks_of, is_path, whole_table
from uneven.io.formats.table import Table, header_key
from uneven.io.formats.text_files import check_readable
from uneven.io.layouts import machine_answers, questions, surveys, vocabulary
from uneven.io.layouts.assembly import Assembly
from uneven.io.layouts.item_columns import with_item_columns
from uneven.io.layouts.item_rows import item_rows
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.machine_columns import with_machines_taken
from uneven.io.layouts.named_columns import check_named_columns, with_named_columns, with_nested_columns
from uneven.io.layouts.parsing import parse_tables
from uneven.io.options import NONE, ONE_COLUMN, SEVERAL_COLUMNS, DoublePicks, ReadOptions
from uneven.io.review_list import without_marked_votes
from uneven.io.tools import alphanli
from uneven.support.console import log
from uneven.support.errors import UnevenError, listing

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
    ordinal: bool | None = None,
    missing: object = None,
    rename: Mapping[Any, Any] | None = None,
    vote_separator: str | None = None,
    double_picks: DoublePicks | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    no_header: bool = False,
    annotator_per_file: bool = False,
    annotators: Any = None,
    machine: Names = None,
    drop_votes: str | os.PathLike[str] | None = None,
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
        ordinal: Whether the classes' order is a scale. By default, numbers are one if the votes show it.
        missing: One or more labels that stand for no vote.
        rename: Old names with their new ones; two with the same new name are merged.
        vote_separator: What stands between the votes in a cell; `none` if a cell is one label.
        double_picks: For an answer with several labels where one was asked for: `drop` it, or `split` its weight.
        sheet: The sheet to read from a workbook that has several.
        encoding: That of the text files, such as `cp1251`, where it is not told rightly.
        no_header: Whether the first row is data. The columns are then called `column 1`, `column 2` and so on.
        annotator_per_file: Whether each file holds the votes of one person.
        annotators: A file or data frame with a row per annotator, whose columns become their attributes.
        machine: LLMs, classifiers or rules, whose answers are kept apart from the votes. Each is a column of labels
            with any `NAME_confidence`, columns `NAME_CLASS` of probabilities or counts, or an annotator.
        drop_votes: A saved list of doubtful votes. Those marked in its column `drop` are left out.
        drop_annotator: People whose votes are left out.
        min_gold_accuracy: Leave out people who get less than this share of the gold items right.

    >>> uneven.read([{"text": "sick!", "votes": ["pos", "neg", "pos"]}, {"text": "meh", "votes": []}])
    <Annotations: 2 items (0 single, 1 multi, 1 unlabelled), 3 votes, 2 classes>
    """
    options = {name: value for name, value in locals().items() if name != "sources"}
    return read_with(sources, ReadOptions.of(**options))


def read_with(sources: Sequence[Any], options: ReadOptions, *, checks_columns: bool = True) -> Annotations:
    """Without `checks_columns`, the options may name columns that only other files have."""
    tables = [_with_votes_in_rows(table, layout, options) for table, layout in _whole_tables(sources, options)]
    tables = [with_machines_taken(table, layout, options) for table, layout in tables]
    if checks_columns:
        check_named_columns(tables, options, (*SEVERAL_COLUMNS, *ONE_COLUMN))
    tables = [(table, _with_items(table, layout, options)) for table, layout in tables]
    tables = tools.with_matching_ids(tables, options)

    declared = vocabulary.declared_vocabulary(options)
    files = parse_tables(tables, options, declared.classes)
    if not (declared.classes or options.rename or options.missing):
        declared = vocabulary.stored_vocabulary(files)
    data = Assembly(files, options, declared).annotations(checks_machines=checks_columns)
    if data.ordinal and not declared.classes and None in map(as_number, data.classes):
        raise UnevenError(f"--ordinal needs the order of {listing(data.classes)}. Give it with --classes.")
    if data.ordinal and options.ordinal is None:
        log.info("Treating the classes as a scale. --no-ordinal turns that off.")
    if options.annotators is not None:
        data = with_attributes(data, options.annotators, options)
    if options.drop_votes is not None:
        data = without_marked_votes(data, Path(options.drop_votes), options)
    return without_annotators(data, options.drop_annotator, options.min_gold_accuracy)


def read_row_by_row(sources: Sequence[Any], options: ReadOptions) -> Iterator[tuple[Annotations, Table]]:
    """Chunks with an unlabelled item per row, each beside the table that it came from.

    Every source is opened and its columns are settled before this returns.
    """
    sources, _ = alphanli.without_label_files(_distinct(sources))
    streams = [_recognised_chunks(source, options) for source in sources]
    starts = [next(stream) for stream in streams]
    check_named_columns(starts, options, ("text", "id", "option", "mention"))
    without_machines = [with_machines_taken(table, layout, options) for table, layout in starts]
    machine_answers.check_names_are_known(options.machine, without_machines, people=())
    layouts = [_only_items(table, layout, options) for table, layout in without_machines]

    def chunks() -> Iterator[tuple[Annotations, Table]]:
        rows_before = 0
        for start, stream, layout in zip(starts, streams, layouts, strict=True):
            for table, of_tool in chain([start], stream):
                data = _unlabelled_items(table, layout, rows_before)
                data = replace(data, machine_answers=_machine_answers_in(table, of_tool, options))
                yield data, table.without(*layout.columns("id"))
                rows_before += len(table)

    return chunks()


def rows_hold_answers(sources: Sequence[Any], options: ReadOptions) -> bool:
    """Whether each source has the machines' answers beside its texts, so that it can be read row by row."""
    sources, _ = alphanli.without_label_files(_distinct(sources))
    for source in sources:
        table, layout = with_machines_taken(*next(_recognised_chunks(source, options)), options)
        has_all = set(map(header_key, options.machine)) <= set(map(header_key, layout.machine_names))
        if not (has_all and _with_items(table, layout, options).text):
            return False
    return True


def _whole_tables(sources: Sequence[Any], options: ReadOptions) -> list[tuple[Table, Layout]]:
    """Each as its tool's reader sees it, if it has one."""
    sources, label_files = alphanli.without_label_files(_distinct(sources))
    tables = [
        alphanli.with_labels(whole_table(source, options), label_files.get(position))
        for position, source in enumerate(sources)
    ]
    return [(with_nested_columns(table, options), layout) for table, layout in tools.recognise_all(tables, options)]


def _recognised_chunks(source: Any, options: ReadOptions) -> Iterator[tuple[Table, Layout]]:
    for chunk in chunks_of(source, options):
        table, layout = tools.recognise(chunk, replace(options, label=(NONE,)))
        yield with_nested_columns(table, options), layout


def _with_votes_in_rows(table: Table, layout: Layout, options: ReadOptions) -> tuple[Table, Layout]:
    """Reshape a table whose rows are not items or votes on them."""
    if layout.tool:
        return table, layout
    return surveys.recognise(table, options) or (questions.with_one_question(table, options), layout)


def _with_items(table: Table, layout: Layout, options: ReadOptions) -> Layout:
    layout = replace(layout, has_no_header=options.no_header and table.has("column 1"))
    return with_item_columns(table, with_named_columns(table, layout, options))


def _only_items(table: Table, layout: Layout, options: ReadOptions) -> Layout:
    layout = _with_items(table, layout, options)
    if not layout.text:
        raise UnevenError(f"{table.name} has no text column. Name one of {listing(table.columns)} with --text.")
    roles = {role: getattr(layout, role) for role in ("text", "id", "option", "mention", "mention_start")}
    layout = Layout(tool=layout.tool, **roles)
    log.info("Reading %s as %s.", table.name, layout.describe("an item per row"))
    return layout


def _unlabelled_items(table: Table, layout: Layout, rows_before: int) -> Annotations:
    row_numbers = pl.int_range(rows_before + 1, rows_before + len(table) + 1).cast(pl.String)
    items = item_rows(table, layout).select(ITEMS.names()).with_columns(pl.col("id").fill_null(row_numbers))
    return Annotations(completed(items), pl.DataFrame(schema=VOTES), (Question(),))


def _machine_answers_in(table: Table, layout: Layout, options: ReadOptions) -> pl.DataFrame:
    answers = with_machines_taken(table, layout, options)[1].machine_answers
    if answers is None:
        return no_machine_answers()
    clean = vocabulary.cleaner(options, options.classes, machine_answers.labels_of(answers))
    return machine_answers.cleaned(answers, clean).sort("item", maintain_order=True)


def _distinct(sources: Sequence[Any]) -> list[Any]:
    """The sources, with lists of paths spread out. None may be there twice, or its votes would count twice."""
    spread: list[Any] = []
    for source in sources:
        is_list_of_paths = isinstance(source, list | tuple) and source and all(map(is_path, source))
        spread += source if is_list_of_paths else [source]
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
