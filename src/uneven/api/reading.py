"""`read`: files and data frames in any layout, as `Annotations`."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from uneven.analysis.annotators import without_annotators
from uneven.data.alignment import of_all_items
from uneven.data.annotations import Annotations
from uneven.data.guideline import Guideline, read_guideline
from uneven.data.reading import Reading
from uneven.data.task_names import TaskName
from uneven.io import tools
from uneven.io.annotator_file import with_attributes
from uneven.io.apply import apply
from uneven.io.doubts import Doubt
from uneven.io.formats.table import Table
from uneven.io.guessing import item_checks, questions, vote_checks
from uneven.io.guessing.guess import guess
from uneven.io.guessing.offers import with_offers
from uneven.io.guessing.profile import Draft
from uneven.io.open_files import OpenFiles, format_of
from uneven.io.options import NONE, DoublePicks, ReadOptions
from uneven.io.parsing.reshaping import reshaped, with_own_columns
from uneven.io.read_checks import (
    check_for_copies,
    check_machines_are_known,
    check_new_classes_are_known,
    report_reading,
)
from uneven.io.review_list import without_marked_votes
from uneven.io.saved_readings import load_readings, one_for_each, options_for, with_class_options
from uneven.io.source import Source
from uneven.support.errors import UnevenError, listing, quoted, require_choice
from uneven.tasks import TASKS

# Suggestions for a large file are tried on its start, so that a refusal takes no longer than a reading.
_CELLS_TO_TRY, _FEWEST_ROWS_TO_TRY = 300_000, 1000

Names = str | Sequence[str] | None


def read(
    *sources: Any,
    reading: str | os.PathLike[str] | None = None,
    text: Names = None,
    question: Names = None,
    question_column: str | None = None,
    guideline: str | os.PathLike[str] | None = None,
    label: Names = None,
    counts: Names = None,
    id: Names = None,
    annotator: str | None = None,
    group: str | None = None,
    gold: str | None = None,
    option: Names = None,
    mention: str | None = None,
    embedding: str | None = None,
    task: TaskName | None = None,
    classes: Sequence[object] | None = None,
    classes_file: str | os.PathLike[str] | None = None,
    new_class: Names = None,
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
        question: The questions to read. Each is a column, a part of its raters' columns' names, or a tool's question.
        question_column: Which question a row answers, where each has rows of its own.
        guideline: A TOML file with each question's wording, task and classes.
        label: The column of votes, or one per rater; `none` if there are no votes.
        counts: A column of counts or probabilities per class, or one column that holds them all.
        id: One column, or several that make a key. Rows with the same id and text are one item.
        annotator: Who voted. A person's last answer to an item stands.
        group: Items that share this column stay on one side of any split.
        gold: The right answers to control questions.
        option: For the task `choose`: a column per option, or one column of lists.
        mention: For the task `tag`: the words of the text that are to be tagged.
        embedding: Your own vector for each item, as a list of numbers. The items then need no text.
        task: `classify`, `choose`, `tag` or `tick`.
        classes: The classes in order. Any other label is an error.
        classes_file: The same from a file, one per line.
        new_class: Classes that were added later. The votes of files that never use them do not count against them.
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
    files = OpenFiles(sources)

    guideline = read_guideline(options.guideline) if options.guideline else None

    def guessed(tried: ReadOptions, tables: Sequence[Table]) -> Annotations:
        listed = [each.name for each in guideline.questions] if guideline else questions.questions_in(tables, tried)
        asked = () if tried.label == (NONE,) and not tried.machine and not guideline else tried.question or listed
        if not asked:
            return _checked(
                guess([recognised(each, tried, trained_on) for each in tables], tried, checks_columns=checks_columns)
            )
        return _joined([of_question(replace(tried, question=(name,)), tables, asked) for name in asked])

    def of_question(tried: ReadOptions, tables: Sequence[Table], asked: Sequence[str]) -> Annotations:
        sources = [_with_guideline(recognised(each, tried, trained_on), guideline, tried) for each in tables]
        sources = [questions.narrowed(source, tried, asked) for source in sources]
        if checks_columns and not guideline:
            questions.check_is_asked(sources, tried)
        drafts = guess(sources, tried, checks_columns=checks_columns)
        return _checked([questions.checked(draft, asked) for draft in drafts])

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
    report_reading(data, options)
    if checks_columns:
        check_machines_are_known(data, options)
        check_new_classes_are_known(data, options)
    if options.annotators is not None:
        data = with_attributes(data, options.annotators, options)
    if len(data.questions) == 1:
        if options.drop_votes is not None:
            data = without_marked_votes(data, Path(options.drop_votes), options)
    elif options.drop_votes or options.min_gold_accuracy is not None:
        raise UnevenError("--drop-votes and --min-gold-accuracy are for one question. Choose it with --question.")
    return without_annotators(data, options.drop_annotator, options.min_gold_accuracy)


def _with_guideline(source: Source, guideline: Guideline | None, options: ReadOptions) -> Source:
    if guideline is None:
        return source
    by_name = {each.name: each for each in guideline.questions}
    require_choice("question of the guideline", options.question[0], by_name)
    asked = by_name[options.question[0]]
    ordinal = asked.ordinal or (False if asked.name in guideline.nominal else None)
    return source.with_roles(
        task=asked.task,
        classes=asked.classes,
        ordinal=ordinal if options.ordinal is None else options.ordinal,
        wording=asked.wording,
        descriptions=dict(asked.descriptions),
        instructions=guideline.instructions,
    )


def _joined(parts: Sequence[Annotations]) -> Annotations:
    for part in parts if len(parts) > 1 else ():
        TASKS[part.task].require("several questions")
    return of_all_items(parts, have_ids=all(account.reading.id for part in parts for account in part.accounts))


def recognised(table: Table, options: ReadOptions, trained_on: Reading | None) -> Source:
    """With all that is known of its reading before anything is guessed."""
    source = tools.recognised(table, options)
    reading = with_class_options(source.reading, options).but(format=format_of(options))
    table = source.table.with_paths(trained_on.roles()) if trained_on else source.table
    if trained_on and not source.stored and len(table.found(*trained_on.texts)) == len(trained_on.texts):
        roles = {role: table.found(*getattr(trained_on, role)) for role in ("texts", "options", "id")}
        reading = reading.but(
            **{role: own for role, own in roles.items() if 0 < len(own) == len(getattr(trained_on, role))}
        )
        reading = reading.but(mention=reading.mention or table.find(trained_on.mention or ""))
        reading = reading.but(embedding=table.find(trained_on.embedding) if trained_on.embedding else None)
    return replace(source, table=table, reading=reading)


def _checked(drafts: Sequence[Draft]) -> Annotations:
    for draft in drafts:
        item_checks.check_columns(draft)
        vote_checks.check_columns(draft, drafts)
    data = apply([draft.finished() for draft in drafts])
    for draft, account in zip(drafts, data.accounts, strict=True):
        item_checks.check_losses(draft, account.left_out)
    vote_checks.check_classes(drafts, data)
    check_for_copies(data)
    return data


def _replayed(files: OpenFiles, options: ReadOptions, checks_columns: bool) -> Annotations:
    by_question = defaultdict(list)
    for reading in load_readings(Path(options.reading or "")):
        by_question[reading.question].append(reading)
    return _joined([_replayed_question(files, own, options, checks_columns) for own in by_question.values()])


def _replayed_question(
    files: OpenFiles, readings: list[Reading], options: ReadOptions, checks_columns: bool
) -> Annotations:
    if not checks_columns:  # a further file, which is like the first that has votes
        readings = [max(readings, key=lambda reading: (bool(reading.answers), bool(reading.texts)))]
    readings = [with_class_options(reading, options) for reading in one_for_each(readings, len(files.sources))]
    wants_votes = any(reading.answers for reading in readings)
    own_options = [options_for(reading, options, wants_votes=wants_votes) for reading in readings]
    tables = files.tables(*own_options)
    data = apply([reshaped(under(*each)) for each in zip(readings, tables, own_options, strict=False)])
    check_for_copies(data)
    return data


def under(reading: Reading, table: Table, options: ReadOptions) -> Source:
    if not (reading.item_key or reading.answers):
        raise UnevenError("The reading names no texts, ids or answers. Save one with inspect --save-reading.")
    source = tools.flattened(table, reading.tool, options)
    own_id = source.reading.id
    source = with_own_columns(replace(source, reading=reading))
    for column in (*reading.item_columns, *reading.person_columns) or reading.roles():
        if not (source.table.has(column) or source.stored):
            raise UnevenError(
                f"{table.name} has no column {quoted(column)}, which the reading names. "
                f"Found {listing(source.table.columns)}. Edit the reading, or leave --reading out."
            )
    return replace(source, tool_made_ids=source.tool_made_ids and reading.id == own_id)
