"""Scores and times of `uneven train` with its default method, against their targets.

    python benchmarks/quality.py DATA [tweets] [snli] [mnli]

tweets uses no options at all. snli and mnli fine-tune an NLI checkpoint on 500 ChaosNLI items with ten votes.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import uneven
from uneven.io.tools import split_files
from uneven.studies.catalogue import CHECKPOINTS
from uneven.studies.corpora import Corpora
from uneven.studies.runs import Run

# The highest KL, the lowest accuracy and the most seconds
TARGETS = {"tweets": (0.18, 0.83, 600), "snli": (0.20, 0, 600), "mnli": (0.20, 0, 600)}


def task(name, data, scratch):
    """The arguments for `uneven train`, and the test items."""
    if name == "tweets":
        return [data / "vader/tweets-3class-train.csv"], uneven.read(data / "vader/tweets-3class-test.csv")
    corpora, file = Corpora(data), scratch / "train.jsonl"
    split_files.write(Run(corpus=name, encoder=CHECKPOINTS[0], multi=500).multi_items(corpora), file)
    return [file, "--encoder", CHECKPOINTS[0]], corpora.test(name)


def meets_targets(name, data, scratch):
    arguments, test = task(name, data, scratch)
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "uneven", "train", *arguments, "-o", scratch / "model"], check=True)
    seconds = time.perf_counter() - start
    results = uneven.evaluate({"model": scratch / "model"}, test).results
    scores, (kl, accuracy, limit) = results["model"], TARGETS[name]
    print(
        f"{name}: JSD {scores.jsd:.3f}, KL {scores.kl:.3f} (target {kl}, prior {results['prior'].kl:.3f}), "
        f"accuracy {scores.accuracy:.3f}, trained in {seconds:.0f} s",
        flush=True,
    )
    return scores.kl <= kl and scores.accuracy >= accuracy and seconds <= limit


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(TARGETS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = [meets_targets(name, options.data, Path(folder)) for name in options.names]
    sys.exit(not all(met))
