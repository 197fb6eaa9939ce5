"""Gathering what machines answered in all files, apart from the votes and in the names of the votes' classes."""

from collections.abc import Callable, Sequence

import polars as pl

from uneven.data.classes import class_key, positions_in
from uneven.data.tables import MACHINE_ANSWERS, no_machine_answers
from uneven.data.voting import with_boxes_apart
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.machine_columns import confidences
from uneven.io.layouts.option_votes import position_among
from uneven.io.layouts.parsed_files import ParsedFiles
from uneven.support.console import log
from uneven.support.errors import UnevenError, did_you_mean, listing, quoted

_LABELS, _WEIGHTS = pl.col("labels"), pl.col("weights")

Renaming = Callable[[pl.DataFrame], pl.Series]  # new names for the `labels` of a frame with a row per label


def answers_in_columns(files: ParsedFiles, item_of_row: pl.Series) -> pl.DataFrame:
    """Here, as in the rows, an `item` is known by its first row."""
    parts = [no_machine_answers()]
    for file, first_row in files.with_first_rows():
        if (answers := file.layout.machine_answers) is not None:
            parts.append(answers.with_columns(item_of_row.gather(answers["item"] + first_row)))
    return pl.concat(parts).drop_nulls("item")


def annotators_named(machines: Sequence[str], people: Sequence[str]) -> dict[str, str]:
    """The annotators who are machines, each with the user's name for it."""
    by_key = {name.casefold(): name for name in machines}
    return {person: by_key[person.casefold()] for person in people if person.casefold() in by_key}


def check_names_are_known(
    machines: Sequence[str], tables: Sequence[tuple[Table, Layout]], people: Sequence[str]
) -> None:
    known = [name for _, layout in tables for name in layout.machine_names]
    for name in machines:
        if header_key(name) not in map(header_key, known) and not annotators_named([name], people):
            columns = list(dict.fromkeys(column for table, _ in tables for column in table.columns))
            beginnings = [column.rpartition("_")[0] for column in columns]
            raise UnevenError(
                f"--machine {quoted(name)} names no column, no columns {quoted(name + '_CLASS')} and no annotator. "
                f"Found the columns {listing(columns, most=40)}."
                f"{did_you_mean(name, [*known, *columns, *beginnings, *people])}"
            )


def answers_of_annotators(labels: pl.DataFrame, machines: dict[str, str], files: ParsedFiles) -> pl.DataFrame:
    """`labels` are those of the `machines`. Several answers to one item are samples, and are counted."""
    stated = pl.concat(_confidences_in_rows(labels, files)).gather(labels["row"])
    samples = labels.with_columns(machine=pl.col("annotator").replace_strict(machines), confidence=stated)
    samples = samples.with_columns(pl.col("confidence").mean().over("item", "machine"))
    counts = samples.group_by("item", "machine", "label", maintain_order=True).agg(
        pl.col("confidence").first(), weights=pl.col("weight").sum()
    )
    answers = counts.group_by("item", "machine", maintain_order=True).agg(
        pl.col("confidence").first(), _WEIGHTS.filter(pl.col("label").is_not_null()), labels="label"
    )
    answers = answers.with_columns(pl.when(_WEIGHTS.list.sum() > 1).then("weights"), _LABELS.list.drop_nulls())
    return answers.select(MACHINE_ANSWERS.names())


