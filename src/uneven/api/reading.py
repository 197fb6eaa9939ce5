"""`read`: files and data frames in any layout, as `Annotations`."""

import filecmp
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

from uneven.analysis.annotators import without_annotators
from uneven.data.annotations import Annotations
from uneven.data.classes import as_number
from uneven.data.machines import machine_names
from uneven.data.reading import Format, Reading
from uneven.data.task_names import TaskName
from uneven.io import tools
from uneven.io.annotator_file import with_attributes
from uneven.io.apply import apply
from uneven.io.doubts import Doubt
from uneven.io.formats.sources import is_path, whole_table
from uneven.io.formats.table import Table
from uneven.io.formats.text_files import check_readable
from uneven.io.guessing import item_checks, vote_checks
from uneven.io.guessing.guess import guess
from uneven.io.guessing.offers import with_offers
from uneven.io.guessing.profile import Draft
from uneven.io.options import DoublePicks, ReadOptions
from uneven.io.parsing.reshaping import reshaped
from uneven.io.review_list import without_marked_votes
from uneven.io.saved_readings import load_readings, one_for_each, options_for, with_class_options
from uneven.io.source import Source
from uneven.io.tools import corpora, sagemaker
from uneven.support.console import log
from uneven.support.errors import UnevenError, did_you_mean, listing, quoted

# Suggestions for a large file are tried on its start, so that a refusal takes no longer than a reading.
_CELLS_TO_TRY, _FEWEST_ROWS_TO_TRY = 300_000, 1000

Names = str | Sequence[str] | None


