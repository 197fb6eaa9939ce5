"""Reading prediction files: ours in any of their formats, and ChaosNLI's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.classes import (
    NLI_CLASSES,
    as_number,
    class_key,
    class_name,
    distinct_classes,
    option_classes,
    positions_in,
)
from uneven.data.items import text_columns
from uneven.data.predictions import Predictions
from uneven.data.tag_predictions import TagPredictions, TagSets
from uneven.data.types import SUM_TOLERANCE, Floats, Ints
from uneven.io import names
from uneven.io.formats import json_files
from uneven.io.formats.sources import whole_table
from uneven.io.formats.table import Table, as_list, header_key
from uneven.io.formats.text_files import format_ending, open_text
from uneven.io.options import ReadOptions
from uneven.scoring.matching import could_be_row_numbers, other_items
from uneven.support.errors import UnevenError, listing, quoted
from uneven.tasks import TASKS

PROBABILITY_PREFIX = "p_"
ITEM_HASH = "item_hash"
_MARKS = ("decided", "seen")
_OWN_KEYS = ("label", "labels", "probabilities", "reason", *_MARKS)
_PROBABILITY_COLUMN = re.compile(r"[pP][_ -].")


def read_predictions(
    path: Path, data: Annotations, encoding: str | None = None, *, among_several: bool = False
) -> dict[str | None, Predictions]:
    """By the name that the file gives each model; a file of ours holds one, under None."""
    if format_ending(path) == ".json" and not among_several and (models := _chaosnli_models(path, encoding)):
        return {
            name: _from_chaosnli(records, f"{path}, model {quoted(name)}", data) for name, records in models.items()
        }
    table = whole_table(path, ReadOptions(encoding=encoding))
    if own := of_question(table, data.asked.name):
        table = own
    elif among_several or (table.has("questions") and not table.has("probabilities")):
        raise UnevenError(f"{path} has no predictions for the question {quoted(data.asked.name)}. Check --question.")
    id_column = table.find("id")
    ids = tuple((cell or "").strip() for cell in table[id_column]) if id_column else _row_ids(table, data)
    _check_texts(table, ids, data)
    return {None: replace(_from_table(table, ids, data), **marks_in(table))}


def of_question(table: Table, name: str) -> Table | None:
    """A file for several questions, as if it were for this one alone."""
    own = {column: column.removeprefix(f"{name}_") for column in table.columns if column.startswith(f"{name}_")}
    own = {column: rest for column, rest in own.items() if rest in _OWN_KEYS or _PROBABILITY_COLUMN.match(rest)}
    if any(map(_PROBABILITY_COLUMN.match, own.values())):
        return table.without(*filter(table.has, own.values())).renamed(own)
    cells = table.parsed("questions") if "questions" in table.typed else []
    if not (cells and all(isinstance(cell, dict) and name in cell for cell in cells)):
        return None
    return table.without(*filter(table.has, _OWN_KEYS[:4])).with_records([cell[name] for cell in cells], name)[0]


def marks_in(table: Table) -> dict[str, Any]:
    return _marks({name: table[name].to_list() for name in _MARKS if name in table.columns})


def _marks(columns: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    """A gap is a no. A column that holds anything but yes and no is the user's own."""
    cells = {name: [class_key(cell or False) for cell in column] for name, column in columns.items()}
    return {name: np.equal(words, "true") for name, words in cells.items() if set(words) <= {"true", "false"}}


def _from_table(table: Table, ids: tuple[str, ...], data: Annotations) -> Predictions:
    if data.has_boxes:
        return _box_shares(ids, _probability_maps(table), table)
    if TASKS[data.task].takes_sets and (sets_column := table.find("labels")):
        label_sets = table.mapped(sets_column, lambda cell: [class_name(label) for label in as_list(cell)])
        return _label_sets(ids, _probability_maps(table), label_sets)
    return distributions_in(table, ids)


