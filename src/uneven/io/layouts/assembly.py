"""Joining the rows of all files into one `Annotations`."""

from collections import Counter
from pathlib import Path

import polars as pl

from uneven.data import tables
from uneven.data.annotations import Annotations
from uneven.data.classes import class_key
from uneven.data.items import STORED_LABELS, completed, shape_name
from uneven.data.question import Question
from uneven.data.task_names import VOTE_RULES, TaskName
from uneven.io.layouts import answers, machine_answers, vocabulary
from uneven.io.layouts.column_levels import sort_columns
from uneven.io.layouts.joining import joined_rows
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.option_votes import with_option_numbers
from uneven.io.layouts.parsed_files import ParsedFiles
from uneven.io.layouts.vocabulary import Vocabulary
from uneven.io.options import ReadOptions
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, listing
from uneven.tasks import TASKS

_ROW, _ITEM, _LABEL, _ANNOTATOR = pl.col("row"), pl.col("item"), pl.col("label"), pl.col("annotator")
_HAS_WEIGHT = pl.col("weight") > 0


class Assembly:
    """`rows` are those of all files, and `labels` have a row for each label that a vote gives."""

    def __init__(self, files: ParsedFiles, options: ReadOptions, declared: Vocabulary) -> None:
        self.files, self.options, self.declared = files, options, declared
        self.task = TASKS[_one_task(files)]
        self.left_out = sum((Counter(file.layout.left_out) for file in files), Counter())
        self.spellings = [label for file in files for label in file.labels]
        for file in files:
            if file.layout.machine_answers is not None:
                self.spellings += machine_answers.labels_of(file.layout.machine_answers)
        self.clean = vocabulary.cleaner(options, declared.classes, self.spellings)

    def annotations(self, *, checks_machines: bool) -> Annotations:
        stored = [file.layout.ordinal for file in self.files if file.layout.ordinal is not None]
        ordinal = any(stored) if stored and self.options.ordinal is None else self.options.ordinal
        if ordinal and not self.task.can_be_ordinal:
            raise UnevenError(f"--ordinal is for the task 'classify', not '{self.task.name}'.")
        self._point_out_idle_renames()

        rules = VOTE_RULES[self.task.name]
        rows = joined_rows(self.files)
        self.left_out["with neither text nor id"] += rows["item"].null_count()
        rows = self._without_stray_machine_answers(rows)
        labels, of_machines = self._machines_apart(rows, self._labels(rows), checks_names=checks_machines)
        labels = self._without_outranked_probabilities(labels)
        labels = answers.counted_answers(labels, self.files, rules, self.options, self.left_out)
        if rules.names_options:
            classes, labels = with_option_numbers(rows, labels, self.files)
            options_of_row = rows["options"].gather(rows["content"].fill_null(rows["row"]))
            of_machines = machine_answers.renamed(of_machines, machine_answers.as_option_numbers(options_of_row))
        else:
            classes, labels = self._with_class_numbers(labels, of_machines)
            of_machines = machine_answers.renamed(of_machines, machine_answers.as_classes(classes))
        if not rules.may_be_empty:
            of_machines = machine_answers.without_empty(of_machines)
        machine_answers.point_out_other_labels(of_machines, classes, are_boxes=rules.may_be_empty)
        labels = labels.filter(_HAS_WEIGHT)

        columns = sort_columns(rows, labels, self._columns_about_items())
        items = self._items(columns.rows, labels)
        annotators = tables.merged_annotators(columns.annotators, self._stored_annotators(labels))
        if left_out := [f"{count:,} {reason}" for reason, count in self.left_out.items() if count]:
            log.warning("Left out: %s.", "; ".join(left_out))
        return Annotations(
            completed(items.drop("item")),
            _vote_table(columns.votes, items["item"], annotators["name"]),
            (Question(task=self.task.name, classes=classes, levels=self.declared.levels),),
            annotators=annotators,
            machine_answers=of_machines.with_columns(_position_in(items["item"], _ITEM)).sort(
                "item", maintain_order=True
            ),
        ).as_ordinal(ordinal)

    def _without_stray_machine_answers(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A file of machine answers may cover more ids than the others. Without a text, those are no items."""
        only_answers = [at for at, file in enumerate(self.files) if file.layout.machines and not file.layout.has_votes]
        if len(only_answers) in (0, len(self.files)):
            return rows
        is_stray = pl.col("content").is_null() & pl.col("file").is_in(only_answers).all().over("item")
        self.left_out["with machine answers for an id that no other file has"] += len(
            rows.drop_nulls("item").filter(is_stray)
        )
        return rows.with_columns(pl.when(~is_stray).then("item"))

    def _labels(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Each with its `item` and its class's name. Missing votes and a tool's unfinished answers are gone."""
        parts = []
        for (file, first_row), person in zip(self.files.with_first_rows(), _file_owners(self.files), strict=True):
            labels, skip = file.votes, file.layout.skip
            if skip is not None:
                self.left_out.update(dict(skip.drop_nulls().value_counts(sort=True).rows()))
                labels = labels.filter(skip.gather(labels["row"]).is_null())
            if self.options.annotator_per_file or file.layout.file_is_annotator:
                labels = labels.with_columns(_ANNOTATOR.fill_null(pl.lit(person)))
            parts.append(labels.with_columns(_ROW + first_row))
        labels = pl.concat(parts, how="diagonal")
        labels = labels.with_columns(self._cleaned(labels["label"]), rows["item"].gather(labels["row"]))
        return labels.filter(_ITEM.is_not_null(), _LABEL.is_not_null() | pl.col("is_empty"))

    def _without_outranked_probabilities(self, labels: pl.DataFrame) -> pl.DataFrame:
        if not labels["soft"].any():
            return labels
        item_has_votes = (~pl.col("soft") & _HAS_WEIGHT).any().over("item")
        is_outranked = pl.col("soft") & item_has_votes
        outranked_rows = labels.filter(is_outranked)["row"].n_unique()
        self.left_out["with probabilities for an item that has votes"] += outranked_rows
        return labels.filter(~is_outranked)

    def _cleaned(self, labels: pl.Series) -> pl.Series:
        names = {label: self.clean(label) for label in labels.drop_nulls().unique()}
        return labels.replace_strict(names, default=None, return_dtype=pl.String)

    def _point_out_idle_renames(self) -> None:
        if not self.options.rename:
            return
        keys = {class_key(label) for label in self.spellings}
        if idle := [old for old in self.options.rename if class_key(old) not in keys]:
            log.warning("There are no votes for %s, so --rename does nothing to it.", listing(idle))

    def _with_class_numbers(
        self, labels: pl.DataFrame, of_machines: pl.DataFrame
    ) -> tuple[tuple[str, ...], pl.DataFrame]:
        """The classes, and the labels as positions among them."""
        if self.declared.classes:
            classes = self.declared.classes
            labels = labels.filter(_HAS_WEIGHT)
            vocabulary.check_number_of_classes(len(classes), None, self.task, self._source_of_labels())
        else:
            uses = self._uses(labels) or _uses_of(of_machines["labels"].explode())
            classes = vocabulary.found_classes(uses)
            vocabulary.check_number_of_classes(len(classes), sum(uses.values()), self.task, self._source_of_labels())
            if not VOTE_RULES[self.task.name].is_joined:
                vocabulary.point_out_doubts(classes)

        def first_place_of(name: str) -> str:
            return self.files.place(labels.filter(name == _LABEL)["row"][0])

        names = labels["label"].drop_nulls().unique(maintain_order=True).to_list()
        positions = vocabulary.positions_of(names, classes, first_place_of)
        return classes, labels.with_columns(_LABEL.replace_strict(positions, default=None, return_dtype=pl.UInt32))

    def _uses(self, labels: pl.DataFrame) -> dict[str, int]:
        """How often each name occurs. A box that has a column is a class even if nobody ticked it."""
        boxes = [column for file in self.files if file.layout.labels_are_boxes for column in file.layout.label]
        uses = {name: 0 for box in boxes if (name := self.clean(box))}
        return uses | _uses_of(labels["label"])

    def _source_of_labels(self) -> str:
        columns = dict.fromkeys(column for file in self.files for column in file.layout.label or file.layout.machines)
        return f"The column {listing(columns)} of {', '.join(file.table.name for file in self.files)}"

    def _items(self, rows: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
        items = _one_row_per_item(rows.drop_nulls("item"))
        if not len(items):
            raise UnevenError(f"{self.files[0].table.name}: no row has a text. Name its column with --text.")
        if items["text"].has_nulls() and items["text"].count() and not items["options"].count():
            first = self.files.place(items.filter(pl.col("text").is_null())["row"][0])
            log.warning("%s without a text, the first at %s.", counted(items["text"].null_count(), "item"), first)
        if len(self.files) > 1:
            log.info("%s joined across files.", counted(len(self._in_several_files(rows)), "item"))
            # A stored majority speaks only for the votes that it was stored with.
            is_outdated = _ITEM.is_in(self._in_several_files(labels).implode())
            items = items.with_columns(pl.when(~is_outdated).then("majority"))
        items = items.with_columns(self._cleaned(items[name]) for name in STORED_LABELS)
        items = items.with_columns(
            pl.col("id").fill_null((_ROW + 1).cast(pl.String)),
            soft=_ITEM.is_in(labels["item"].filter(labels["soft"]).implode()),
        )
        return items.drop("row", "file", "content")

    def _in_several_files(self, rows: pl.DataFrame) -> pl.Series:
        """The items for which these rows come from more than one file."""
        origins = rows.select("item", file=self.files.position_of(rows["row"])).drop_nulls().unique()
        return origins.filter(_ITEM.is_duplicated())["item"].unique()

    def _columns_about_items(self) -> set[str]:
        """A group is an item's, and a format with fixed roles has its own places for other columns."""
        fixed = [name for file in self.files if file.layout.is_fixed for name in file.table.columns]
        groups = [name for file in self.files for name in file.layout.columns("group")]
        return {tables.USER_PREFIX + name for name in (*fixed, *groups)}

    def _stored_annotators(self, labels: pl.DataFrame) -> pl.DataFrame:
        parts = [tables.no_annotators()]
        for file, first_row in self.files.with_first_rows():
            if (stored := file.layout.annotator_columns) is not None:
                names = labels.select("row", "place", name="annotator").drop_nulls()
                named = stored.with_columns(_ROW + first_row).join(names, on=["row", "place"], maintain_order="left")
                parts.append(named.drop("row", "place"))
        return pl.concat(parts, how="diagonal")

    def _machines_apart(
        self, rows: pl.DataFrame, labels: pl.DataFrame, *, checks_names: bool
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """People's labels, and the machines' answers."""
        of_machines = machine_answers.answers_in_columns(self.files, rows["item"])
        of_machines = machine_answers.cleaned(of_machines, self.clean)
        if not self.options.machine:
            return labels, of_machines
        people = labels["annotator"].drop_nulls().unique(maintain_order=True).to_list()
        if checks_names:
            machine_answers.check_names_are_known(
                self.options.machine, [(file.table, file.layout) for file in self.files], people
            )
        machines = machine_answers.annotators_named(self.options.machine, people)
        if not machines:
            return labels, of_machines
        is_machines = _ANNOTATOR.is_in(list(machines)).fill_null(False)
        sampled = machine_answers.answers_of_annotators(labels.filter(is_machines), machines, self.files)
        of_machines = pl.concat([of_machines, sampled]).unique(["item", "machine"], keep="last", maintain_order=True)
        return labels.filter(~is_machines), of_machines


def _uses_of(labels: pl.Series) -> dict[str, int]:
    return dict(labels.drop_nulls().value_counts().sort(labels.name).rows())


def _one_row_per_item(rows: pl.DataFrame) -> pl.DataFrame:
    """Each item's first row, with its gaps filled from the later ones."""
    items = rows.filter(_ROW == _ITEM)
    with_gaps = [name for name in rows.columns if items[name].has_nulls() and rows[name].count()]
    if len(items) == len(rows) or not with_gaps:
        return items
    filled = rows.group_by("item", maintain_order=True).agg(pl.col(name).drop_nulls().first() for name in with_gaps)
    return items.with_columns(filled.drop("item"))


def _vote_table(labels: pl.DataFrame, items: pl.Series, names: pl.Series) -> pl.DataFrame:
    """A row per vote, in which the item and the annotator are known by their positions."""
    votes = answers.as_votes(labels)
    votes = votes.with_columns(_position_in(items, _ITEM), _position_in(names, _ANNOTATOR))
    votes = votes.select(*tables.VOTES.names(), *tables.user_columns(votes).values())
    return votes if votes["item"].is_sorted() else votes.sort("item", maintain_order=True)


def _position_in(distinct: pl.Series, values: pl.Expr) -> pl.Expr:
    positions = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
    return values.replace_strict(distinct, positions, default=None, return_dtype=pl.UInt32)


def _file_owners(files: ParsedFiles) -> list[str]:
    """The person that each file is called after: its name without the ending, or its path if that is taken."""
    stems = [Path(Path(file.table.name).name.removesuffix(".gz")).stem for file in files]
    return [stem if stems.count(stem) == 1 else file.table.name for file, stem in zip(files, stems, strict=True)]


def _one_task(files: ParsedFiles) -> TaskName:
    shapes = {_shape_of(file.layout): file.table.name for file in files if file.layout.text}
    tasks = {file.layout.task: file.table.name for file in files if file.layout.task}
    if len(shapes) > 1:
        found = " and ".join(f"{name} has {shape}" for shape, name in shapes.items())
        raise UnevenError(
            f"The files do not make one data set: {found}. Name the same kind of columns in each with --text."
        )
    if len(tasks) > 1:
        found = " and ".join(f"{name} has {task}" for task, name in tasks.items())
        raise UnevenError(f"The files do not make one data set: {found}. Set --task.")
    return next(iter(tasks), "classify")


def _shape_of(layout: Layout) -> str:
    return "options" if layout.option else shape_name(len(layout.text), has_mentions=bool(layout.mention))
