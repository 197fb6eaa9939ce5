"""`evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from uneven.api.options import ReadOptions
from uneven.cli.options import AsJson, Device, Files, Force, Report, Seed, with_reading
from uneven.cli.printing import print_json, show


@with_reading
def evaluate(
    files: Files,
    *,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="MODEL", help="A saved model or a transformers classifier. Repeatable."),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="From uneven predict, or in ChaosNLI's format. Repeatable."),
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Also score by this column's values. Repeatable.")
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Also print intervals, and scores by agreement and class.")
    ] = False,
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="Also score the items that a model was trained on.")
    ] = False,
    report: Report = None,
    seed: Seed = 0,
    device: Device = "auto",
    force: Force = False,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Score models and prediction files against the votes."""
    from uneven.api import terminal
    from uneven.api.evaluation import Scoreboard
    from uneven.api.files import check_outputs, read_with

    check_outputs([*files, *(predictions or ())], force=force, report=report)
    comparison = Scoreboard(
        read_with(files, reading), by or (), machine=reading.machine, include_seen=include_seen, device=device
    )
    for path in predictions or ():
        comparison.add_file(path, str(path), reading.encoding)
    for model in models or ():
        comparison.add_model(model, model)
    evaluation = comparison.score(seed)
    if report:
        evaluation.write_page(report, files, force=force)
    if as_json:
        return print_json(evaluation)
    return show(terminal.of_evaluation(evaluation, details=details))