def distributions_in(table: Table, ids: tuple[str, ...]) -> Predictions:
    rows = _probability_maps(table)
    classes = list(dict.fromkeys(name for row in rows for name in row))
    places = [table.place(position) for position in range(len(table))]
    probabilities = _checked(np.array([[row.get(name, 0.0) for name in classes] for row in rows]), places)
    known = distinct_classes(classes)
    choices = _choices(table[table.find("label") or "label"].to_list(), known, probabilities, places)
    return Predictions(ids, known, probabilities, choices=choices)


def _row_ids(table: Table, data: Annotations) -> tuple[str, ...]:
    if len(table) != len(data):
        raise UnevenError(
            f"{table.name} has no column 'id', and not one row for each of the {len(data):,} items. Add ids."
        )
    return tuple(data.ids)


def _check_texts(table: Table, ids: Sequence[str], data: Annotations) -> None:
    """Row numbers make poor ids: those of any other file match too. Texts that were carried along tell."""
    position = {item_id: at for at, item_id in enumerate(data.ids)}
    rows = [row for row, item_id in enumerate(ids) if item_id in position]
    if not rows:
        return
    carried = {name: _plain(table[name]) for name in table.columns}
    has_named_text = any(header_key(name) in names.ALL_TEXT for name in table.columns)
    for number, texts in enumerate(map(_plain, text_columns(data.items))):
        own = texts.gather([position[ids[row]] for row in rows])
        is_text = own != ""
        holding_them = [cells for cells in carried.values() if own.is_in(cells.to_list()).sum() * 2 > len(own)]
        if is_text.any() and (holding_them or (has_named_text and number == 0)):
            others = min(((cells.gather(rows) != own) & is_text).sum() for cells in holding_them or carried.values())
            # Under an id of its own, an item is the same after its text was corrected.
            if others > (0 if could_be_row_numbers(ids) else is_text.sum() / 2):
                raise other_items(table.name)


def _plain(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).fill_null("").str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s", "")


def _probability_maps(table: Table) -> list[dict[str, float]]:
    if maps_column := table.find("probabilities"):
        return table.mapped(maps_column, lambda cell: {name: _number(value) for name, value in cell.items()})
    # Beside our own `p_CLASS`, a `P_value` is one of the user's columns that came along.
    columns = [column for column in table.columns if column.startswith(PROBABILITY_PREFIX)]
    if len(columns) < 2:
        columns = [column for column in table.columns if _PROBABILITY_COLUMN.match(column)]
    if not columns:
        raise UnevenError(
            f"{table.name} holds no predictions: expected 'probabilities' or a column p_CLASS per class, "
            f"but found {listing(table.columns)}. Write one with uneven predict."
        )
    classes = [column[len(PROBABILITY_PREFIX) :] for column in columns]
    values = zip(*(table.mapped(column, _number) for column in columns), strict=True)
    return [dict(zip(classes, row, strict=True)) for row in values]


def _number(value: Any) -> float:
    number = as_number(str(value).replace(",", "."))
    if number is None:
        raise UnevenError(f"{quoted(value)} is not a probability. Expected a number from 0 to 1.")
    return number


def _checked(probabilities: Floats, places: Sequence[str]) -> Floats:
    sums = probabilities.sum(axis=1)
    is_sound = (probabilities >= 0).all(axis=1) & (np.abs(sums - 1) <= SUM_TOLERANCE)
    if not is_sound.all():
        row = int(is_sound.argmin())
        raise UnevenError(
            f"{places[row]}: expected probabilities that sum to 1, but found {quoted(probabilities[row])}."
        )
    normalised: Floats = probabilities / sums[:, None]
    return normalised


def _choices(labels: Sequence[Any], classes: Sequence[str], probabilities: Floats, places: Sequence[str]) -> Ints:
    """The file's own predicted classes; the likeliest where it has none."""
    choices: Ints = probabilities.argmax(axis=1)
    for row, (label, position) in enumerate(zip(labels, positions_in(classes, labels), strict=True)):
        if position is not None:
            choices[row] = position
        elif label is not None:
            raise UnevenError(f"{places[row]}: the label {quoted(label)} is not among the classes {listing(classes)}.")
    return choices


