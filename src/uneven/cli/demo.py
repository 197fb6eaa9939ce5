"""`demo`: the main commands, run on real data and shown as a user would type them."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from uneven.cli.options import Force
from uneven.cli.printing import print_table, say
from uneven.support.outputs import new_output_folder

_ABOUT = """Written by `uneven demo`. The words and their ten ratings each are from the VADER lexicon
(Hutto and Gilbert 2014, MIT licence), with each rating reduced to its sign. Some of the words are offensive.
"""


def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write the files.")] = Path("uneven-demo"),
    *,
    encoder: Annotated[
        str, typer.Option(metavar="NAME", help="A hub name or folder.")
    ] = "sentence-transformers/all-MiniLM-L6-v2",
    force: Force = False,
) -> None:
    """Do the whole job on built-in real data."""
    from uneven.studies import demo_data

    def run(*arguments: object) -> None:
        words = [str(argument) for argument in arguments] + ["--force"] * force
        say(f"\n$ uneven {shlex.join(words)}")
        context.find_root().command.main(words, prog_name="uneven", standalone_mode=False)

    with new_output_folder(folder, "a demo", force=force) as fresh:
        (fresh / "ABOUT.txt").write_text(_ABOUT)
        demo_data.write_files(fresh)
    train, test, model, guesses = (folder / name for name in (demo_data.TRAIN, demo_data.TEST, "model", "words.jsonl"))
    say(f"Ten people rated each of these words. {train} keeps ten votes for some, one for more, and none for most.")
    run("train", train, "-o", model, "--encoder", encoder)
    run("predict", model, folder / demo_data.WORDS, "-o", guesses)
    run("evaluate", test, "--model", model, "--report", folder / "report.html")

    votes, rows = demo_data.mild_votes(), []
    for record in map(json.loads, guesses.read_text().splitlines()):
        own, predicted = votes[record["text"]], record["probabilities"]
        people = (own.count(name) / len(own) for name in predicted)
        rows.append(
            [
                record["text"],
                *(" / ".join(f"{share:.0%}" for share in shares) for shares in (people, predicted.values())),
            ]
        )
    print_table(f"New words on which people split, as {' / '.join(predicted)}", ["word", "people", "model"], rows)
    say(f"\nOpen {folder / 'report.html'} for the plots and every test word.")
