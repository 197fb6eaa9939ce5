"""What machines answered. Their cells are parsed as people's are, once the dressing that LLMs add is taken off."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.classes import as_number, is_missing, positions_in
from uneven.data.reading import Machine, Reading
from uneven.data.tables import MACHINE_ANSWERS
from uneven.io.formats.paths import unfenced
from uneven.io.formats.table import Table
from uneven.io.parsing.cells import CellForm, Vote, is_one_answer, structure_of, votes_in, with_decimal_point
from uneven.io.parsing.classes import Cleaner, is_gap, position_among
from uneven.io.parsing.labels import completed, each_cell, labels_in_cells, weights_in_columns
from uneven.support.console import log
from uneven.support.errors import UnevenError, listing, quoted

# A row per label. Samples add up, whereas of other answers to one item the last stands.
MACHINE_LABELS = pl.Schema(
    {
        "row": pl.UInt32(),
        "machine": pl.String(),
        "label": pl.String(),
        "weight": pl.Float64(),
        "is_set": pl.Boolean(),
        "is_sample": pl.Boolean(),
        "confidence": pl.Float64(),
    }
)
_NOT_FOUND = "(no such key)"
_HIGHEST_RATING = 10  # confidences that go above 1 but no further are on a scale of their own, and no percentages
_THOUGHTS = re.compile(r"(?s)^\s*<(think|thinking)>.*?</\1>")
_WORDS_IN_BRACKETS = re.compile(r"\[[^\W\d][^\[\],;]*\]")  # `[not good]` is no list of two samples
_DRESSING = re.compile(
    r"""(?isx) ^(?: [\s*_`"'“‘«„(\[] | \#+\s | <\w+> | (?:final\s)?(?:answer|label|rating|score|verdict)\**: )+
    | (?<![\s*_`"'”’»“.!。)\]]) (?: [\s*_`"'”’»“.!。)\]] | </\w+> )++$"""  # noqa: RUF001
)
_LABEL, _WEIGHT = pl.col("label"), pl.col("weight")


def labels_of_machines(table: Table, reading: Reading) -> pl.DataFrame:
    """Of those that have columns."""
    parts = [pl.DataFrame(schema=MACHINE_LABELS)]
    for machine in (each for each in reading.machines if each.columns):
        labels = completed(_labels_of(machine, table, reading))
        stated = confidences(table, machine.confidence or "", reading.missing).gather(labels["row"])
        labels = labels.with_columns(machine=pl.lit(machine.name), is_sample=False, confidence=stated)
        parts.append(labels.select(MACHINE_LABELS.names()))
    return pl.concat(parts)


def machines_apart(labels: pl.DataFrame, table: Table, reading: Reading) -> tuple[pl.DataFrame, pl.DataFrame]:
    """People's labels, and those of the annotators who are machines."""
    names = {machine.name.lower(): machine.name for machine in reading.machines if not machine.columns}
    if not names:
        return labels, pl.DataFrame(schema=MACHINE_LABELS)
    machine = labels["annotator"].str.to_lowercase().replace_strict(names, default=None, return_dtype=pl.String)
    own = labels.with_columns(machine=machine, is_sample=True).drop_nulls(["machine", "label"])
    # The column may hold people's confidences too, on any scale, so only the machines' rows are read.
    stated = confidences(table.rows_at(own["row"]), table.find("confidence") or "", reading.missing)
    return labels.filter(machine.is_null()), own.with_columns(confidence=stated).select(MACHINE_LABELS.names())


def confidences(table: Table, column: str, missing: Collection[str]) -> pl.Series:
    """From 0 to 1. If any is above 1, all are percentages."""

    def confidence_in(cell: str) -> float | None:
        if is_missing(cell) or is_gap(cell, missing):
            return None
        number = as_number(with_decimal_point(undressed(cell).replace("%", "").strip()))
        if number is None or not 0 <= number <= 100:
            raise UnevenError(f"{quoted(cell)} is no confidence. Expected a number from 0 to 1, or a percentage.")
        return number / 100 if "%" in cell else number

    numbers = each_cell(table, [column], confidence_in)
    highest = max((number for number in numbers.values() if number is not None), default=0)
    values = table[column].replace_strict(numbers, default=None, return_dtype=pl.Float64)
    if 1 < highest <= _HIGHEST_RATING:
        raise UnevenError(
            f"{table.name}: the confidences in {quoted(column)} go up to {highest:g}. "
            "Give them from 0 to 1 or as percentages, or rename the column to leave them out."
        )
    return values if highest <= 1 else values.zip_with(table[column].str.contains("%"), values / 100)


def undressed(answer: str) -> str:
    """Without invisible characters, emphasis, quotes, a closing full stop, or a lead such as `Answer:`."""
    visible = "".join(symbol for symbol in answer if unicodedata.category(symbol) != "Cf")
    return with_decimal_point(_DRESSING.sub("", visible)) or answer


def in_classes(labels: pl.DataFrame, classes: Sequence[str], clean: Cleaner) -> pl.DataFrame:
    """Each label in the votes' spelling. One that is no class, even undressed, stays as it is, and is a gap."""
    written = labels["label"].drop_nulls().unique()
    cleaned, bare = clean(written), clean(pl.Series(map(undressed, written), dtype=pl.String))
    as_written = positions_in(classes, cleaned.fill_null("").to_list())
    as_bare = positions_in(list(map(undressed, classes)), bare.fill_null("").to_list())
    names = []
    for name, bare_name, first, second in zip(cleaned, bare, as_written, as_bare, strict=True):
        position = second if first is None else first
        names.append(bare_name if position is None or name is None else classes[position])
    renamed = _LABEL.replace_strict(written, pl.Series(names, dtype=pl.String), default=None, return_dtype=pl.String)
    return labels.filter(_LABEL.is_null() | renamed.is_not_null()).with_columns(renamed)


def in_option_numbers(labels: pl.DataFrame, options_of_row: Sequence[list[str] | None]) -> pl.DataFrame:
    def number_of(row: int, label: str) -> str:
        options = options_of_row[row] or []
        position = position_among(options, label)
        position = position_among(list(map(undressed, options)), label) if position is None else position
        return label if position is None else str(position + 1)

    labels = labels.drop_nulls("label")
    return labels.with_columns(
        label=pl.Series([number_of(*each) for each in labels["row", "label"].rows()], dtype=pl.String)
    )


def as_answers(labels: pl.DataFrame, *, may_be_empty: bool) -> pl.DataFrame:
    """A row per `item` and machine. Weights are kept where they say more than the labels."""
    key = ("item", "machine")
    if not may_be_empty:
        labels = labels.drop_nulls("label").filter(_WEIGHT.sum().over("row", "machine") > 0)
    labels = labels.filter(pl.col("is_sample") | (pl.col("row") == pl.col("row").last().over(key)))
    labels = labels.with_columns(pl.col("confidence").mean().over(key))
    merged = labels.group_by(*key, "label", maintain_order=True).agg(_WEIGHT.sum(), pl.first("is_set", "confidence"))
    is_plain = (_WEIGHT == 1).all() & (pl.col("is_set").all() | (pl.len() == 1))
    answers = merged.group_by(key, maintain_order=True).agg(
        pl.first("confidence"), labels=_LABEL.drop_nulls(), weights=_WEIGHT.filter(_LABEL.is_not_null()), plain=is_plain
    )
    return answers.with_columns(pl.when(~pl.col("plain")).then("weights")).select(MACHINE_ANSWERS.names())


def point_out_gaps(data: Annotations) -> None:
    answers, classes = data.machine_answers, data.classes
    labels = data.voting.machine_labels(
        answers.select("item", "machine", "labels").explode("labels").drop_nulls(), classes
    )
    names = labels["labels"].unique().to_list()
    others = [name for name, position in zip(names, positions_in(classes, names), strict=True) if position is None]
    for (machine,), own in labels.filter(pl.col("labels").is_in(others)).group_by("machine", maintain_order=True):
        commonest = own.group_by("labels", maintain_order=True).len().sort("len", descending=True, maintain_order=True)
        log.warning(
            "In %s of its %s answers, the machine %s gave no class: %s. These are gaps. Map one with --rename OLD=NEW.",
            *(f"{own['item'].n_unique():,}", f"{(answers['machine'] == machine).sum():,}"),
            *(quoted(machine), listing(commonest["labels"], most=4)),
        )


def _labels_of(machine: Machine, table: Table, reading: Reading) -> pl.DataFrame:
    if machine.by_class:
        labels = weights_in_columns(table, machine.by_class, (*reading.missing, "NA"))
        is_filled = table.frame.select(pl.any_horizontal(pl.col(machine.by_class.values()).str.contains(r"\d")))
        return labels.filter(is_filled.to_series().gather(labels["row"]))
    column = machine.label or ""
    if root := table.root_of(column):  # an answer that lacks the key was still given
        not_found = pl.when(pl.col(root).is_not_null()).then(pl.lit(_NOT_FOUND))
        table = table.with_values(
            {column: table.frame.select(pl.col(column).fill_null(not_found)).to_series().to_list()}
        )
    return labels_in_cells(table, [column], _votes_in_answer)


def _votes_in_answer(cell: str) -> list[Vote]:
    """A label, a list of samples, or a map from class to probability. What cannot be parsed stays whole."""
    if _WORDS_IN_BRACKETS.fullmatch(cell.strip()):
        return [Vote((cell,))]
    try:
        value = structure_of(unfenced(_THOUGHTS.sub("", cell)))
        is_map = isinstance(value, dict) and not is_one_answer(value)
        votes = votes_in(value, CellForm(holds_counts=is_map))
    except UnevenError:
        return [Vote((cell,))]
    # The values of any other object could be anything, such as an answer beside the one that it rules out.
    return [Vote((cell,))] if is_map and any(vote.annotator for vote in votes) else votes or [Vote(())]
