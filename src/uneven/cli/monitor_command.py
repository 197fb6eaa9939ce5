"""`monitor`."""

from pathlib import Path
from typing import Annotated

import typer

from uneven.api.options import ReadOptions
from uneven.cli.options import AsJson, Device, Files, Force, Model, Report, Seed, with_reading
from uneven.cli.printing import print_json, show
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted

_NEEDS_ATTENTION = 3


@with_reading
def monitor(
    model: Model,
    files: Files,
    *,
    audit: Annotated[int, typer.Option(min=0, metavar="N", help="Draw so many decided items for people to check.")] = 0,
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
    report: Report = None,
    seed: Seed = 0,
    device: Device = "auto",
    force: Force = False,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Say if the traffic has drifted, or the error bound is broken. Either exits with 3."""
    from uneven.api import terminal
    from uneven.api.files import check_outputs, work_output
    from uneven.api.monitoring import monitor_with

    if bool(audit) != bool(output) or (people and not audit):
        raise UnevenError("--audit N draws the items, and -o names their work list. Give both.")
    check_outputs(files, force=force, report=report, **{work_output(output, people, xlsx=xlsx): output})
    found = monitor_with(model, files, reading, audit=audit, people=people, seed=seed, device=device)
    if output and found.audit:
        found.write_audit(output, xlsx=xlsx, force=force)
        log.info("Wrote %s to %s. Give that back here with its votes.", counted(len(found.audit), "item"), output)
    elif output:
        log.warning("No item is decided, so %s was not written.", output)
    if report:
        found.write_page(report, files, force=force)
    if as_json:
        print_json(found)
    else:
        show(terminal.of_monitoring(found))
    if found.needs_attention:
        raise typer.Exit(_NEEDS_ATTENTION)
