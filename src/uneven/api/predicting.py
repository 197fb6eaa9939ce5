"""The command `predict`: from files to a file, a chunk at a time."""

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from uneven.api.applying import predictions_for
from uneven.api.launching import as_one_of_all
from uneven.api.loading import open_model
from uneven.api.reading import read_with
from uneven.api.row_reading import AnswersElsewhere, read_row_by_row
from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.io.formats.table import Table
from uneven.io.open_files import distinct_sources
from uneven.io.options import ReadOptions
from uneven.io.writers import predictions as writer
from uneven.predictor.machines import report_gaps, usable_machines
from uneven.predictor.model import report_cut
from uneven.predictor.rubric import AnyModel, Rubric, models_in
from uneven.predictor.shape import NO_TEXTS
from uneven.support.console import errors_only, log
from uneven.support.errors import UnevenError, counted


def predict_files(
    model: str,
    files: Sequence[Path],
    reading: ReadOptions,
    output: Path | None,
    *,
    vote_flags: Sequence[str],
    with_votes: bool,
    who: str | None,
    device: str,
    force: bool,
) -> int | None:
    """Returns how many predictions this process wrote to `output`, if it wrote that. Without one, they are printed."""
    distinct_sources(files)  # a wrong name is reported before the model is loaded
    if reading.text and not (with_votes or reading.machine):
        with errors_only():
            read_row_by_row(files, reading)
    with as_one_of_all(device) as is_first:
        run = _Run(open_model(model, device), reading.machine, with_votes, who)
        source = _source(run.model, files, reading, vote_flags, with_votes)
        predicted = run.per_item(source) if isinstance(source, Annotations) else run.per_row(source)
        if not is_first:
            deque(predicted, maxlen=0)  # do this process's share, and let the first one write
        elif output is None:
            sys.stdout.writelines(writer.json_lines(predicted))
        else:
            writer.write_predictions(predicted, output, model_name=model, force=force)
            return run.items_done
    return None


def _source(
    whole: AnyModel, files: Sequence[Path], options: ReadOptions, vote_flags: Sequence[str], with_votes: bool
) -> Annotations | Iterator[tuple[Annotations, Table]]:
    """Row by row, unless votes or machines' answers must be joined to their items."""
    model, by_question = models_in(whole)[0], isinstance(whole, Rubric) and bool(with_votes or options.machine)
    if by_question and not (options.question or options.question_column or options.guideline or options.reading):
        options = replace(options, question=tuple(each.name for each in models_in(whole)))
    if not (with_votes or by_question):
        try:
            rows = read_row_by_row(files, options, model.reading, model.classes)
        except AnswersElsewhere:
            if not options.machine:
                raise
        else:
            if vote_flags:
                raise UnevenError(
                    f"Votes are read only with --with-votes. Add that, or leave out {', '.join(vote_flags)}."
                )
            return rows
    return read_with(files, options, trained_on=model.reading)


@dataclass
class _Run:
    """Gives predictions a chunk at a time, each with the user's columns."""

    model: AnyModel
    machines: Sequence[str]
    with_votes: bool
    who: str | None
    items_done: int = 0

    def per_item(self, data: Annotations) -> Iterator[tuple[Predictions, Table]]:
        predictions = predictions_for(self.model, data, self.machines, self.who, with_votes=self.with_votes)
        yield predictions, writer.carried_columns(data, with_own_votes=self.with_votes)
        self.items_done = len(data)

    def per_row(self, chunks: Iterator[tuple[Annotations, Table]]) -> Iterator[tuple[Predictions, Table]]:
        model: Any = self.model
        machines, effect = usable_machines(model, self.machines), model.effect_of(self.who)
        cut = 0
        for data, table in chunks:
            if self.items_done:
                log.info("%s done.", counted(self.items_done, "item"))
            if models_in(model)[0].shape == NO_TEXTS:
                models_in(model)[0].check_has_inputs(data, self.machines)
            report_gaps(model, data, machines)
            yield model.predict(data, machines, effect), table
            self.items_done += len(data)
            cut += model.count_cut(data)
        report_cut(cut)
