"""The command `predict`: from files to a file, a chunk at a time."""

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from uneven.api.classifier import Classifier, fitted_model, load
from uneven.api.launching import as_one_of_all
from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.io.formats.table import Table
from uneven.io.options import ReadOptions
from uneven.io.reading import read_row_by_row, read_with, rows_hold_answers
from uneven.io.writers import predictions as writer
from uneven.predictor.machines import report_gaps, usable_machines
from uneven.predictor.model import report_cut
from uneven.support.console import log
from uneven.support.errors import counted


def is_read_per_item(files: Sequence[Path], reading: ReadOptions) -> bool:
    """Whether machines' answers lie in other rows than their items, so that rows must be joined."""
    return bool(reading.machine) and not rows_hold_answers(files, reading)


def predict_files(
    model: str,
    files: Sequence[Path],
    reading: ReadOptions,
    output: Path | None,
    *,
    per_item: bool,
    with_votes: bool,
    who: str | None,
    device: str,
    force: bool,
) -> int | None:
    """Returns how many predictions this process wrote to `output`, if it wrote that. Without one, they are printed."""
    source = read_with(files, reading) if per_item else read_row_by_row(files, reading)
    with as_one_of_all(device) as is_first:
        run = _Run(load(model, device=device), reading.machine, with_votes, who)
        predicted = run.per_item(source) if isinstance(source, Annotations) else run.per_row(source)
        if not is_first:
            deque(predicted, maxlen=0)  # do this process's share, and let the first one write
        elif output is None:
            sys.stdout.writelines(writer.json_lines(predicted))
        else:
            writer.write_predictions(predicted, output, model_name=model, force=force)
            return run.items_done
    return None


@dataclass
class _Run:
    """Gives predictions a chunk at a time, each with the user's columns."""

    classifier: Classifier
    machines: Sequence[str]
    with_votes: bool
    who: str | None
    items_done: int = 0

    def per_item(self, data: Annotations) -> Iterator[tuple[Predictions, Table]]:
        predictions = self.classifier.predictions(data, with_votes=self.with_votes, machine=self.machines, as_=self.who)
        yield predictions, writer.carried_columns(data, with_own_votes=self.with_votes)
        self.items_done = len(data)

    def per_row(self, chunks: Iterator[tuple[Annotations, Table]]) -> Iterator[tuple[Predictions, Table]]:
        model = fitted_model(self.classifier)
        machines, effect = usable_machines(model, self.machines), model.effect_of(self.who)
        cut = 0
        for data, table in chunks:
            if self.items_done:
                log.info("%s done.", counted(self.items_done, "item"))
            report_gaps(model, data, machines)
            yield model.predict(data, machines, effect), table
            self.items_done += len(data)
            cut += model.count_cut(data)
        report_cut(cut)
