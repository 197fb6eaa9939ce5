"""The list of doubtful votes as a spreadsheet, in which a person marks those that are to be dropped."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from uneven.analysis.doubtful_votes import DoubtfulVote
from uneven.data.annotations import Annotations
from uneven.data.classes import class_key, positions_in
from uneven.data.items import text_columns
from uneven.io.formats.sources import whole_table
from uneven.io.formats.spreadsheets import guarded
from uneven.io.formats.table import Table
from uneven.io.options import ReadOptions
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, quoted
from uneven.support.outputs import check_output, new_output

_KIND = "a list of doubtful votes"
_KEYS = ("drop", "id", "annotator", "label")
_YES, _NO = {"x", "y", "yes", "1", "true", "drop"}, {"", "n", "no", "0", "false", "keep"}


def check_target(path: Path, *, force: bool) -> None:
    if path.suffix.lower() != ".csv":
        raise UnevenError(f"The list of doubtful votes is CSV, so its name must end in .csv, unlike {path}.")
    check_output(path, _KIND, force=force)


def write_review_list(votes: Sequence[DoubtfulVote], data: Annotations, path: Path, *, force: bool = False) -> None:
    position = {item_id: row for row, item_id in enumerate(data.ids)}
    items = data[[position[vote.id] for vote in votes]] if votes else data[:0]
    columns = {
        "drop": [None] * len(votes),
        "id": [vote.id for vote in votes],
        "annotator": [vote.annotator for vote in votes],
        "label": [vote.label for vote in votes],
        "probability": [f"{vote.probability:.3f}" for vote in votes],
        "all_votes": [
            ", ".join(f"{name}: {count:g}" for name, count in zip(data.classes, row, strict=True) if count)
            for row in items.counts.toarray()
        ],
    }
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.String)).hstack(text_columns(items.items))
    with new_output(path, _KIND, force=force) as scratch:
        pl.DataFrame([guarded(cells) for cells in frame]).write_csv(scratch, include_bom=True)
    log.info("Wrote %s to %s. Put x under 'drop', and give it as --drop-votes.", counted(len(votes), "vote"), path)


def without_marked_votes(data: Annotations, path: Path, options: ReadOptions) -> Annotations:
    """For the task `tick`, a marked box is unticked and the rest of that vote stays."""
    table = whole_table(path, ReadOptions(encoding=options.encoding))
    if not table.has(*_KEYS):
        raise UnevenError(f"{path} is no list from inspect --doubtful: it needs the columns {', '.join(_KEYS)}.")
    labels, weights = data.votes["labels"].to_list(), data.votes["weight"].to_list()
    rows_of_voter = _rows_of_voters(data)
    marked = _about_these_items(_marked_rows(table), table, data)
    for row in marked:
        (label,) = positions_in(data.classes, [table["label"][row] or ""])
        own_rows = rows_of_voter.get((table["id"][row], table["annotator"][row] or None), [])
        vote = next((at for at in own_rows if label in labels[at] and weights[at] >= 1), None)
        if vote is None:
            raise UnevenError(f"{table.place(row)}: the data has no such vote. Give the files that the list came from.")
        if data.has_boxes:
            labels[vote].remove(label)
        else:
            weights[vote] -= 1
    log.warning("Left out the %s marked in %s.", counted(len(marked), "vote"), path)
    votes = data.votes.with_columns(
        labels=pl.Series(labels, dtype=data.votes["labels"].dtype), weight=pl.Series(weights)
    )
    return replace(data, votes=votes).with_votes_kept(votes["weight"] > 0)


def _about_these_items(marked: list[int], table: Table, data: Annotations) -> list[int]:
    """The data may be one part of a split. If the list names none of its items, it is about other files."""
    is_here = table["id"].is_in(data.ids).to_list()
    if not any(is_here):
        return marked
    here = [row for row in marked if is_here[row]]
    if elsewhere := len(marked) - len(here):
        log.warning("Passing over %s on items that these files lack.", counted(elsewhere, "marked vote"))
    return here


def _rows_of_voters(data: Annotations) -> dict[tuple[str, str | None], list[int]]:
    votes = pl.DataFrame(
        {
            "id": data.items["id"].gather(data.votes["item"]),
            "name": data.annotators["name"].gather(data.votes["annotator"]),
        }
    )
    return {(item_id, name): rows for item_id, name, rows in votes.with_row_index().group_by("id", "name").all().rows()}


def _marked_rows(table: Table) -> list[int]:
    marks = [class_key(cell or "") for cell in table["drop"]]
    for row, mark in enumerate(marks):
        if mark not in _YES | _NO:
            raise UnevenError(f"{table.place(row)}: 'drop' holds {quoted(mark)}. Put x to drop the vote, or nothing.")
    return [row for row, mark in enumerate(marks) if mark in _YES]