def read(
    *sources: Any,
    reading: str | os.PathLike[str] | None = None,
    text: Names = None,
    label: Names = None,
    counts: Names = None,
    id: Names = None,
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
    records: str | None = None,
    people_as_rows: bool = False,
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
        reading: A file from `inspect --save-reading`, which says what each column is. Nothing is guessed then.
        text: The column of texts, or several, such as two for a pair; `none` if there are no texts.
        label: The column of votes, or one per rater; `none` if there are no votes.
        counts: A column of counts or probabilities per class, or one column that holds them all.
        id: One column, or several that make a key. Rows with the same id and text are one item.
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
        records: The dotted path to the nested list whose entries are the rows.
        people_as_rows: Whether each row is a person, and each column an item.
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


def read_with(
    sources: Sequence[Any], options: ReadOptions, *, checks_columns: bool = True, trained_on: Reading | None = None
) -> Annotations:
    """Without `checks_columns`, the options may name columns that only other files have.

    The columns that a model was `trained_on` are taken where a source has them.
    """
    files = _Files(sources)

    def guessed(tried: ReadOptions, tables: Sequence[Table]) -> Annotations:
        return _checked(
            guess([recognised(each, tried, trained_on) for each in tables], tried, checks_columns=checks_columns)
        )

    def trial(tried: ReadOptions) -> tuple[Annotations, int | None]:
        tables = files.tables(tried)
        rows = max(_FEWEST_ROWS_TO_TRY, _CELLS_TO_TRY // max(len(table.columns) for table in tables))
        return guessed(tried, [table.head(rows) for table in tables]), rows if rows < max(map(len, tables)) else None

    try:
        data = _replayed(files, options, checks_columns) if options.reading else guessed(options, files.tables(options))
    except Doubt as doubt:
        raise (
            UnevenError(str(doubt)) if options.reading else with_offers(doubt, options, trial, files.columns)
        ) from None
    _check_for_copies(data)
    _report(data, options)
    if checks_columns:
        _check_machines_are_known(data, options)
    if options.annotators is not None:
        data = with_attributes(data, options.annotators, options)
    if options.drop_votes is not None:
        data = without_marked_votes(data, Path(options.drop_votes), options)
    return without_annotators(data, options.drop_annotator, options.min_gold_accuracy)


class _Files:
    """Opens each file once, however many readings are tried."""

    def __init__(self, sources: Sequence[Any]) -> None:
        self.sources = corpora.with_label_files(distinct_sources(sources))
        self._opened: dict[tuple[int, Format], Table] = {}

    @property
    def columns(self) -> list[list[str]]:
        return [table.columns for table in self._opened.values()]

    def tables(self, *options: ReadOptions) -> list[Table]:
        """With one set of options for all files, or with one for each."""
        tables = []
        for position, (source, label_file) in enumerate(self.sources):
            own = options[position % len(options)]
            if (key := (position, _format_of(own))) not in self._opened:
                table = whole_table(source, own)
                self._opened[key] = corpora.with_labels(table, label_file) if label_file else table
            tables.append(self._opened[key])
        return sagemaker.with_responses_attached(tables)


def _format_of(options: ReadOptions) -> Format:
    return Format(encoding=options.encoding, sheet=options.sheet, no_header=options.no_header, records=options.records)


def recognised(table: Table, options: ReadOptions, trained_on: Reading | None) -> Source:
    """With all that is known of its reading before anything is guessed."""
    source = tools.recognised(table, options)
    reading = with_class_options(source.reading, options).but(format=_format_of(options))
    table = source.table.with_paths(trained_on.roles()) if trained_on else source.table
    if trained_on and not source.stored and len(table.found(*trained_on.texts)) == len(trained_on.texts):
        roles = {role: table.found(*getattr(trained_on, role)) for role in ("texts", "options", "id")}
        reading = reading.but(
            **{role: own for role, own in roles.items() if 0 < len(own) == len(getattr(trained_on, role))}
        )
        reading = reading.but(mention=reading.mention or table.find(trained_on.mention or ""))
    return replace(source, table=table, reading=reading)


def _checked(drafts: Sequence[Draft]) -> Annotations:
    for draft in drafts:
        item_checks.check_columns(draft)
        vote_checks.check_columns(draft, drafts)
    data = apply([draft.finished() for draft in drafts])
    for draft, account in zip(drafts, data.accounts, strict=True):
        item_checks.check_losses(draft, account.left_out)
    vote_checks.check_classes(drafts, data)
    return data


def _replayed(files: _Files, options: ReadOptions, checks_columns: bool) -> Annotations:
    readings = load_readings(Path(options.reading or ""))
    if not checks_columns:  # a further file, which is like the first that has votes
        readings = [max(readings, key=lambda reading: (bool(reading.answers), bool(reading.texts)))]
    readings = [with_class_options(reading, options) for reading in one_for_each(readings, len(files.sources))]
    wants_votes = any(reading.answers for reading in readings)
    own_options = [options_for(reading, options, wants_votes=wants_votes) for reading in readings]
    tables = files.tables(*own_options)
    return apply([reshaped(under(*each)) for each in zip(readings, tables, own_options, strict=False)])


def under(reading: Reading, table: Table, options: ReadOptions) -> Source:
    if not (reading.item_key or reading.answers):
        raise UnevenError("The reading names no texts, ids or answers. Save one with inspect --save-reading.")
    source = tools.flattened(table, reading.tool, options)
    for column in (*reading.item_columns, *reading.person_columns) or reading.roles():
        if not (source.table.has(column) or source.stored):
            raise UnevenError(
                f"{table.name} has no column {quoted(column)}, which the reading names. "
                f"Found {listing(source.table.columns)}. Edit the reading, or leave --reading out."
            )
    return replace(source, reading=reading, tool_made_ids=source.tool_made_ids and reading.id == source.reading.id)


def described(reading: Reading) -> str:
    roles = reading.roles()
    by_role = {role: [column for column in roles if roles[column] == role] for role in roles.values()}
    return "; ".join(f"{role} {listing(columns, most=4)}" for role, columns in by_role.items())


def _report(data: Annotations, options: ReadOptions) -> None:
    for account in data.accounts:
        reading = account.reading
        kind = f" from {reading.tool}" if reading.tool else " with a row per person" if reading.item_columns else ""
        log.info("Read %s%s: %s.", account.file, kind, described(reading))
        if left_out := [f"{count:,} {reason}" for reason, count in account.left_out.items()]:
            log.warning("Left out of %s: %s.", account.file, "; ".join(left_out))
    has_order = any(account.reading.classes for account in data.accounts)
    if data.ordinal and not has_order and None in map(as_number, data.classes):
        raise UnevenError(f"--ordinal needs the order of {listing(data.classes)}. Give it with --classes.")
    if data.ordinal and options.ordinal is None:
        log.info("Treating the classes as a scale. --no-ordinal turns that off.")


def _check_for_copies(data: Annotations) -> None:
    """A copy's votes would count twice, unless it says whose they are."""
    readings = {account.file: account.reading for account in data.accounts if Path(account.file).is_file()}
    for first, second in combinations(readings, 2):
        reading = readings[first]
        is_named = reading.annotator_per_file or (reading.annotator and not reading.item_columns)
        if reading.answers and not is_named and filecmp.cmp(first, second, shallow=False):
            raise UnevenError(
                f"{first} and {second} have the same contents, so their votes would count twice. "
                "Leave one out, or if they are two people's, add --annotator-per-file."
            )


def _check_machines_are_known(data: Annotations, options: ReadOptions) -> None:
    with_columns = [each.name for account in data.accounts for each in account.reading.machines if each.columns]
    columns = list(dict.fromkeys(column for account in data.accounts for column in account.columns))
    for name in options.machine:
        if name not in (*with_columns, *machine_names(data)):
            choices = [*columns, *(column.rpartition("_")[0] for column in columns), *data.annotators["name"]]
            raise UnevenError(
                f"--machine {quoted(name)} names no column, no columns {quoted(name + '_CLASS')} and no annotator. "
                f"Found the columns {listing(columns, most=30)}.{did_you_mean(name, choices)}"
            )


def distinct_sources(sources: Sequence[Any]) -> list[Any]:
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
    return spread
