"""`distil`, `export` and `serve`."""

from pathlib import Path
from typing import Annotated

import typer

import uneven
from uneven.api.options import ReadOptions, Settings
from uneven.cli.options import AsJson, Device, Files, Force, Model, Seed, with_reading, with_settings
from uneven.cli.printing import print_json, say, show
from uneven.support import markers
from uneven.support.console import log
from uneven.support.errors import UnevenError
from uneven.support.outputs import check_output_folder


@with_reading
@with_settings
def distil(
    model: Model,
    files: Files,
    *,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="SMALL", help="The folder to save it in.")],
    encoder: Annotated[str | None, typer.Option(metavar="NAME", help="The small model's hub name or folder.")] = None,
    layers: Annotated[int | None, typer.Option(metavar="N", help="Keep only its lowest N layers, for speed.")] = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: AsJson = False,
    settings: Settings,
    reading: ReadOptions,
) -> None:
    """Train a small model to imitate a large one on your texts, with or without votes."""
    from uneven.api import models, terminal
    from uneven.api.files import read_with

    check_output_folder(output, markers.MODEL_FOLDER, force=force)
    if output.resolve() == Path(model).resolve():
        raise UnevenError(f"{output} is the large model, and would be lost. Name a new folder.")
    data = read_with(files, reading)
    log.info("%s.", data.summary())
    small = uneven.distil(model, data, encoder=encoder, layers=layers, settings=settings, seed=seed)
    models.save_or_rescue(small, output, force=force)
    if as_json:
        return print_json({"model": str(output)} | models.card_with_classes(small))
    show(terminal.of_distillation(small.card_))
    return say(f"\nSaved the small model in {output}. `uneven export --int8` makes it smaller and faster still.")


def export(
    model: Model,
    *,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to write.")],
    to: Annotated[str, typer.Option(metavar="FORM", help="onnx or transformers.")] = "onnx",
    int8: Annotated[bool, typer.Option("--int8", help="With onnx: a quarter of the size, and faster.")] = False,
    sample: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own items to check the export on.")] = None,
    keep_annotators: Annotated[
        bool, typer.Option("--keep-annotators", help="With onnx: include the annotator effects, for predict --as.")
    ] = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a model for onnxruntime or transformers, and check that it gives the same answers."""
    items = None if sample is None else uneven.read(sample)
    found = uneven.export(model, output, to=to, int8=int8, sample=items, keep_annotators=keep_annotators, force=force)
    if as_json:
        return print_json(found)
    say(f"Wrote {found.output}, of {found.megabytes:,.1f} MB.")
    return say(
        f"On {found.sample_items} sample items, the largest difference from the model's probabilities is "
        f"{found.largest_difference:.2g}, and the mean KL {found.mean_kl:.2g}."
    )


def serve(
    model: Model,
    *,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", help="0 takes any free port.")] = 8000,
    device: Device = "auto",
) -> None:
    """Answer POST /predict, for your service or for Label Studio. Set UNEVEN_TOKEN to ask for a bearer token."""
    uneven.serve(model, host=host, port=port, device=device)
