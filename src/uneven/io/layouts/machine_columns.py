"""Taking the columns of the machines that the user names off a table, before anything is taken for a text or a vote."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from uneven.data.classes import as_number, class_key, is_missing
from uneven.data.tables import MACHINE_ANSWERS
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.cells import amount, structure_of, with_decimal_point
from uneven.io.layouts.count_columns import are_probabilities, holds_numbers
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.vote_cells import place_of_cell
from uneven.io.names import counted_class
from uneven.io.options import ReadOptions
from uneven.support.errors import UnevenError, quoted

_LABEL_ENDINGS = ("label", "answer", "prediction", "pred")
_CONFIDENCE_ENDINGS = ("confidence", "conf")
_HIGHEST_RATING = 10  # confidences that go above 1 but no further are on a scale of their own, and no percentages

Answer = tuple[list[str], list[float] | None]  # labels, and perhaps a weight for each


def with_machines_taken(table: Table, layout: Layout, options: ReadOptions) -> tuple[Table, Layout]:
    """The table without their columns, and the layout with their answers as they are spelled."""
    missing = {class_key(value) for value in options.missing}
    # The longer name first, so that `gpt-4o` does not take the columns of `gpt-4o-mini`.
    found = {}
    for name in sorted(options.machine, key=len, reverse=True):
        answers, columns = _answers_of(name, table, missing)
        if columns:
            found[name] = answers
            table, layout = table.without(*columns), _without(layout, columns)
    if not found:
        return table, layout
    stored = [] if layout.machine_answers is None else [layout.machine_answers]
    answers = pl.concat([*stored, *(found[name] for name in options.machine if name in found)])
    return table, replace(layout, machine_answers=answers, machines=tuple(found))


def confidences(table: Table, column: str, missing: Collection[str]) -> pl.Series:
    """From 0 to 1. If any is above 1, all are percentages."""
    numbers = _each_cell(table, column, lambda cell: _confidence_in(cell, missing))
    highest = max((number for number in numbers.values() if number is not None), default=0)
    values = table[column].replace_strict(numbers, default=None, return_dtype=pl.Float64)
    if highest <= 1:
        return values
    if highest <= _HIGHEST_RATING:
        raise UnevenError(
            f"{table.name}: the confidences in {quoted(column)} go up to {highest:g}. "
            "Give them from 0 to 1 or as percentages, or rename the column to leave them out."
        )
    has_percent_sign = table[column].str.contains("%")
    return values.zip_with(has_percent_sign, values / 100)


def _answers_of(name: str, table: Table, missing: Collection[str]) -> tuple[pl.DataFrame, list[str]]:
    """A machine's answers, in which `item` is a row of the table, and the columns that they were in."""
    endings = _columns_by_ending(name, table)
    by_key = {header_key(ending): column for ending, column in endings.items()}
    label = table.find(name) or next((by_key[key] for key in _LABEL_ENDINGS if key in by_key), None)
    confidence = next((by_key[key] for key in _CONFIDENCE_ENDINGS if key in by_key), None)
    by_class = {
        counted_class(ending): column
        for ending, column in endings.items()
        if column not in (label, confidence) and holds_numbers(table, column)
    }
    if len(by_class) < 2 or (label and not are_probabilities(table, list(by_class.values()))):
        by_class = {}

    if by_class:
        answers = _weighted_answers(table, by_class, missing)
    elif label:
        answers = _answers_in_cells(table, label)
    else:
        return pl.DataFrame(schema=MACHINE_ANSWERS), []
    stated = confidences(table, confidence, missing) if confidence else pl.lit(None)
    answers = answers.with_row_index("item").with_columns(machine=pl.lit(name), confidence=stated)
    answers = answers.drop_nulls("labels").select(MACHINE_ANSWERS.names()).cast(MACHINE_ANSWERS)
    return answers, [column for column in (label, confidence, *by_class.values()) if column]


def _columns_by_ending(name: str, table: Table) -> dict[str, str]:
    """The columns `NAME_ENDING`, whatever their letter case and the marks between their words."""
    words = map(re.escape, header_key(name).split("_"))
    pattern = re.compile(r"[\W_]*".join(words) + r"(?:_|[\W_]+?(?=-\d)|[\W_]+)(.+)", re.IGNORECASE)
    return {match[1]: column for column in table.columns if (match := pattern.fullmatch(column))}


def _weighted_answers(table: Table, by_class: Mapping[str, str], missing: Collection[str]) -> pl.DataFrame:
    def weight_in(cell: str) -> float:
        return 0.0 if class_key(cell) in missing else amount(cell.strip().removesuffix("%"))

    weights = [
        table[column].replace_strict(_each_cell(table, column, weight_in), default=0.0, return_dtype=pl.Float64)
        for column in by_class.values()
    ]
    answers = pl.select(weights=pl.concat_list(weights))
    is_filled = pl.any_horizontal(table[column].str.contains(r"\d") for column in by_class.values())
    return answers.with_columns(labels=pl.when(is_filled).then(pl.lit(list(by_class))))


def _answers_in_cells(table: Table, column: str) -> pl.DataFrame:
    answers = _each_cell(table, column, _answer_in)
    schema = pl.Schema({"cell": pl.String(), "labels": pl.List(pl.String), "weights": pl.List(pl.Float64)})
    distinct = pl.DataFrame([(cell, *answer) for cell, answer in answers.items()], schema=schema, orient="row")
    return pl.DataFrame({"cell": table[column]}).join(distinct, on="cell", how="left", maintain_order="left")


def _answer_in(cell: str) -> Answer:
    """A label, a list of samples, or a map from class to probability. Anything else is an answer that is no class."""
    try:
        value = structure_of(cell)
    except UnevenError:
        return [cell], None
    if isinstance(value, dict) and all(type(number) in (int, float) for number in value.values()):
        return [str(label) for label in value], [amount(number) for number in value.values()]
    if not isinstance(value, list):
        return [with_decimal_point(cell.strip())], None
    samples = Counter(str(sample) for sample in value if sample is not None)
    return list(samples), [float(count) for count in samples.values()] if len(value) > 1 else None


def _confidence_in(cell: str, missing: Collection[str]) -> float | None:
    if is_missing(cell) or class_key(cell) in missing:
        return None
    number = as_number(with_decimal_point(cell.replace("%", "").strip()))
    if number is None or not 0 <= number <= 100:
        raise UnevenError(f"{quoted(cell)} is no confidence. Expected a number from 0 to 1, or a percentage.")
    return number / 100 if "%" in cell else number


def _each_cell(table: Table, column: str, convert: Callable[[str], Any]) -> dict[str, Any]:
    results = {}
    for cell in table[column].drop_nulls().unique(maintain_order=True):
        try:
            results[cell] = convert(cell)
        except UnevenError as error:
            raise UnevenError(f"{place_of_cell(table, [column], cell)}: {error}") from error
    return results


def _without(layout: Layout, columns: Collection[str]) -> Layout:
    def others(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if name not in columns)

    return replace(
        layout,
        label=others(layout.label),
        inputs=layout.inputs and others(layout.inputs),
        answers=layout.answers and others(layout.answers),
        former_columns=(*layout.former_columns, *columns),
    )
