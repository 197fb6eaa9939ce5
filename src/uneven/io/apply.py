"""`apply`: from tables and their readings to `Annotations`, with an account of every row and column."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from uneven.data import tables
from uneven.data.annotations import Annotations
from uneven.data.classes import class_key, option_classes
from uneven.data.items import STORED_LABELS, completed, shape_name
from uneven.data.question import Question
from uneven.data.reading import CARRIED, Account, Reading
from uneven.io.parsing import answers, classes, machines, offered
from uneven.io.parsing.answers import LeftOut
from uneven.io.parsing.column_levels import sort_columns
from uneven.io.parsing.items import Files, carried_columns, check_embeddings, item_rows, joined_rows, machines_files
from uneven.io.parsing.labels import labels_in
from uneven.io.parsing.reshaping import ANSWER, ITEM, RESPONDENT, without_totals
from uneven.io.source import Source
from uneven.io.tools.item_ids import with_matching_ids
from uneven.io.tools.sheets import check_copies
from uneven.io.tools.work_list import DRAWS
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, listing
from uneven.tasks import TASKS, Task

NO_TEXT = "with neither text nor id"

_ROW, _ITEM, _LABEL = pl.col("row"), pl.col("item"), pl.col("label")
_HAS_WEIGHT = pl.col("weight") > 0
_FEWEST_VOTES_TO_JUDGE = 20


def apply(sources: Sequence[Source]) -> Annotations:
    check_copies(sources)
    files = Files(with_matching_ids([without_totals(source) for source in sources]))
    readings = [source.reading for source in files.sources]
    task, left_out = _one_task(files), LeftOut(files)
    stated = [reading.ordinal for reading in readings if reading.ordinal is not None]
    if any(stated):
        task.require("scale")

    rows = _without_stray_machine_answers(joined_rows(files), files, left_out)
    check_embeddings(rows, files)
    labels, of_machines, clean = _labels(files, rows, left_out)
    labels = answers.counted_answers(_without_outranked_probabilities(labels, left_out), task.name, files, left_out)
    classes.check_were_offered(labels, clean, files)
    listed = classes.listed_classes(readings, labels["label"].drop_nulls().unique())
    if rows["options"].count():
        options = rows["options"].gather(rows["content"].fill_null(rows["row"])).to_list()
        names = option_classes(max(len(own or ()) for own in options))
        labels = classes.with_option_numbers(labels.filter(_HAS_WEIGHT), options, files)
        of_machines = machines.in_option_numbers(machines.in_classes(of_machines, (), clean), options)
    else:
        names = listed.classes if listed else _found_classes(labels, of_machines, files, clean, task)
        _check_number_of_classes(len(names), files, task)
        labels = classes.with_class_numbers(labels.filter(_HAS_WEIGHT), names, files)
        of_machines = machines.in_classes(of_machines, names, clean)

    columns = sort_columns(rows, labels, _columns_about_items(files))
    votes, new_classes = columns.votes, offered.new_classes_among(names, files)
    if new_classes:
        task.require("new class")
        votes = offered.with_unoffered_marked(votes, names, files)
    elif len(files.sources) > 1 and task.has("new class"):
        offered.point_out_missing_class(votes, names, files)
    question = replace(_question(readings), task=task.name, classes=names, new_classes=new_classes)
    items = _items(columns.rows, labels, files)
    items = items.with_columns(clean(items[name]) for name in STORED_LABELS)
    annotators = tables.merged_annotators(columns.annotators, _stored_annotators(labels, files))
    data = Annotations(
        completed(items.drop("item")),
        _vote_table(votes, items["item"], annotators["name"]),
        (replace(question, levels=listed.levels if listed else ()),),
        annotators=annotators,
        accounts=tuple(map(_account, files.sources, left_out.by_file)),
    )
    if len(of_machines):
        answered = machines.as_answers(of_machines, may_be_empty=data.has_boxes)
        answered = answered.with_columns(_position_in(items["item"], _ITEM)).sort("item", maintain_order=True)
        data = replace(data, machine_answers=answered)
        machines.point_out_gaps(data)
    return data.as_ordinal(any(stated) if stated else None)


def apply_by_row(source: Source, rows_before: int) -> Annotations:
    """An unlabelled item for each row of a chunk, with what machines answered."""
    table, reading = source.table, source.reading
    row_numbers = pl.int_range(rows_before + 1, rows_before + len(table) + 1).cast(pl.String)
    items = item_rows(table, reading).select(tables.ITEMS.names()).with_columns(pl.col("id").fill_null(row_numbers))
    check_embeddings(items.with_row_index("row").with_columns(item="row"), Files([source]))
    labels = _machine_labels(source).with_columns(item="row")
    clean = classes.cleaner(reading, labels["label"].drop_nulls().unique())
    answered = machines.as_answers(machines.in_classes(labels, reading.classes, clean), may_be_empty=True)
    no_votes, answered = pl.DataFrame(schema=tables.VOTES), answered.sort("item", maintain_order=True)
    return Annotations(completed(items), no_votes, (Question(),), machine_answers=answered)


def _question(readings: Sequence[Reading]) -> Question:
    """Its name and words, from the first file that has them."""
    stated = {"name": "question", "wording": "wording", "descriptions": "descriptions"}
    found = {field: value for each in readings[::-1] for field, key in stated.items() if (value := getattr(each, key))}
    return Question(**found)


def _one_task(files: Files) -> Task:
    readings = [(source.table.name, source.reading) for source in files.sources]
    shapes = {_shape_of(reading): name for name, reading in readings if reading.texts}
    tasks = {reading.task: name for name, reading in readings if reading.task}
    for found, remedy in ((shapes, "Name the same kind of columns in each with --text."), (tasks, "Set --task.")):
        if len(found) > 1:
            differences = " and ".join(f"{name} has {kind}" for kind, name in found.items())
            raise UnevenError(f"The files do not make one data set: {differences}. {remedy}")
    task = TASKS[next(iter(tasks)) if tasks else "classify"]
    if shapes and ("options" in shapes) != (task.name == "choose"):
        raise UnevenError("Items have options when the task is 'choose', and only then. Check --option and --task.")
    return task


def _shape_of(reading: Reading) -> str:
    return "options" if reading.options else shape_name(len(reading.texts), has_mentions=bool(reading.mention))


def _without_stray_machine_answers(rows: pl.DataFrame, files: Files, left_out: LeftOut) -> pl.DataFrame:
    """A file of machine answers may cover more ids than the others. Without a text, those are no items."""
    left_out.add(NO_TEXT, rows["row"].filter(rows["item"].is_null()))
    if not (positions := machines_files(files)):
        return rows
    is_stray = pl.col("content").is_null() & pl.col("file").is_in(positions).all().over("item")
    left_out.add(
        "with machine answers for an id that no other file has", rows.drop_nulls("item").filter(is_stray)["row"]
    )
    return rows.with_columns(pl.when(~is_stray).then("item"))


def _machine_labels(source: Source) -> pl.DataFrame:
    labels = machines.labels_of_machines(source.table, source.reading)
    return pl.concat([source.stored.machines, labels]) if source.stored else labels


def _labels(files: Files, rows: pl.DataFrame, left_out: LeftOut) -> tuple[pl.DataFrame, pl.DataFrame, classes.Cleaner]:
    """People's labels under their classes' names, and machines' as they are spelled, each with its `item`."""
    of_people, of_machines = [], []
    for source, first_row, owner in zip(files.sources, files.first_rows, _file_owners(files), strict=True):
        labels = labels_in(source.table, source.reading)
        if source.stored:
            labels = labels.join(source.stored.votes, on=["row", "column", "place"], how="left", maintain_order="left")
        if source.skip is not None and source.reading.answers:
            for reason in source.skip.drop_nulls().unique(maintain_order=True):
                left_out.add(reason, (source.skip == reason).arg_true() + first_row)
            labels = labels.filter(source.skip.gather(labels["row"]).is_null())
        if source.reading.annotator_per_file:
            labels = labels.with_columns(pl.col("annotator").fill_null(pl.lit(owner)))
        labels, sampled = machines.machines_apart(labels, source.table, source.reading)
        of_people.append(labels.with_columns(_ROW + first_row))
        of_machines += [part.with_columns(_ROW + first_row) for part in (_machine_labels(source), sampled)]

    def with_items(parts: list[pl.DataFrame]) -> pl.DataFrame:
        labels = pl.concat(parts, how="diagonal")
        return labels.with_columns(rows["item"].gather(labels["row"])).drop_nulls("item")

    labels = with_items(of_people)
    spellings = labels["label"].drop_nulls().unique()
    clean = classes.cleaner(_cleaning_rules(files, spellings), spellings)
    labels = labels.with_columns(clean(labels["label"]))
    if labels["label"].has_nulls():
        is_kept = _LABEL.is_not_null() | pl.col("is_empty")
        left_out.add("with only gaps for answers", labels.filter(~is_kept.any().over("row"))["row"].unique())
        labels = labels.filter(is_kept)
    return labels, with_items(of_machines), clean


