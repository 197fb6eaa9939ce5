"""`split`."""

from pathlib import Path
from typing import Annotated

import typer

import uneven
from uneven.api.options import ReadOptions
from uneven.cli.options import AsJson, Files, Force, Seed, with_reading
from uneven.cli.printing import print_json, say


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
    force: Force = False,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Hold out a test set, and cut the other votes down to a budget."""
    from uneven.api.files import read_with, split_paths, write_split

    paths = split_paths(output, files, force=force)
    sizes = {"budget": budget, "single": single, "multi": multi, "votes_per_item": votes_per_item}
    result = uneven.split(read_with(files, reading), test=test, seed=seed, **sizes)
    write_split(
        result, output, {"files": [file.name for file in files], "test": test, "seed": seed} | sizes, force=force
    )
    parts = {"train": result.train, "test": result.test}
    if as_json:
        return print_json({name: {"path": str(paths[name])} | part.sizes() for name, part in parts.items()})
    return say("\n".join(f"{paths[name]}: {part.summary()}" for name, part in parts.items()))
