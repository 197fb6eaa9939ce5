"""`predict`."""

import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import uneven
from uneven.cli.options import AsJson, Device, Files, Model, check_not_an_input, flags_about_votes, with_reading
from uneven.cli.printing import print_json, say
from uneven.console import log
from uneven.errors import UnevenError, counted
from uneven.io.options import ReadOptions

if TYPE_CHECKING:
    from uneven.data.predictions import Predictions
    from uneven.io.formats.table import Table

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
    device: Device = "auto",
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Predict a distribution for each row."""
    from uneven.io.reading import read_row_by_row, read_with
    from uneven.io.writers import predictions as writer

    check_not_an_input(output, files)
    if output:
        writer.check_target(output)
    elif as_json:
        raise UnevenError("--json sums up what -o wrote. Add -o, or leave --json out to print JSON Lines.")
    if not with_votes and (flags := flags_about_votes(reading)):
        raise UnevenError(f"Votes are read only with --with-votes. Add that, or leave out {', '.join(flags)}.")
    whole = read_with(files, reading) if with_votes else None
    chunks = read_row_by_row(files, reading) if whole is None else ()
    from uneven.classifier import fitted_model
    from uneven.networks import hardware, processes
    from uneven.predictor.model import report_cut

    items = 0

    def predicted() -> Iterator[tuple["Predictions", "Table"]]:
        nonlocal items
        if whole is not None:
            items = len(whole)
            yield classifier.predictions(whole, with_votes=True), writer.carried_columns(whole)
        trained, cut = fitted_model(classifier), 0
        for data, table in chunks:
            if items:
                log.info("%s done.", counted(items, "item"))
            yield trained.predict(data), table
            items, cut = items + len(data), cut + trained.count_cut(data)
        report_cut(cut)

    with processes.joined(hardware.choose_device(device)):
        classifier = uneven.load(model, device=device)
        if processes.rank():
            deque(predicted(), maxlen=0)  # do this process's share, and let the first one write
            return None
        if output is None:
            sys.stdout.writelines(writer.json_lines(predicted()))
            return None
        writer.write_predictions(predicted(), output, model_name=model)
    if as_json:
        return print_json({"output": str(output), "items": items})
    return say(f"Wrote {counted(items, 'prediction')} to {output}.")
