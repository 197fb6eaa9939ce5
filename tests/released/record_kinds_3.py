"""Writes `new-kinds-3.tar.xz`: blends, embeddings, several questions, bounds that can be monitored, and sheets.

It is run once, with the release that added those. The encoder is random, and the votes are made up.
"""

import json
import os
import runpy
import tarfile
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import uneven
from uneven.cli import app

HERE = Path(__file__).parent.resolve()
GUIDELINE = """[questions.tone]
wording = "Is it kind?"
classes = { neg = "It is not.", pos = "It is." }

[questions.topic]
classes = ["film", "other"]
"""
TEXTS = [" ".join(words) for words in product(("the film", "day", "city"), ("was good", "fine", "was bad", "poor"))]


def votes(numbers):
    return pl.DataFrame(
        {"text": f"{text} {number}", "annotator": person}
        | {"tone": "pos" if "good" in text or "fine" in text else "neg", "topic": "film" if "film" in text else "other"}
        for number, text, person in product(numbers, TEXTS, "AB")
    )


def run(command):
    app(command.split(), standalone_mode=False)


def record():
    encoder = runpy.run_path(str(HERE / "record.py"))["checkpoint"]("bert", "")
    Path("guideline.toml").write_text(GUIDELINE)
    votes(range(5)).write_csv("votes.csv")
    votes(range(5, 12)).write_csv("more.csv")
    Path("new.txt").write_text("".join(f"{text} anew\n" for text in TEXTS))
    run("split votes.csv --guideline guideline.toml --test 10 -o split")
    run("inspect votes.csv --question tone --save-reading reading.json")
    run("plan new.txt --guideline guideline.toml --people A,B --budget 20 -o sheets")
    run(f"train votes.csv --guideline guideline.toml --encoder {encoder} --encoder characters -o unbounded")
    run("calibrate unbounded more.csv --guideline guideline.toml --max-error 0.2 -o models/rubric")
    run("export models/rubric -o models/exported-rubric")

    rng = np.random.default_rng(0)
    items = [{"text": f"{text} {at}", "embedding": [rng.normal()]} for at in range(20) for text in TEXTS]
    labels = [("film" in item["text"]) + 0.5 * item["embedding"][0] > 0.5 for item in items]
    uneven.Classifier(encoder="characters").fit(items, labels).save("models/blend")

    asked = {"rubric": [*TEXTS[:3], "день"], "exported-rubric": [*TEXTS[:3], "день"], "blend": items[:3]}
    expected = {
        name: {"items": own, "records": list(uneven.load(f"models/{name}").predictions(own).records())}
        for name, own in asked.items()
    }
    Path("expected.json").write_text(json.dumps(expected, indent=1))
    with tarfile.open(HERE / "new-kinds-3.tar.xz", "w:xz") as archive:
        for name in ("models", "split", "sheets", "reading.json", "votes.csv", "more.csv", "expected.json"):
            archive.add(name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        record()