def _cleaning_rules(files: Files, spellings: pl.Series) -> Reading:
    """What any file says of its classes holds for all."""
    readings = [source.reading for source in files.sources]
    rename = {old: new for reading in readings for old, new in reading.rename.items()}
    if rename and (idle := [old for old in rename if class_key(old) not in set(map(class_key, spellings))]):
        log.info("There are no votes for %s, so --rename changes none.", listing(idle))
    missing = tuple({name for reading in readings for name in reading.missing})
    return Reading(rename=rename, missing=missing, classes=tuple(name for each in readings for name in each.classes))


def _file_owners(files: Files) -> list[str]:
    """The person that each file is called after: its name without the ending, or its path if that is taken."""
    paths = [source.table.name for source in files.sources]
    stems = [Path(Path(path).name.removesuffix(".gz")).stem for path in paths]
    return [stem if stems.count(stem) == 1 else path for path, stem in zip(paths, stems, strict=True)]


def _without_outranked_probabilities(labels: pl.DataFrame, left_out: LeftOut) -> pl.DataFrame:
    if not labels["soft"].any():
        return labels
    is_outranked = pl.col("soft") & (~pl.col("soft") & _HAS_WEIGHT).any().over("item")
    left_out.add("with probabilities for an item that has votes", labels.filter(is_outranked)["row"].unique())
    return labels.filter(~is_outranked)


