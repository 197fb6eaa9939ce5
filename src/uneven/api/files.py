"""The files that a command names. Its outputs are checked before any work is done."""

from collections.abc import Sequence
from pathlib import Path

from uneven.api.reading import read_with
from uneven.data.team import ANYONE
from uneven.io import review_list, saved_readings
from uneven.io.tools.sheets import is_folder_of_sheets
from uneven.io.writers import predictions, sheets, splits, work_list
from uneven.io.writers.splits import write_split
from uneven.report import page
from uneven.support.errors import UnevenError

__all__ = ["check_outputs", "read_with", "split_paths", "work_output", "write_split"]

_CHECKS = {
    "reading": saved_readings.check_target,
    "report": page.check_target,
    "doubtful": review_list.check_target,
    "work_list": work_list.check_target,
    "sheets": sheets.check_target,
    "predictions": predictions.check_target,
}


def check_outputs(inputs: Sequence[Path], *, force: bool, **outputs: Path | None) -> None:
    """Each keyword is a kind of output. Without `force`, only an unchanged one of that kind may be replaced."""
    for kind, output in outputs.items():
        if output is not None:
            check_not_an_input(output, inputs)
            _CHECKS[kind](output, force=force)


def work_output(path: Path | None, people: str | Sequence[str] | None, *, xlsx: bool) -> str:
    """Its kind. Label Studio hands out the items itself, so there the people only limit the votes."""
    wants_sheets = people and people != ANYONE and path and path.suffix.lower() != ".json"
    if xlsx and not wants_sheets:
        raise UnevenError("--xlsx is for a folder of sheets. Add --people A,B,C and -o FOLDER.")
    return "sheets" if wants_sheets else "work_list"


def split_paths(folder: Path, inputs: Sequence[Path], *, force: bool) -> dict[str, Path]:
    """Where each part of a split will be written, if it may be."""
    paths = {"train": folder / splits.TRAIN, "test": folder / splits.TEST}
    for path in paths.values():
        check_not_an_input(path, inputs)
    splits.check_target(folder, force=force)
    return paths


def check_not_an_input(output: Path, inputs: Sequence[Path]) -> None:
    inputs = [file for path in inputs for file in (path, *(path.iterdir() if is_folder_of_sheets(path) else ()))]
    if output.exists() and any(path.exists() and path.samefile(output) for path in inputs):
        raise UnevenError(f"{output} is one of the inputs, and would be replaced. Name another output.")