def _box_shares(ids: tuple[str, ...], rows: Sequence[Mapping[str, float]], table: Table) -> Predictions:
    names = list(dict.fromkeys(name for row in rows for name in row))
    boxes, ticked = distinct_classes(names), None
    if column := table.find("labels"):
        chosen = table.mapped(column, lambda cell: {class_key(label) for label in as_list(cell or [])})
        ticked = np.array([[class_key(box) in own for box in boxes] for own in chosen])
    shares = np.array([[row.get(name, 0.0) for name in names] for row in rows])
    return Predictions(ids, boxes, shares, boxes=True, ticked=ticked)


def _label_sets(ids: tuple[str, ...], rows: Sequence[Mapping[str, float]], labels: Sequence[list[str]]) -> Predictions:
    spellings: dict[str, str] = {}
    ranked = []
    for row, chosen in zip(rows, labels, strict=True):
        order = [*chosen, *sorted(row, key=lambda name: -row[name])]
        ranked.append({spellings.setdefault(class_key(name), class_name(name)): row.get(name, 1.0) for name in order})
    position = {name: at for at, name in enumerate(spellings.values())}
    shape = (len(ids), max(1, *map(len, ranked)))
    candidates, probabilities = np.full(shape, -1), np.zeros(shape)
    for at, scores in enumerate(ranked):
        candidates[at, : len(scores)] = [position[name] for name in scores]
        probabilities[at, : len(scores)] = list(scores.values())
    sizes = np.array([len(set(map(class_key, chosen))) for chosen in labels])
    return TagPredictions(ids, tuple(position), probabilities, tags=TagSets(candidates, sizes))


def _chaosnli_models(path: Path, encoding: str | None) -> dict[str, dict[str, Any]]:
    """Empty if the file is of another format."""
    with open_text(path, encoding) as text:
        content = text.read()
    try:
        document = json_files.parse(content, path)
    except UnevenError:  # perhaps JSON Lines; if not, reading it as a table names the fault
        return {}
    is_nested = isinstance(document, dict) and all(
        isinstance(records, dict) and records and all(isinstance(record, dict) for record in records.values())
        for records in document.values()
    )
    return document if is_nested else {}


def _from_chaosnli(records: Mapping[str, Mapping[str, Any]], source: str, data: Annotations) -> Predictions:
    places = [f"{source}, item {quoted(uid)}" for uid in records]
    rows = [_chaosnli_row(record, place) for record, place in zip(records.values(), places, strict=True)]
    width = max(map(len, rows))
    stated = next(iter(records.values())).get("classes")
    if data.most_options:
        classes = option_classes(width)
    else:
        classes = distinct_classes(stated) if isinstance(stated, list) else NLI_CLASSES
        for row, place in zip(rows, places, strict=True):
            if len(row) != len(classes):
                raise UnevenError(
                    f"{place}: expected a probability for each of {listing(classes)}, but found {len(row)}."
                )
    probabilities = _checked(np.array([np.pad(row, (0, width - len(row))) for row in rows]), places)
    labels = [record.get("predicted_label") for record in records.values()]
    choices = _choices(labels, classes, probabilities, places)
    present = [name for name in _MARKS if any(name in record for record in records.values())]
    marks = _marks({name: [record.get(name) for record in records.values()] for name in present})
    hashes = [str(record.get(ITEM_HASH)) for record in records.values()]
    if all(re.fullmatch("[0-9a-f]{16}", each) for each in hashes):
        marks["hashes"] = np.array([int(each, 16) for each in hashes], np.uint64)
    return Predictions(tuple(records), classes, probabilities, choices=choices, **marks)


def _chaosnli_row(record: Mapping[str, Any], place: str) -> Floats:
    key = "predicted_probabilities" if "predicted_probabilities" in record else "logits"
    values = record.get(key)
    if not (isinstance(values, list) and values and all(as_number(str(value)) is not None for value in values)):
        raise UnevenError(f"{place}: expected a list of numbers under 'predicted_probabilities' or 'logits'.")
    numbers = np.array(values, dtype=float)
    if key == "logits":
        numbers = np.exp(numbers - numbers.max())
        numbers /= numbers.sum()
    return numbers
