"""`inspect`."""

from pathlib import Path
from typing import Annotated

import typer

import uneven
from uneven.api.options import ReadOptions
from uneven.cli.options import AsJson, Files, Force, Report, with_reading
from uneven.cli.printing import print_json, show


@with_reading
def inspect(
    files: Files,
    *,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Compare groups of annotators by this column. Repeatable.")
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Let a model help to find doubtful votes.")
    ] = None,
    doubtful: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Save the doubtful votes for review.")
    ] = None,
    save_reading: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Save how the files were read, for --reading.")
    ] = None,
    stand_in_margin: Annotated[
        float, typer.Option(metavar="E", help="How far a machine may fall behind a person and still stand in.")
    ] = 0.1,
    details: Annotated[
        bool, typer.Option("--details", help="Also print the annotators, disputed items and doubtful votes.")
    ] = False,
    force: Force = False,
    as_json: AsJson = False,
    report: Report = None,
    reading: ReadOptions,
) -> None:
    """Show what was read, and how people agree."""
    from uneven.api import terminal
    from uneven.api.files import check_outputs, read_with

    check_outputs(files, force=force, report=report, doubtful=doubtful, reading=save_reading)
    data = read_with(files, reading)
    found = uneven.inspect(data, by=by or (), model=model, stand_in_margin=stand_in_margin)
    if save_reading:
        found.save_reading(save_reading, force=force)
    if report:
        found.write_page(report, files, force=force)
    if doubtful:
        found.write_doubtful(doubtful, force=force)
    if as_json:
        print_json(found)
    else:
        show(terminal.of_inspection(found, details=details))
