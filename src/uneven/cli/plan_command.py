"""`plan`."""

from pathlib import Path
from typing import Annotated

import typer

import uneven
from uneven.cli.options import AsJson, Device, Files, Force, Report, Seed, check_not_an_input, with_reading
from uneven.cli.printing import print_json, print_table, say
from uneven.io.options import ReadOptions
from uneven.support.console import log
from uneven.support.errors import counted


@with_reading
def plan(
    files: Files,
    *,
    budget: Annotated[int, typer.Option(min=0, metavar="N", help="The votes to spend.")],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="The work list: .csv, or .json for Label Studio."),
    ] = None,
    goal: Annotated[
        str, typer.Option(metavar="NAME", help="distribution or accuracy, for a model; items, for their own estimates.")
    ] = "distribution",
    item_cost: Annotated[
        float, typer.Option(metavar="X", help="What a new item costs beyond its votes, in votes.")
    ] = 0,
    strategy: Annotated[
        str, typer.Option(metavar="NAME", help="gain, random, uncertainty, easy, hard or ambiguous.")
    ] = "gain",
    max_votes: Annotated[int, typer.Option(metavar="N", help="No item is taken beyond so many votes.")] = 20,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="A trained model, to choose the items.")
    ] = None,
    encoder: Annotated[str | None, typer.Option(metavar="NAME", help="For the frozen learner.")] = None,
    report: Report = None,
    seed: Seed = 0,
    device: Device = "auto",
    force: Force = False,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Say how to spend the next votes, and on which items."""
    from uneven.io.reading import read_with
    from uneven.io.writers import work_list
    from uneven.report import page, plan_tables, summaries

    for path in (output, report):
        check_not_an_input(path, files)
    page.check_target(report, force=force)
    if output:
        work_list.check_target(output, force=force)
    data = read_with(files, reading)
    log.info("%s.", data.summary())
    found = uneven.plan(
        data,
        budget=budget,
        goal=goal,
        item_cost=item_cost,
        strategy=strategy,
        max_votes=max_votes,
        model=model,
        encoder=encoder,
        seed=seed,
        device=device,
    )
    if output and found.work:
        work_list.write(data, {request.position: request.votes for request in found.work}, output)
        log.info("Wrote %s to %s.", counted(len(found.work), "item"), output)
        if output.suffix.lower() == ".json":
            log.info(
                "Label Studio's own import asks for one vote each. To get those planned: uneven send %s URL", output
            )
    elif output:
        log.warning("There is no work, so %s was not written.", output)
    if report:
        found.write_page(report, [str(file) for file in files])
    if as_json:
        print_json(found)
    else:
        say("\n".join(summaries.of_plan(found)))
        print_table(*plan_tables.option_grid(found))
        say("\n" + "\n".join(plan_tables.remarks(found)))
