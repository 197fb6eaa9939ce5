"""`train` and `calibrate`."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import uneven
from uneven.api.launching import as_one_of_all
from uneven.api.options import METHODS, ReadOptions, Settings
from uneven.cli.options import AsJson, Device, Files, Force, Model, Seed, with_reading, with_settings
from uneven.cli.printing import print_json, show
from uneven.support import markers
from uneven.support.console import log
from uneven.support.errors import UnevenError
from uneven.support.outputs import check_output_folder

ModelOutput = Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The folder to save it in.")]


@with_reading
@with_settings
def train(
    files: Files,
    *,
    output: ModelOutput,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"{', '.join(METHODS)}.")] = "auto",
    effort: Annotated[str, typer.Option(metavar="NAME", help="quick, normal or best: how much is tried.")] = "normal",
    encoder: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A hub name or folder, a saved model to go on from, characters or bilstm. Repeat it for a blend.",
        ),
    ] = None,
    dev: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Items to calibrate and score on, or for the tag threshold.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an interrupted run.")] = False,
    seed: Seed = 0,
    force: Force = False,
    as_json: AsJson = False,
    settings: Settings,
    reading: ReadOptions,
) -> None:
    """Train a model that predicts how people would split."""
    from uneven.api import models, terminal
    from uneven.api.files import read_with

    check_output_folder(output, markers.MODEL_FOLDER, force=force)
    unfinished = _checkpoint_folder(output, resume)
    data = read_with(files, reading)
    log.info("%s.", data.summary())
    # Who is dropped was settled on the training files; the dev file need not know them.
    dev_reading = replace(reading, drop_annotator=(), drop_votes=None, min_gold_accuracy=None)
    if len(data.questions) == 1:
        dev_reading = replace(dev_reading, task=data.task)
    dev_data = None if dev is None else read_with([dev], dev_reading, checks_columns=False)
    classifier = uneven.Classifier(encoder=encoder, method=method, effort=effort, seed=seed, settings=settings)
    try:
        with as_one_of_all(settings.device) as is_first:
            classifier.fit(data, dev=dev_data, checkpoints=unfinished)
            if not is_first:
                return None
        models.save_or_rescue(classifier, output, force=force)
    except (KeyboardInterrupt, UnevenError):
        if (unfinished / markers.CHECKPOINT).exists() and not resume:
            log.warning("The run so far is kept in %s. Add --resume to go on with it.", unfinished)
        raise
    if _holds_only_checkpoints(unfinished):
        shutil.rmtree(unfinished, ignore_errors=True)
    if as_json:
        return print_json({"model": str(output)} | models.card_with_classes(classifier))
    return show([*terminal.of_training(classifier.card_), f"Saved the model in {output}."])


@with_reading
def calibrate(
    model: Model,
    files: Files,
    *,
    output: ModelOutput,
    correction: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="temperature-bias (the default, but for --max-error), temperature or smoothing."
        ),
    ] = None,
    max_error: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="Mark items as decided, so that at most this share of them is wrong."),
    ] = None,
    goal: Annotated[str, typer.Option(metavar="NAME", help="kl, or entropy to match the votes' entropy.")] = "kl",
    device: Device = "auto",
    force: Force = False,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Correct a model's probabilities, or give it an error bound, on items that it was not trained on."""
    from uneven.api import models
    from uneven.api.files import read_with
    from uneven.api.loading import is_export

    check_output_folder(output, markers.ONNX_FOLDER if is_export(model) else markers.MODEL_FOLDER, force=force)
    data = read_with(files, reading)

    calibrated = uneven.calibrate(model, data, correction=correction, goal=goal, max_error=max_error, device=device)
    models.save_or_rescue(calibrated, output, force=force)
    if as_json:
        return print_json({"model": str(output)} | models.calibration_of(calibrated))
    return show([*models.promises_of(calibrated), f"Saved the calibrated model in {output}."])


def _holds_only_checkpoints(folder: Path) -> bool:
    """The last whole one, and what a killed run left of the next."""
    own = {folder / markers.CHECKPOINT, *folder.glob(f".{markers.CHECKPOINT}.*")}
    return folder.is_dir() and own.issuperset(folder.iterdir())


def _checkpoint_folder(output: Path, resume: bool) -> Path:
    folder = Path(f"{output if output.name else output.resolve()}.unfinished")
    if folder.exists() and not _holds_only_checkpoints(folder):
        raise UnevenError(f"{folder} is needed for checkpoints, but holds something else. Move it, or change -o.")
    exists = (folder / markers.CHECKPOINT).exists()
    if exists and not resume:
        raise UnevenError(f"{folder} holds an interrupted run. Add --resume to go on, or delete it to start again.")
    if resume and not exists:
        log.warning("There is no checkpoint in %s, so training starts from the beginning.", folder)
    return folder
