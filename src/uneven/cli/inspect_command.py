"""`inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import uneven
from uneven.cli.options import AsJson, Files, Force, Report, check_not_an_input, with_reading
from uneven.cli.printing import print_grids, print_json, say
from uneven.io.options import ReadOptions

if TYPE_CHECKING:
    from uneven.analysis.inspection import Inspection

_ANNOTATORS_SHOWN, _VOTES_SHOWN = 15, 5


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
    stand_in_margin: Annotated[
        float, typer.Option(metavar="E", help="How far a machine may fall behind a person and still stand in.")
    ] = 0.1,
    force: Force = False,
    as_json: AsJson = False,
    report: Report = None,
    reading: ReadOptions,
) -> None:
    """Show what was read, and how people agree."""
    from uneven.io import review_list
    from uneven.io.reading import read_with
    from uneven.report import page

    for output in (report, doubtful):
        check_not_an_input(output, files)
    page.check_target(report, force=force)
    review_list.check_target(doubtful, force=force)
    data = read_with(files, reading)
    found = uneven.inspect(data, by=by or (), model=model, stand_in_margin=stand_in_margin)
    if report:
        found.write_page(report, [str(file) for file in files])
    if doubtful:
        review_list.write_review_list(found.doubtful_votes, data, doubtful)
    if as_json:
        print_json(found)
    else:
        _print(found)


def _print(found: "Inspection") -> None:
    from uneven.report import box_tables, machine_tables, people_tables, summaries, tables

    say("\n".join([*summaries.of_inspection(found), "", *tables.overview(found)]))
    print_grids(tables.vote_count_grid(found), *box_tables.class_grids(found), tables.disputed_grid(found))
    print_grids(people_tables.annotator_grid(found.annotator_records, _ANNOTATORS_SHOWN))
    if any(person.flag for person in found.annotator_records):
        say("A flag is a reason to look. Nobody is left out unless you add --drop-annotator or --min-gold-accuracy.")
    print_grids(people_tables.doubtful_grid(found.doubtful_votes, _VOTES_SHOWN))
    for column, comparison in found.groups.items():
        print_grids(people_tables.group_grid(column, comparison), people_tables.dividing_grid(column, comparison))
    if found.machines:
        print_grids(*machine_tables.grids(found))
        say("\n".join(machine_tables.share_remarks(found)))
