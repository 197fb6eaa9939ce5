"""Writing predictions a chunk at a time, in the format that the file's ending names."""

import gzip
import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.classes import NLI_CLASSES, option_classes, positions_in
from uneven.data.items import text_columns
from uneven.data.predictions import Predictions, PredictionsByQuestion
from uneven.data.tables import user_columns
from uneven.io.formats.spreadsheets import guarded
from uneven.io.formats.table import Table, distinct_names
from uneven.io.formats.text_files import format_ending
from uneven.io.prediction_files import ITEM_HASH, PROBABILITY_PREFIX
from uneven.support.errors import UnevenError, listing
from uneven.support.outputs import check_output, new_output

ENDINGS = (".jsonl", ".csv", ".tsv", ".parquet", ".json")

# Predictions for some rows, with the user's columns for the same rows.
Chunks = Iterable[tuple[Predictions | PredictionsByQuestion, Table]]

_KIND = "a file of predictions"
_OWN_KEYS = ("id", "label", "labels", "probabilities", "intervals", "decided", "seen")


def check_target(path: Path, *, force: bool) -> None:
    if format_ending(path) not in ENDINGS or path.name.lower().endswith(".parquet.gz"):
        raise UnevenError(f"The ending of {path} names no format. Use one of {listing(ENDINGS)}.")
    check_output(path, _KIND, force=force)


def write_predictions(chunks: Chunks, path: Path, *, model_name: str, force: bool = False) -> None:
    """`.json` is ChaosNLI's format, which stores the model's name and has no room for other columns."""
    ending = format_ending(path)
    with new_output(path, _KIND, force=force) as scratch:
        if ending == ".parquet":
            pl.concat(_spooled(chunks, scratch, typed=True), how="diagonal_relaxed").sink_parquet(scratch)
            return
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(scratch, "wt", encoding="utf-8", newline="") as file:
            if ending == ".jsonl":
                file.writelines(json_lines(chunks))
            elif ending == ".json":
                _write_chaosnli(chunks, file, model_name)
            else:
                _write_delimited(_spooled(chunks, scratch, typed=False), file, "\t" if ending == ".tsv" else ",")


def carried_columns(data: Annotations, *, with_own_votes: bool) -> Table:
    """What goes beside predictions that are made per item, not per row."""
    columns = {name: data.column(name) for name in user_columns(data.items)}
    columns |= text_columns(data.items).to_dict(as_series=False)
    if with_own_votes:
        for question in data.questions:
            prefix = f"{question.name}_" if len(data.questions) > 1 else ""
            columns[f"{prefix}own_votes"] = data.question(question.name).votes_per_item.tolist()
    return Table.from_columns("the items", columns, range(len(data)))


def json_lines(chunks: Chunks) -> Iterator[str]:
    for predictions, table in chunks:
        columns = {name: table.natives(column) for column, name in _carried_names(table.columns, predictions).items()}
        for row, record in enumerate(predictions.records()):
            carried = {name: cells[row] for name, cells in columns.items()}
            yield _one_line(record | carried) + "\n"


def _one_line(value: Any) -> str:
    """JSON in which nothing can pass for a line break or speak to a terminal."""
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


def _carried_names(columns: Collection[str], predictions: Predictions | PredictionsByQuestion) -> dict[str, str]:
    """A column that could pass for a prediction gets `input_` before its name."""
    if isinstance(predictions, PredictionsByQuestion):
        own_keys, prefixes = (*_frame(predictions).columns, "questions"), [f"{name}_" for name in predictions]
    else:
        own_keys, prefixes = _OWN_KEYS if predictions.decided is None else (*_OWN_KEYS, "reason"), [""]
    of_probabilities = tuple(prefix + PROBABILITY_PREFIX for prefix in prefixes)
    is_taken = [name in own_keys or name.startswith(of_probabilities) for name in columns]
    names = (f"input_{name}" if taken else name for name, taken in zip(columns, is_taken, strict=True))
    return dict(zip(columns, distinct_names(names), strict=True))


