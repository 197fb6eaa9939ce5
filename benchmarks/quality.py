"""Scores and times of `uneven train`, against their targets.

    python benchmarks/quality.py DATA [NAME...] [--seeds 3] [--dev] [--train "--method plain"]

`--train` adds options to the command, to compare methods, encoders and ingredients. Make choices with `--dev`.
Each run's model and scores are kept in `-o`, so an interrupted benchmark goes on, and dev and test share a model.
Empty that folder when the code changes.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import page
import protocol
from speed import mark_of_precision

import uneven

ACCURACY_NOISE = 0.02
MOST_GB = 8
UNCACHED = os.environ | {"UNEVEN_CACHE_MB": "0"}
AS_IN_THE_STUDY = "--encoder FacebookAI/roberta-base --frozen-layers 6 --learning-rate 5e-5"
WITHOUT_NLI = "--effort best --encoder FacebookAI/roberta-large"


class Setting(NamedTuple):
    """`target` is the highest JSD, the highest KL and the lowest accuracy."""

    data: str
    single: int = 0
    options: str = ""
    target: tuple[float, float, float] = (np.inf, np.inf, 0)
    seconds: int = 900
    multi: int = 500


SETTINGS = {
    "snli": Setting("snli", 1000, "--encoder FacebookAI/roberta-base", (0.245, 0.280, 0.67)),
    "mnli": Setting("mnli", 1000, "--encoder FacebookAI/roberta-base", (0.240, 0.245, 0.55)),
    "snli-15k": Setting("snli", 10_000, f"{AS_IN_THE_STUDY} --steps 630", seconds=1800),
    "snli-checkpoint": Setting("snli", 0, "--encoder cross-encoder/nli-deberta-v3-xsmall", (0.180, 0.175, 0.77)),
    "mnli-checkpoint": Setting("mnli", 0, "--encoder facebook/bart-large-mnli", (0.170, 0.145, 0.695)),
    "snli-blend": Setting("snli", 0, "--effort best", (0.168, 0.150, 0.80)),
    "mnli-blend": Setting("mnli", 0, "--effort best", (0.162, 0.130, 0.70)),
    "tweets": Setting("tweets", target=(0.172, 0.130, 0.85), seconds=600),
    "tweets-frozen": Setting("tweets", options="--method frozen", seconds=45),
    "alphanli": Setting("alphanli", 1000),
    "dynasent": Setting("dynasent"),
    "movies": Setting("movies", options="--ordinal"),
    "snli-best": Setting("snli", 1000, WITHOUT_NLI, (0.217, 0.227, 0.722)),
    "mnli-best": Setting("mnli", 1000, WITHOUT_NLI, (0.195, 0.180, 0.646)),
    "tweets-best": Setting("tweets", 0, "--effort best", (0.160, 0.138, 0.87)),
    "alphanli-best": Setting("alphanli", 1000, "--effort best", (np.inf, 0.32, 0)),
    "snli-1500-best": Setting("snli", 500, WITHOUT_NLI, multi=100),
    "mnli-1500-best": Setting("mnli", 500, WITHOUT_NLI, multi=100),
}


def with_votes(model, items, seed):
    """JSD of three votes with the model, and of ten raw votes, against the votes that are left."""
    rng, counts = np.random.default_rng(seed), protocol.counts_of(items, items.classes)
    ten = np.array([rng.multivariate_hypergeometric(row, 10) for row in counts])
    three = np.array([rng.multivariate_hypergeometric(row, 3) for row in ten])
    rest = protocol.with_counts(items, counts - ten)
    combined = model.predictions(protocol.with_counts(items, three), with_votes=True)
    return {
        "3 votes and the model": uneven.evaluate(combined, rest).results["model"].jsd,
        "10 votes": protocol.jsd(ten / 10, rest),
    }


def trained(train, arguments, folder):
    """The model, and what the command cost."""
    saved, cost = folder / "model", folder / "cost.json"
    if not cost.exists():
        folder.mkdir(parents=True, exist_ok=True)
        protocol.write(train, folder / "train.jsonl")
        command = [sys.executable, "-m", "uneven", "train", folder / "train.jsonl", "-o", saved, *arguments]
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr, env=UNCACHED).pid, 0)
        if status:
            sys.exit(f"Training failed in {folder}.")
        seconds = {"seconds": time.perf_counter() - start, "CPU seconds": usage.ru_utime + usage.ru_stime}
        cost.write_text(json.dumps(seconds | {"GB": usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)}))
    return uneven.load(saved), json.loads(cost.read_text())


def scores(model, items, seed):
    results = uneven.evaluate(model, items).results
    figures = {name: getattr(results["model"], name) for name in ("jsd", "kl", "accuracy")}
    return figures | {"prior's kl": results["prior"].kl}


def run(name, seed, options, measure):
    setting = SETTINGS[name]
    arguments = ["--seed", str(seed), *shlex.split(f"{setting.options} {options.train}")]
    folder = options.output / f"{name}-{seed}-{hashlib.sha256(repr(arguments).encode()).hexdigest()[:8]}"
    path = folder / f"{'dev' if options.dev else 'test'}-{measure.__name__}.json"
    if not path.exists():
        train, dev, test = protocol.budgeted(setting.data, options.data, seed, setting.single, setting.multi)
        model, cost = trained(train, arguments, folder)
        path.write_text(json.dumps(measure(model, dev if options.dev else test, seed) | cost))
    return json.loads(path.read_text())


def meets_targets(name, options):
    setting, runs = SETTINGS[name], []
    for seed in range(options.seeds):
        runs.append(run(name, seed, options, scores))
        runs[-1] |= run(name, seed, options, with_votes) if options.with_votes else {}
    means, spreads = ({key: how([each[key] for each in runs]) for key in runs[0]} for how in (np.mean, np.ptp))
    print(name, options.train, {key: f"{mean:.4f} (range {spreads[key]:.3f})" for key, mean in means.items()})
    row = {"name": f"`{name}`", "seeds": len(runs), "JSD": means["jsd"], "KL": means["kl"]}
    row |= {"accuracy": means["accuracy"], "prior's KL": means["prior's kl"]}
    row |= {"cost": f"{means['CPU seconds'] / 60:.1f} min, {means['GB']:.1f} GB{mark_of_precision()}"}
    page.publish("quality", [row], only_print=options.dev or bool(options.train))
    jsd, kl, accuracy = setting.target
    is_good = means["jsd"] <= jsd and means["kl"] <= kl and means["accuracy"] >= accuracy - ACCURACY_NOISE
    is_cheap = all(each["seconds"] <= setting.seconds and each["GB"] <= MOST_GB for each in runs)
    return is_good and is_cheap


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(SETTINGS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--dev", action="store_true", help="score on dev items")
    parser.add_argument("--train", default="", help="more options for uneven train")
    parser.add_argument("--with-votes", action="store_true", help="also score the model with items' own votes")
    parser.add_argument("-o", "--output", type=Path, default=Path("studies/quality"))
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    met = [meets_targets(name, options) for name in options.names]
    sys.exit(not all(met))
