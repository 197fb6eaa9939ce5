"""Runs the examples of the README and the docs, as a new user would, with the installed `uneven`.

    python .ci/manual.py [--update] [PAGE...]

Each page gets a fresh folder with the files of `examples/make_files.py`. Blocks marked `sh`, `console` or `python` are
run, and `--update` puts the real output into the `console` ones. Commands run in this process, to load torch only once.
"""

import contextlib
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import polars as pl

from uneven.cli import main

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"```(sh|console|python)\n(.*?)```", re.DOTALL)
DRIFT = 3  # the exit status of `monitor`


def write_examples(folder):
    """Beside the how-tos' files, a few made-up ones for the other pages."""
    subprocess.run([sys.executable, ROOT / "examples/make_files.py"], cwd=folder, check=True)

    def lines(name, rows):
        (folder / name).write_text("".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows))

    pl.read_csv(folder / "texts.csv").head(100).write_parquet(folder / "texts.parquet")
    types = {"singer": "person", "judge": "person", "city": "place", "beach": "place"}
    lines("types.txt", [*types, "person", "place"])
    sentences = list(product(types, ("We saw the {}.", "Nobody liked the {}.", "The {} was famous.")))
    lines("tags.jsonl", [{"text": s.format(word), "mention": word, "labels": [types[word]]} for word, s in sentences])
    relations = {"It is a {}.": "entailment", "It is a big {}.": "neutral", "It is no {}.": "contradiction"}
    pairs = [(f"It is the {word}.", s.format(word), [relations[s], "neutral"]) for word, s in product(types, relations)]
    lines("nli.jsonl", [dict(zip(("premise", "hypothesis", "votes"), pair, strict=True)) for pair in pairs])


def output_of(command, servers):
    if command.endswith(" &"):
        servers.append(subprocess.Popen(shlex.split(command)[:-1]))
        return ""
    if not command.startswith("uneven "):
        return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, encoding="utf-8-sig").stdout
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            main(shlex.split(command, comments=True)[1:])
        except SystemExit as stop:
            if stop.code not in (None, 0, DRIFT):
                sys.exit(f"This example failed: {command}")
    return printed.getvalue()


def run_block(language, code, servers):
    """Returns the block as it should stand in the page."""
    if language == "python":
        exec(code, {})
        return code
    lines = [line.strip() for line in code.splitlines()]
    commands = [line[2:] for line in lines if line.startswith("$ ")] if language == "console" else filter(None, lines)
    transcript = []
    for command in commands:
        if not command.startswith(("make ", "pip ", "mkdir ", "python ../examples/")):  # installing is the caller's job
            print(f"\n$ {command}", flush=True)
            start, output = time.perf_counter(), output_of(command, servers)
            print(f"{output}({time.perf_counter() - start:.0f} s)", flush=True)
            transcript += [f"$ {command}", *(line.rstrip() for line in output.strip("\n").splitlines())]
    return "\n".join(transcript) + "\n" if language == "console" else code


def run_page(page, examples, update):
    text, servers = page.read_text(encoding="utf-8"), []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(shutil.copytree(examples, Path(folder, "page"))):
        script = "".join(code for _, code in BLOCK.findall(text))
        if re.search("(--model|predict) model", script) and "-o model" not in script:
            output_of("uneven train votes.csv --method frozen -o model", servers)
        try:
            text = BLOCK.sub(lambda block: f"```{block[1]}\n{run_block(block[1], block[2], servers)}```", text)
        finally:
            for server in servers:
                server.terminate()
                server.wait()
    if update:
        page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    os.environ["PATH"] += f"{os.pathsep}{Path(sys.executable).parent}"
    named = [Path(word).resolve() for word in sys.argv[1:] if word != "--update"]
    with tempfile.TemporaryDirectory() as examples:
        write_examples(Path(examples))
        for page in named or [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
            print(f"\n== {page.name}", flush=True)
            run_page(page, examples, "--update" in sys.argv)
