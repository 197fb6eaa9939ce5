"""`train`, `predict` and `calibrate`."""

import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import uneven
from uneven.atomic import check_folder_target
from uneven.cli.options import (
    AsJson,
    Device,
    Files,
    Seed,
    check_not_an_input,
    with_item_reading,
    with_reading,
    with_settings,
)
from uneven.cli.printing import print_json, say
from uneven.console import log
from uneven.errors import counted
from uneven.io.options import ReadOptions
from uneven.training.methods import METHODS
from uneven.training.settings import Settings

if TYPE_CHECKING:
    from uneven.data.predictions import Predictions
    from uneven.io.table import Table

Model = Annotated[str, typer.Argument(metavar="MODEL", help="A saved model, or a transformers classifier.")]
ModelOutput = Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The folder to save it in.")]


@with_reading
@with_settings
def train(
    files: Files,
    *,
    output: ModelOutput,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"{', '.join(METHODS)}.")] = "auto",
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="A hub name or folder, a saved model to go on from, or bilstm.")
    ] = None,
    dev: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Items to calibrate on, in place of a hold-out.")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    settings: Settings,
    reading: ReadOptions,
) -> None:
    """Train a model that predicts how people would split."""
    from uneven.io.reading import read_with

    _check_model_target(output)
    data = read_with(files, reading)
    log.info("%s.", data.summary())
    # Who is dropped was settled on the training files; the dev file need not know them.
    dev_reading = replace(reading, drop_annotator=(), min_gold_accuracy=None, task=data.task)
    dev_data = None if dev is None else read_with([dev], dev_reading, checks_columns=False)
    classifier = uneven.Classifier(encoder=encoder, method=method, seed=seed, settings=settings).fit(data, dev=dev_data)
    classifier.save(output)
    if as_json:
        return print_json({"model": str(output), "classes": data.classes} | classifier.model_.card)
    return say(f"Saved the model in {output}.")


@with_item_reading
def predict(
    model: Model,
    files: Files,
    *,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="OUT",
            help=".jsonl, .csv, .tsv, .parquet, or .json for ChaosNLI's format. Without it, JSON Lines are printed.",
        ),
    ] = None,
    device: Device = "auto",
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Predict a distribution for each row."""
    from uneven.io import prediction_writing
    from uneven.io.reading import read_row_by_row

    check_not_an_input(output, files)
    if output:
        prediction_writing.check_target(output)
    chunks = read_row_by_row(files, reading)
    from uneven.models.model import report_cut

    loaded, items = uneven.load(model, device=device).model_, 0

    def predicted() -> Iterator[tuple["Predictions", "Table"]]:
        nonlocal items
        cut = 0
        for data, table in chunks:
            if items:
                log.info("%s done.", counted(items, "item"))
            yield loaded.predict(data), table
            items, cut = items + len(data), cut + loaded.count_cut(data)
        report_cut(cut)

    if output is None:
        sys.stdout.writelines(prediction_writing.json_lines(predicted()))
        return None
    prediction_writing.write_predictions(predicted(), output, model_name=model)
    if as_json:
        return print_json({"output": str(output), "items": items})
    return say(f"Wrote {counted(items, 'prediction')} to {output}.")


@with_reading
def calibrate(
    model: Model,
    files: Files,
    *,
    output: ModelOutput,
    correction: Annotated[
        str, typer.Option(metavar="NAME", help="temperature-bias, temperature or smoothing.")
    ] = "temperature-bias",
    goal: Annotated[str, typer.Option(metavar="NAME", help="kl, or entropy to match the votes' entropy.")] = "kl",
    device: Device = "auto",
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Correct a model's probabilities, on items that it was not trained on."""
    from uneven.io.reading import read_with

    _check_model_target(output)
    calibrated = uneven.calibrate(model, read_with(files, reading), correction=correction, goal=goal, device=device)
    calibrated.save(output)
    if as_json:
        return print_json({"model": str(output)} | asdict(calibrated.model_.calibration))
    return say(f"Saved the calibrated model in {output}.")


def _check_model_target(output: Path) -> None:
    """Before torch is imported, so that the mistake is named at once."""
    check_folder_target(output, marker="uneven.json", kind="a model")