def _spooled(chunks: Chunks, target: Path, *, typed: bool) -> list[pl.LazyFrame]:
    """The chunks on disk beside the target: a later one may bring a column that the header needs."""
    parts = []
    for number, (predictions, table) in enumerate(chunks):
        carried = [
            (_with_type(table, column) if typed else table[column]).alias(name)
            for column, name in _carried_names(table.columns, predictions).items()
        ]
        part = target.with_name(f"{target.name}.{number}")
        _frame(predictions).with_columns(carried).write_parquet(part)
        parts.append(pl.scan_parquet(part, glob=False))
    return parts


def _frame(predictions: Predictions | PredictionsByQuestion) -> pl.DataFrame:
    if isinstance(predictions, PredictionsByQuestion):
        frames = {name: _frame(own) for name, own in predictions.items()}
        named = [frame.select(pl.exclude("id").name.prefix(f"{name}_")) for name, frame in frames.items()]
        return pl.DataFrame([next(iter(frames.values()))["id"], *(column for frame in named for column in frame)])
    frame = predictions.to_frame()
    if predictions.label_key == "labels":
        return frame.with_columns(labels=pl.Series(list(map(_one_line, predictions.labels)), dtype=pl.String))
    return frame


def _with_type(table: Table, column: str) -> pl.Series:
    """Numbers and truth values as the source had them; anything nested stays JSON."""
    values = table.natives(column)
    kinds = {type(value) for value in values} - {type(None)}
    if kinds == {bool} or (kinds == {int} and all(abs(value or 0) < 2**63 for value in values)) or kinds == {float}:
        return pl.Series(values)
    return table[column] if kinds else pl.Series(values, dtype=pl.Null)


def _write_delimited(parts: list[pl.LazyFrame], file: IO[str], separator: str) -> None:
    columns = list(dict.fromkeys(name for part in parts for name in part.collect_schema()))
    file.write(pl.DataFrame(schema=guarded(pl.Series(columns)).to_list()).write_csv(separator=separator))
    for part in parts:
        frame = part.collect()
        frame = frame.with_columns(
            pl.lit(0.0 if name.startswith(PROBABILITY_PREFIX) else None).alias(name)
            for name in columns
            if name not in frame.columns
        )
        safe = (guarded(cells) if cells.dtype == pl.String else cells for cells in frame[columns])
        file.write(pl.DataFrame(list(safe)).write_csv(separator=separator, include_header=False))


def _write_chaosnli(chunks: Chunks, file: IO[str], model_name: str) -> None:
    file.write(f"{{{json.dumps(model_name)}: {{")
    written: set[str] = set()
    for predictions, _ in chunks:
        if isinstance(predictions, PredictionsByQuestion):
            raise UnevenError("ChaosNLI's format, .json, cannot hold several questions. Write .jsonl.")
        if predictions.label_key == "labels":
            raise UnevenError("ChaosNLI's format, .json, cannot hold sets of labels. Write .jsonl.")
        classes = predictions.classes
        is_nli, is_options = set(classes) == set(NLI_CLASSES), classes == option_classes(len(classes))
        order = positions_in(classes, NLI_CLASSES) if is_nli else slice(None)
        rows = predictions.probabilities[:, order].tolist()  # type: ignore[index]
        for position, (uid, label, row) in enumerate(zip(predictions.ids, predictions.labels, rows, strict=True)):
            if uid in written:
                raise UnevenError(
                    f"Several rows have the id {uid!r}, which ChaosNLI's format cannot hold. Write .jsonl."
                )
            record = {
                "uid": uid,
                "predicted_probabilities": row,
                "predicted_label": int(label) if is_options else label,
            }
            record |= {} if is_nli else {"classes": classes}
            record |= predictions.marks_of(position)
            if predictions.hashes is not None:  # it carries no texts, and an id may be only a row's number
                record[ITEM_HASH] = f"{predictions.hashes[position]:016x}"
            file.write(f"{',' if written else ''}\n{json.dumps(uid)}: {json.dumps(record)}")
            written.add(uid)
    file.write("\n}}\n")
