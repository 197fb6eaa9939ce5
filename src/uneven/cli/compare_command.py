"""`compare`."""

from dataclasses import replace
from typing import Annotated

import typer

import uneven
from uneven.api.options import ReadOptions
from uneven.cli.options import AsJson, Files, Force, Report, Seed, with_reading
from uneven.cli.printing import print_json, show
from uneven.support.errors import UnevenError, quoted


@with_reading
def compare(
    files: Files,
    *,
    system: Annotated[list[str], typer.Option(metavar="COL", help="What produced each item; twice for battles.")],
    score: Annotated[
        list[str] | None, typer.Option(metavar="CLASS=NUMBER", help="What a class is worth. Repeatable.")
    ] = None,
    report: Report = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Say which system is best, from people's votes and machines that judge."""
    from uneven.api import terminal
    from uneven.api.files import check_outputs, read_with

    scores = dict(map(_class_and_number, score or ()))
    check_outputs(files, force=force, report=report)
    data = read_with(files, replace(reading, system=tuple(system)))
    found = uneven.compare(data, system=system, score=scores, seed=seed)
    if report:
        found.write_page(report, files, force=force)
    if as_json:
        print_json(found)
    else:
        show(terminal.of_comparison(found))


def _class_and_number(pair: str) -> tuple[str, float]:
    name, _, number = pair.rpartition("=")
    try:
        if name:
            return name, float(number)
    except ValueError:
        pass
    raise UnevenError(f"--score takes CLASS=NUMBER, such as good=1, not {quoted(pair)}.")
