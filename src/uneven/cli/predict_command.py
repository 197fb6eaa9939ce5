"""`predict`."""

from pathlib import Path
from typing import Annotated

import typer

from uneven.api.options import ReadOptions
from uneven.cli.options import AsJson, Device, Files, Force, Model, flags_about_votes, with_reading
from uneven.cli.printing import print_json, say
from uneven.support.errors import UnevenError, counted

_FORMATS = ".jsonl, .csv, .tsv, .parquet, or .json for ChaosNLI's format. Without it, JSON Lines are printed."


@with_reading
def predict(
    model: Model,
    files: Files,
    *,
    output: Annotated[Path | None, typer.Option("-o", "--output", metavar="OUT", help=_FORMATS)] = None,
    with_votes: Annotated[
        bool, typer.Option("--with-votes", help="Take each item's own votes in, and give intervals.")
    ] = False,
    as_: Annotated[
        str | None, typer.Option("--as", metavar="WHO", help="Predict one annotator by NAME, or a group as COL=VALUE.")
    ] = None,
    device: Device = "auto",
    force: Force = False,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Predict a distribution for each row."""
    from uneven.api.files import check_outputs
    from uneven.api.predicting import predict_files

    check_outputs(files, force=force, predictions=output)
    if as_json and not output:
        raise UnevenError("--json sums up what -o wrote. Add -o, or leave --json out to print JSON Lines.")
    flags = flags_about_votes(reading)
    written = predict_files(
        model, files, reading, output, vote_flags=flags, with_votes=with_votes, who=as_, device=device, force=force
    )
    if written is None:
        return None
    if as_json:
        return print_json({"output": str(output), "items": written})
    return say(f"Wrote {counted(written, 'prediction')} to {output}.")
