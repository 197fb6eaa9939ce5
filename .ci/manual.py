"""Runs the shell and Python blocks of the README and the docs, as a new user would, with the installed `uneven`.

    python .ci/manual.py [PAGE...]

Each page gets a fresh folder with the files that the examples name. The votes are the demo's, or made up.
"""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import polars as pl

from uneven.studies.demo_data import read_lexicon

ROOT = Path(__file__).resolve().parents[1]
VOTES = read_lexicon()


def write_examples(folder):
    words = list(VOTES)[::2]
    few, test, new = words[::20], words[1::40], words[2::4]

    def lines(name, rows):
        (folder / name).write_text("".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows))

    def votes(name, words, kept):
        lines(name, ["text,votes", *(f"{word},{';'.join(VOTES[word][: kept(at)])}" for at, word in enumerate(words))])

    votes("votes.csv", few, lambda at: 1 if at % 2 else 10)
    votes("test.csv", test, lambda at: 10)
    votes("all-votes.csv", words, lambda at: 10)
    lines("more.jsonl", [{"text": word, "label": VOTES[word][0]} for word in words[3::200]])
    lines("other.jsonl", [{"probabilities": {"negative": 0.4, "neutral": 0.2, "positive": 0.4}}] * len(test))
    for name in ("new.txt", "texts.txt", "unlabelled.txt"):
        lines(name, new)
    pl.DataFrame({"text": new}).write_parquet(folder / "texts.parquet")

    types = {"singer": "person", "judge": "person", "city": "place", "beach": "place"}
    lines("types.txt", [*types, "person", "place"])
    sentences = list(product(types, ("We saw the {}.", "Nobody liked the {}.", "The {} was famous.")))
    lines("tags.jsonl", [{"text": s.format(word), "mention": word, "labels": [types[word]]} for word, s in sentences])
    relations = {"It is a {}.": "entailment", "It is a big {}.": "neutral", "It is no {}.": "contradiction"}
    pairs = [(f"It is the {word}.", s.format(word), [relations[s], "neutral"]) for word, s in product(types, relations)]
    lines("nli.jsonl", [dict(zip(("premise", "hypothesis", "votes"), pair, strict=True)) for pair in pairs])


def fill_in_work_lists(folder):
    """Stands for the crowd."""
    for path in folder.glob("*.csv"):
        header, *rows = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
        if header == ["id", "text", "votes_wanted", "votes"] and not any(row[3] for row in rows):
            with path.open("w", newline="") as file:
                filled = ([*row[:3], ";".join(VOTES[row[1]][: int(row[2])])] for row in rows)
                csv.writer(file).writerows([header, *filled])


def commands_of(page):
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        if language == "python":
            yield [sys.executable, "-c", block]
        else:  # installing and testing are the caller's job
            lines = (line.strip() for line in block.splitlines())
            yield from (["sh", "-c", line] for line in lines if line and not line.startswith(("make ", "pip ")))


def run_page(page):
    commands = list(commands_of(page))
    script = "\n".join(command[-1] for command in commands)
    if re.search("(--model|predict) model", script) and "-o model" not in script:
        commands.insert(0, ["sh", "-c", "uneven train votes.csv --method frozen -o model"])
    with tempfile.TemporaryDirectory() as folder:
        write_examples(Path(folder))
        for command in commands:
            print(f"\n{page.name}$ {command[-1]}", flush=True)
            start = time.perf_counter()
            if subprocess.run(command, cwd=folder).returncode:
                sys.exit(f"This example of {page.name} failed.")
            print(f"({time.perf_counter() - start:.0f} s)", flush=True)
            fill_in_work_lists(Path(folder))


if __name__ == "__main__":
    os.environ["PATH"] += f"{os.pathsep}{Path(sys.executable).parent}"
    for page in list(map(Path, sys.argv[1:])) or [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        run_page(page)
