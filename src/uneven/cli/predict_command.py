"""`predict`."""

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import uneven
from uneven.cli.launching import as_one_of_all
from uneven.cli.options import AsJson, Device, Files, Force, Model, check_not_an_input, flags_about_votes, with_reading
from uneven.cli.printing import print_json, say
from uneven.io.options import ReadOptions
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted

if TYPE_CHECKING:
    from uneven.api.classifier import Classifier
    from uneven.data.annotations import Annotations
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
    as_: Annotated[
        str | None, typer.Option("--as", metavar="WHO", help="Predict one annotator by NAME, or a group as COL=VALUE.")
    ] = None,
    device: Device = "auto",
    force: Force = False,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Predict a distribution for each row."""
    from uneven.io.reading import read_row_by_row, read_with, rows_hold_answers
    from uneven.io.writers import predictions as writer

    check_not_an_input(output, files)
    if output:
        writer.check_target(output, force=force)
    elif as_json:
        raise UnevenError("--json sums up what -o wrote. Add -o, or leave --json out to print JSON Lines.")
    is_per_item = with_votes or (bool(reading.machine) and not rows_hold_answers(files, reading))
    if not is_per_item and (flags := flags_about_votes(reading)):
        raise UnevenError(f"Votes are read only with --with-votes. Add that, or leave out {', '.join(flags)}.")
    source = read_with(files, reading) if is_per_item else read_row_by_row(files, reading)
    with as_one_of_all(device) as is_first:
        classifier = uneven.load(model, device=device)
        run = _Run(classifier, reading.machine, with_votes, as_)
        predicted = run.per_item(source) if isinstance(source, uneven.Annotations) else run.per_row(source)
        if not is_first:
            deque(predicted, maxlen=0)  # do this process's share, and let the first one write
            return None
        if output is None:
            sys.stdout.writelines(writer.json_lines(predicted))
            return None
        writer.write_predictions(predicted, output, model_name=model)
    if as_json:
        return print_json({"output": str(output), "items": run.items_done})
    return say(f"Wrote {counted(run.items_done, 'prediction')} to {output}.")


@dataclass
class _Run:
    """Gives predictions a chunk at a time, each with the user's columns."""

    classifier: "Classifier"
    machines: Sequence[str]
    with_votes: bool
    who: str | None
    items_done: int = 0

    def per_item(self, data: "Annotations") -> Iterator[tuple["Predictions", "Table"]]:
        from uneven.io.writers.predictions import carried_columns

        predictions = self.classifier.predictions(data, with_votes=self.with_votes, machine=self.machines, as_=self.who)
        yield predictions, carried_columns(data, with_own_votes=self.with_votes)
        self.items_done = len(data)

    def per_row(self, chunks: Iterator[tuple["Annotations", "Table"]]) -> Iterator[tuple["Predictions", "Table"]]:
        from uneven.api.classifier import fitted_model
        from uneven.predictor.machines import report_gaps, usable_machines
        from uneven.predictor.model import report_cut

        model = fitted_model(self.classifier)
        machines, habit = usable_machines(model, self.machines), model.habit_of(self.who)
        cut = 0
        for data, table in chunks:
            if self.items_done:
                log.info("%s done.", counted(self.items_done, "item"))
            report_gaps(model, data, machines)
            yield model.predict(data, machines, habit), table
            self.items_done += len(data)
            cut += model.count_cut(data)
        report_cut(cut)