def renamed(answers: pl.DataFrame, new_names: Renaming) -> pl.DataFrame:
    """Labels with one new name are merged, and those with none are dropped, as are answers that lose all theirs."""
    if not len(answers):
        return answers
    answers = answers.with_row_index("answer").with_columns(is_weighted=_WEIGHTS.is_not_null())
    one_each = _LABELS.list.eval(pl.element().is_not_null().cast(pl.Float64))
    labels = answers.select("answer", "item", "labels", _WEIGHTS.fill_null(one_each)).explode("labels", "weights")
    labels = labels.with_columns(labels=new_names(labels)).drop_nulls("labels")
    labels = labels.group_by("answer", "labels", maintain_order=True).agg(_WEIGHTS.sum())
    lists = labels.group_by("answer", maintain_order=True).agg("labels", "weights")
    were_empty = answers.filter(_LABELS.list.len() == 0).select("answer", "labels", "weights")
    answers = answers.drop("labels", "weights").join(pl.concat([lists, were_empty]), on="answer", maintain_order="left")
    return answers.with_columns(pl.when("is_weighted").then("weights")).select(MACHINE_ANSWERS.names())


def without_empty(answers: pl.DataFrame) -> pl.DataFrame:
    """Only among boxes is it an answer to choose nothing."""
    return answers.filter(_LABELS.list.len() > 0, _WEIGHTS.list.sum().fill_null(1) > 0)


def labels_of(answers: pl.DataFrame) -> list[str]:
    return answers["labels"].explode().drop_nulls().unique().to_list()


def cleaned(answers: pl.DataFrame, clean: Callable[[str], str | None]) -> pl.DataFrame:
    """After `--rename` and `--missing`, and with only a machine's last answer to each item."""
    names = {label: clean(label) for label in labels_of(answers)}
    answers = renamed(
        answers, lambda labels: labels["labels"].replace_strict(names, default=None, return_dtype=pl.String)
    )
    return answers.unique(["item", "machine"], keep="last", maintain_order=True)


def as_classes(classes: Sequence[str]) -> Renaming:
    """Each class in the votes' spelling. What is no class keeps its name."""

    def new_names(labels: pl.DataFrame) -> pl.Series:
        names = labels["labels"].drop_nulls().unique().to_list()
        positions = zip(names, positions_in(classes, names), strict=True)
        return labels["labels"].replace({name: classes[at] for name, at in positions if at is not None})

    return new_names


def as_option_numbers(options_of_row: pl.Series) -> Renaming:
    def new_names(labels: pl.DataFrame) -> pl.Series:
        names = []
        for options, label in zip(options_of_row.gather(labels["item"]).to_list(), labels["labels"], strict=True):
            position = position_among(options or [], class_key(label))
            names.append(label if position is None else str(position + 1))
        return pl.Series(names, dtype=pl.String)

    return new_names


def point_out_other_labels(answers: pl.DataFrame, classes: Sequence[str], *, are_boxes: bool) -> None:
    labels = answers.select("item", "machine", "labels").explode("labels")
    if are_boxes:
        labels = with_boxes_apart(labels, classes)
        labels = labels.with_columns(as_classes(classes)(labels))
    labels = labels.filter(~_LABELS.is_in(list(classes)))
    for (machine,), own in labels.group_by("machine", maintain_order=True):
        commonest = own.group_by("labels", maintain_order=True).len().sort("len", descending=True, maintain_order=True)
        log.warning(
            "In %s of its %s answers, the machine %s gave a label that is no class: %s. "
            "Map one with --rename OLD=NEW, or list it with --classes.",
            f"{own['item'].n_unique():,}",
            f"{(answers['machine'] == machine).sum():,}",
            quoted(machine),
            listing(commonest["labels"], most=4),
        )


def _confidences_in_rows(labels: pl.DataFrame, files: ParsedFiles) -> list[pl.Series]:
    """A column `confidence` may hold people's too, on any scale, so only the rows of these labels are read."""
    parts = []
    for file, first_row in files.with_first_rows():
        table, column = file.table, file.table.find("confidence") or ""
        is_machines = (pl.int_range(len(table), eager=True) + first_row).is_in(labels["row"].cast(pl.Int64).implode())
        own_cells = pl.select(pl.when(is_machines).then(table[column])).to_series().to_list()
        parts.append(confidences(table.with_values({"confidence": own_cells}), "confidence", ()))
    return parts
