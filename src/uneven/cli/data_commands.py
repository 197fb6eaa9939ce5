"""`inspect` and `split`."""

from pathlib import Path
from typing import Annotated

import typer

import uneven
from uneven.cli.options import AsJson, Files, Report, Seed, check_not_an_input, with_reading
from uneven.cli.printing import print_json, print_table, say, shortened
from uneven.io.options import ReadOptions

_ANNOTATORS_SHOWN = 15


@with_reading
def inspect(
    files: Files,
    *,
    stand_in_margin: Annotated[
        float, typer.Option(metavar="E", help="How far a machine may fall behind a person and still stand in.")
    ] = 0.1,
    as_json: AsJson = False,
    report: Report = None,
    reading: ReadOptions,
) -> None:
    """Show what was read, and how people agree."""
    from uneven.io.reading import read_with
    from uneven.report import machine_tables, page, tables

    check_not_an_input(report, files)
    page.check_target(report)
    data = read_with(files, reading)
    found = uneven.inspect(data, stand_in_margin=stand_in_margin)
    if report:
        page.write_inspection(found, data, [str(file) for file in files], report)
    if as_json:
        return print_json(found)
    say("\n".join(tables.overview(found)))
    for grid in (tables.vote_count_grid(found), tables.class_grid(found)):
        if grid.rows:
            print_table(*grid)
    if found.most_disputed:
        rows = (
            [
                shortened(item.id, 24),
                shortened(item.text, 100),
                shortened(", ".join(f"{name}: {n:g}" for name, n in item.counts.items()), 70),
            ]
            for item in found.most_disputed
        )
        print_table("The most disputed items", ["id", "item", "votes"], rows, text_columns=3)
    if found.annotator_records:
        print_table(*tables.annotator_grid(found.annotator_records, _ANNOTATORS_SHOWN))
        if any(person.flag for person in found.annotator_records):
            say(
                "A flag is a reason to look. Nobody is left out unless you add --drop-annotator or --min-gold-accuracy."
            )
    if found.machines:
        say("\n" + "\n".join(machine_tables.verdicts(found)))
    for grid in machine_tables.grids(found):
        if grid.rows:
            print_table(*grid)
    return None


@with_reading
def split(
    files: Files,
    *,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="For train.jsonl and test.jsonl.")],
    test: Annotated[float, typer.Option(metavar="N", help="Labelled items to hold out, or below 1 their share.")] = 0.2,
    budget: Annotated[int | None, typer.Option(metavar="N", help="Votes to keep for training.")] = None,
    single: Annotated[int | None, typer.Option(metavar="N", help="Items that keep one vote.")] = None,
    multi: Annotated[int | None, typer.Option(metavar="N", help="Items that keep several votes.")] = None,
    votes_per_item: Annotated[
        int | None, typer.Option(metavar="N", help="Votes of a multi item: 10, or 2 for tags.")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Hold out a test set, and cut the other votes down to a budget."""
    from uneven.io.reading import read_with
    from uneven.io.writers import splits

    paths = {"train": output / splits.TRAIN, "test": output / splits.TEST}
    for path in paths.values():
        check_not_an_input(path, files)
    splits.check_target(output)
    sizes = {"budget": budget, "single": single, "multi": multi, "votes_per_item": votes_per_item}
    result = uneven.split(read_with(files, reading), test=test, seed=seed, **sizes)
    splits.write_split(result, output, {"files": [file.name for file in files], "test": test, "seed": seed} | sizes)
    parts = {"train": result.train, "test": result.test}
    if as_json:
        return print_json({name: {"path": str(paths[name])} | part.sizes() for name, part in parts.items()})
    return say("\n".join(f"{paths[name]}: {part.summary()}" for name, part in parts.items()))
