"""`plan`."""

from pathlib import Path
from typing import Annotated

import typer

import uneven
from uneven.api.options import ReadOptions
from uneven.cli.options import AsJson, Device, Files, Force, Report, Seed, with_reading
from uneven.cli.printing import print_json, show
from uneven.support.console import log
from uneven.support.errors import counted


@with_reading
def plan(
    files: Files,
    *,
    budget: Annotated[int, typer.Option(min=0, metavar="N", help="The votes to spend.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="The work list: .csv, .json for Label Studio, or a folder."
        ),
    ] = None,
    people: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="Who will vote. Each gets a sheet in the folder -o.")
    ] = None,
    xlsx: Annotated[bool, typer.Option("--xlsx", help="Write the sheets as workbooks with drop-down lists.")] = False,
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
    from uneven.api import terminal
    from uneven.api.files import check_outputs, read_with, work_output

    kind = work_output(output, people, xlsx=xlsx)
    check_outputs(files, force=force, report=report, **{kind: output})
    data = read_with(files, reading)
    log.info("%s.", data.summary())
    found = uneven.plan(
        data,
        budget=budget,
        people=people,
        goal=goal,
        item_cost=item_cost,
        strategy=strategy,
        max_votes=max_votes,
        model=model,
        encoder=encoder,
        seed=seed,
        device=device,
    )
    if output and found.work and kind == "sheets":
        loads = found.write_sheets(output, xlsx=xlsx, force=force)
        each = ", ".join(f"{counted(load, 'item')} for {name}" for name, load in loads.items())
        log.info("Wrote the guideline and the sheets to %s: %s.", output, each)
    elif output and found.work:
        found.write_work_list(output, force=force)
        log.info("Wrote %s to %s.", counted(len(found.work), "item"), output)
        if output.suffix.lower() == ".json":
            log.info(
                "Label Studio's own import asks for one vote each. To get those planned: uneven send %s URL", output
            )
    elif output:
        log.warning("There is no work, so %s was not written.", output)
    if report:
        found.write_page(report, files, force=force)
    if as_json:
        print_json(found)
    else:
        show(terminal.of_plan(found))