def _found_classes(
    labels: pl.DataFrame, of_machines: pl.DataFrame, files: Files, clean: classes.Cleaner, task: Task
) -> tuple[str, ...]:
    """A box that has a column is a class even if nobody ticked it. Without votes, the classes are the machines'."""
    everywhere = (each for source in files.sources for each in source.reading.answers)
    boxes = pl.Series(
        [column for each in everywhere if each.kind == "boxes" for column in each.columns], dtype=pl.String
    )
    labels = labels if labels["label"].count() or len(boxes) else machines.in_classes(of_machines, (), clean)
    uses = dict.fromkeys(clean(boxes).drop_nulls(), 0) | dict(labels["label"].drop_nulls().value_counts().rows())
    names, votes = classes.found_classes(uses), sum(uses.values())
    if not task.takes_sets and votes >= _FEWEST_VOTES_TO_JUDGE and len(names) > 0.8 * votes:
        raise UnevenError(
            f"{_answers_place(files)} has a new label in nearly every row ({len(names):,} in {votes:,} votes). "
            "Name the right column with --label, or if it is right, list the classes with --classes-file."
        )
    return names


def _check_number_of_classes(number: int, files: Files, task: Task) -> None:
    if number > task.most_classes:
        raise UnevenError(
            f"{_answers_place(files)} has {number:,} classes, over the limit of {task.most_classes:,} for the task "
            f"'{task.name}'. Check --label, or merge classes with --rename."
        )


def _answers_place(files: Files) -> str:
    source = max(files.sources, key=lambda source: len(source.reading.answers))
    columns = source.reading.answer_columns or [machine.name for machine in source.reading.machines]
    return f"{source.table.name}: the column {listing(columns)}"


