"""Writing the work list of a plan: a row per item, with `votes_wanted` and an empty cell `votes` to fill in."""

import json
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from uneven.atomic import check_file_target, new_file
from uneven.data.annotations import Annotations
from uneven.data.items import text_columns
from uneven.errors import UnevenError
from uneven.io.formats.spreadsheets import guarded
from uneven.io.tools.work_list import LABEL_STUDIO_ID, WANTED


def check_target(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json"):
        raise UnevenError(f"A work list must end in .csv, or in .json for Label Studio, unlike {path}.")
    check_file_target(path)
    if path.is_file() and not _is_blank_list(path):
        raise UnevenError(f"{path} holds votes or something else that would be lost. Name a new file.")


def write(data: Annotations, votes_by_position: Mapping[int, int], path: Path) -> None:
    check_target(path)
    rows = data.items.select("id").hstack(text_columns(data.items))
    rows = rows[list(votes_by_position)].with_columns(pl.Series(WANTED, list(votes_by_position.values()), pl.Int64))
    with new_file(path) as scratch:
        if path.suffix.lower() == ".json":  # Label Studio numbers its tasks itself, under `id`
            tasks = [{"data": row} for row in rows.rename({"id": LABEL_STUDIO_ID}).iter_rows(named=True)]
            scratch.write_text(json.dumps(tasks, indent=1) + "\n")
        else:
            rows = pl.DataFrame([guarded(cells) if cells.dtype == pl.String else cells for cells in rows])
            # Without the mark, Excel would take another encoding, and the texts would not come back the same.
            rows.with_columns(votes=pl.lit(None, pl.String)).write_csv(scratch, include_bom=True)


def _is_blank_list(path: Path) -> bool:
    try:
        if path.suffix.lower() == ".json":
            return all(list(task) == ["data"] and WANTED in task["data"] for task in json.loads(path.read_bytes()))
        rows = pl.read_csv(path.read_bytes(), infer_schema=False)
        return rows.columns[-2:] == [WANTED, "votes"] and not rows["votes"].count()
    except (ValueError, TypeError, OSError, pl.exceptions.PolarsError):
        return not path.stat().st_size
