"""The files that a command names. Its outputs are checked before any work is done."""

from collections.abc import Sequence
from pathlib import Path

from uneven.api.reading import read_with
from uneven.io import review_list, saved_readings
from uneven.io.tools.sheets import is_folder_of_sheets
from uneven.io.writers import predictions, sheets, splits, work_list
from uneven.io.writers.splits import write_split
from uneven.report import page
from uneven.support.errors import UnevenError

__all__ = ["check_outputs", "read_with", "split_paths", "write_split"]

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