def _columns_about_items(files: Files) -> set[str]:
    """A group is an item's, and a file from `split` has its own places for other columns."""
    about_items = [source.table.columns if source.stored else [source.reading.group] for source in files.sources]
    about_items += [list(DRAWS) for source in files.sources if source.from_work_list]
    return {tables.USER_PREFIX + name for names in about_items for name in names if name}


def _items(rows: pl.DataFrame, labels: pl.DataFrame, files: Files) -> pl.DataFrame:
    """Each item's first row, with its gaps filled from the later ones."""
    rows = rows.drop_nulls("item")
    items = rows.filter(_ROW == _ITEM)
    if not len(items):
        raise UnevenError(f"{files.sources[0].table.name}: no row has a text. Name its column with --text.")
    with_gaps = [name for name in rows.columns if items[name].has_nulls() and rows[name].count()]
    if with_gaps and len(items) < len(rows):
        filled = rows.group_by("item", maintain_order=True).agg(pl.col(with_gaps).drop_nulls().first())
        items = items.with_columns(filled.drop("item"))
    if items["text"].has_nulls() and items["text"].count() and not items["options"].count():
        first = files.place(items.filter(pl.col("text").is_null())["row"][0])
        log.warning("%s without a text, the first at %s.", counted(items["text"].null_count(), "item"), first)
    if len(files.sources) > 1:
        log.info("%s joined across files.", counted(len(_in_several_files(rows, files)), "item"))
        # A stored majority speaks only for the votes that it was stored with.
        items = items.with_columns(pl.when(~_ITEM.is_in(_in_several_files(labels, files).implode())).then("majority"))
    return items.with_columns(
        pl.col("id").fill_null((_ROW + 1).cast(pl.String)),
        soft=_ITEM.is_in(labels["item"].filter(labels["soft"]).implode()),
    ).drop("row", "file", "content")


def _in_several_files(rows: pl.DataFrame, files: Files) -> pl.Series:
    origins = rows.select("item", file=files.file_of(rows["row"])).unique()
    return origins.filter(_ITEM.is_duplicated())["item"].unique()


def _stored_annotators(labels: pl.DataFrame, files: Files) -> pl.DataFrame:
    parts = [tables.no_annotators()]
    for source, first_row in zip(files.sources, files.first_rows, strict=True):
        if source.stored:
            key = ["row", "column", "place"]
            names = labels.select(*key, name="annotator").drop_nulls()
            stored = source.stored.annotators.with_columns(_ROW + first_row)
            parts.append(stored.join(names, on=key, maintain_order="left").drop(key))
    return pl.concat(parts, how="diagonal")


def _vote_table(labels: pl.DataFrame, items: pl.Series, names: pl.Series) -> pl.DataFrame:
    """A row per vote, in which the item and the annotator are known by their positions."""
    votes = answers.as_votes(labels)
    votes = votes.with_columns(_position_in(items, _ITEM), _position_in(names, pl.col("annotator")))
    votes = votes.select(*tables.VOTES.names(), *tables.user_columns(votes).values())
    return votes if votes["item"].is_sorted() else votes.sort("item", maintain_order=True)


def _position_in(distinct: pl.Series, values: pl.Expr) -> pl.Expr:
    positions = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
    return values.replace_strict(distinct, positions, default=None, return_dtype=pl.UInt32)


def _account(source: Source, left_out: dict[str, int]) -> Account:
    table, reading = source.table, source.reading
    roles = dict.fromkeys(carried_columns(table, reading), CARRIED) | reading.roles()
    roles |= {root: role for column, role in roles.items() if (root := table.root_of(column)) and root not in roles}
    columns = {column: roles.get(column, CARRIED) for column in table.columns}
    if reading.item_columns:
        own = {column: role for column, role in columns.items() if column not in (ITEM, ANSWER, RESPONDENT)}
        columns = own | dict.fromkeys(reading.item_columns, "item") | dict.fromkeys(source.unread, "not read")
    own_names = {new: old for old, new in reading.question_columns.items()}
    columns = {own_names.get(column, column): role for column, role in columns.items()}
    columns |= dict.fromkeys(reading.other_questions, "another question")
    counts = {reason: count for reason, count in left_out.items() if count}
    return Account(table.name, columns, source.file_rows, counts, reading)
