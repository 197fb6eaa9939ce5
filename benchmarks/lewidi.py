"""The Learning With Disagreements sets of 2023 and 2025: the crowd's split, and each annotator's own vote.

    python benchmarks/lewidi.py DATA [NAME...] [--method frozen] [--encoder NAME] [--dev]

CSC and MP come without their training files, so they are trained on dev, and `--dev` holds a quarter of that out.
"""

import argparse
import logging
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import uneven

ABUSIVE = {vote: "abusive" if vote < 0 else "harmless" for vote in range(-3, 2)}


class Set(NamedTuple):
    """`gain` is the share by which effects must lower the votes' log loss, and `distance` the highest soft score."""

    options: dict
    soft_measure: str
    gain: float = 0
    distance: float = np.inf
    encoder: str | None = None


SETS = {
    "MD-Agreement": Set({}, "cross entropy", gain=0.03),
    "ConvAbuse": Set({"text": "user", "rename": ABUSIVE}, "cross entropy", gain=0.09),
    "CSC": Set({"ordinal": True}, "Wasserstein", gain=0.035),
    "MP": Set({}, "Manhattan"),
    "Paraphrase": Set({"ordinal": True, "classes": range(-5, 6)}, "Wasserstein"),
    "VariErrNLI": Set({"task": "tick"}, "Manhattan", distance=0.50, encoder="cross-encoder/nli-deberta-v3-xsmall"),
}


def parts(name, folder, on_dev):
    def read(part):
        people = folder / f"{name}_annotators_meta.json.gz"
        path = folder / f"{name}_{part}.json.gz"
        return uneven.read(path, annotators=people if people.exists() else None, **SETS[name].options)

    if (folder / f"{name}_train.json.gz").exists():
        return read("train"), read("dev" if on_dev else "test")
    if not on_dev:
        return read("dev"), read("test")
    halves = uneven.split(read("dev"), test=0.25)
    return halves.train, halves.test


def soft_score(name, scores):
    if SETS[name].soft_measure == "Manhattan":  # for boxes, LeWiDi takes the mean of their distances
        return 2 * (scores.mean_absolute_error if name == "VariErrNLI" else scores.total_variation)
    return scores.cross_entropy if SETS[name].soft_measure == "cross entropy" else scores.wasserstein


def most_frequent_error(train, test):
    """Each person always gives the answer that they gave most often in training; a newcomer, everybody's."""

    def answers(data):
        rows = data.votes.with_columns(name=data.annotators["name"].gather(data.votes["annotator"]))
        return rows.select("item", "name", answer=pl.col("labels").list.sort().cast(pl.List(pl.String)).list.join(""))

    known, asked = answers(train), answers(test.with_classes(train.classes))
    habitual = known.group_by("name").agg(guess=pl.col("answer").mode().sort().first())
    asked = asked.join(habitual, on="name", how="left").fill_null(known["answer"].mode()[0])
    answer, guess, classes = pl.col("answer"), pl.col("guess"), len(train.classes)
    if train.task == "tick":
        error = pl.mean_horizontal(answer.str.contains(str(at)) != guess.str.contains(str(at)) for at in range(classes))
    else:
        error = (answer.cast(int) - guess.cast(int)).abs() / classes if train.ordinal else answer != guess
    return asked.group_by("item").agg(error=error.mean())["error"].mean()


def meets_targets(name, options):
    train, test = parts(name, options.data / "lewidi", options.dev)
    model = uneven.Classifier(method=options.method, encoder=options.encoder or SETS[name].encoder).fit(train)
    results = uneven.evaluate(model, test).results
    ours, habitual = results["model"], most_frequent_error(train, test)
    gain = 1 - ours.vote_log_loss / ours.cross_entropy
    soft, of_prior = soft_score(name, ours), soft_score(name, results["prior"])
    print(
        f"{name}: {SETS[name].soft_measure} {soft:.3f} (prior {of_prior:.3f}); "
        f"log loss {ours.cross_entropy:.3f} as the crowd, {ours.vote_log_loss:.3f} as each person ({gain:.1%}); "
        f"error per annotator {ours.vote_error:.3f} (most frequent label {habitual:.3f})",
        flush=True,
    )
    return gain >= SETS[name].gain and ours.vote_error < habitual and soft <= SETS[name].distance


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(SETS))
    parser.add_argument("--method", default="frozen")
    parser.add_argument("--encoder")
    parser.add_argument("--dev", action="store_true", help="score on dev items, for making choices")
    options = parser.parse_args()
    logging.getLogger("uneven").setLevel(logging.ERROR)
    met = [meets_targets(name, options) for name in options.names]
    sys.exit(not all(met))
