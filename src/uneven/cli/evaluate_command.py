"""`evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from uneven.cli.options import AsJson, Device, Files, Force, Report, Seed, check_not_an_input, with_reading
from uneven.cli.printing import print_grids, print_json, print_table, say
from uneven.io.options import ReadOptions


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
    report: Report = None,
    seed: Seed = 0,
    device: Device = "auto",
    force: Force = False,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Score models and prediction files against the votes."""
    from uneven.api.evaluation import Comparison
    from uneven.io.reading import read_with
    from uneven.report import page, summaries, tables
    from uneven.tasks import TASKS

    check_not_an_input(report, [*files, *(predictions or ())])
    page.check_target(report, force=force)
    comparison = Comparison(read_with(files, reading), by or (), device, reading.machine)
    for path in predictions or ():
        comparison.add_file(path, str(path), reading.encoding)
    for model in models or ():
        comparison.add_model(model, model)
    evaluation = comparison.score(seed)
    if report:
        evaluation.write_page(report, [str(file) for file in files])
    if as_json:
        return print_json(evaluation)

    say("\n".join([*(f"Caution: {line}" for line in evaluation.cautions), *summaries.of_evaluation(evaluation)]))
    print_table(*tables.score_grid(evaluation, intervals=details))
    if evaluation.human_entropy is not None:
        say(f"The votes' entropy is {evaluation.human_entropy:.4f} nats. Lower JSD and KL are better.")
    if evaluation.changed_majorities is not None:
        say(tables.changed_majorities(evaluation.changed_majorities))
    print_grids(tables.vote_grid(evaluation))
    breakdowns = tables.breakdown_grids(evaluation) if details or TASKS[evaluation.task].takes_sets else ()
    print_grids(tables.difference_grid(evaluation), *breakdowns, *tables.column_grids(evaluation))
    return None
