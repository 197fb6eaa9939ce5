"""The default model for the task `tag` on UFET's whole test set, against its targets.

python benchmarks/tagging.py DATA [--labels 500] [--labels all] [--seeds 3] [--effort best] [--threshold five]

The threshold comes from 300 dev items, or is the one that gives five labels per item.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import page

import uneven

DEV_ITEMS = 300
MOST_SECONDS = 900
# By effort, threshold and training labels.
LEAST_F1 = {
    ("normal", "dev", "500"): 0.43,
    ("normal", "five", "500"): 0.40,
    ("normal", "dev", "all"): 0.495,
    ("best", "dev", "500"): 0.475,
    ("best", "dev", "all"): 0.52,
}


def run(labels, seed, options):
    """F1, precision, recall, MRR and the seconds of training."""
    folder = options.data / "ufet"
    train, dev, test = (
        uneven.read(folder / f"{part}.json", classes_file=folder / "types.txt") for part in ("train", "dev", "test")
    )
    if labels == "500":
        train = uneven.split(train, test=0, single=100, multi=200, seed=seed).train
    from_dev = options.threshold == "dev"
    settings = uneven.Settings(labels_per_item=None if from_dev else 5)
    model = uneven.Classifier(effort=options.effort, seed=seed, settings=settings)
    start = time.perf_counter()
    model.fit(train, dev=dev[:DEV_ITEMS] if from_dev else None)
    seconds = time.perf_counter() - start
    found = uneven.evaluate(model, test).results["model"]
    return found.f1, found.precision, found.recall, found.mrr, seconds


def meets_targets(labels, options):
    runs = np.array([run(labels, seed, options) for seed in range(options.seeds if labels == "500" else 1)])
    f1, precision, recall, mrr, _ = runs.mean(axis=0)
    target, seconds = LEAST_F1.get((options.effort, options.threshold, labels), 0), runs[:, -1].max()
    row = {"labels": labels, "effort": options.effort, "threshold": options.threshold, "seeds": len(runs)}
    page.publish("tags", [row | {"F1": f1, "precision": precision, "recall": recall, "MRR": mrr}], keys=3)
    return f1 >= target and seconds <= MOST_SECONDS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--labels", action="append", choices=("500", "all"))
    parser.add_argument("--seeds", type=int, default=3, help="for 500 labels; all labels get one")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--threshold", choices=("dev", "five"), default="dev")
    options = parser.parse_args()
    met = [meets_targets(labels, options) for labels in options.labels or ("500", "all")]
    sys.exit(not all(met))
