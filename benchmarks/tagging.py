"""The default model for the task `tag` on UFET's whole test set, against its targets.

    python benchmarks/tagging.py DATA [--labels 500] [--labels all] [--seeds 3] [-o DIR]

Each model is scored with two thresholds: one for five labels per item, and one from 300 dev items.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

import uneven
from uneven.scoring.tagging import best_threshold
from uneven.studies.corpora import UFET, UFET_DEV, Corpora
from uneven.studies.runs import Run
from uneven.studies.store import Store
from uneven.training.run import DEFAULT_ENCODER

LEAST_F1 = {"500": {"five per item": 0.40, "dev": 0.43}, "all": {"five per item": 0, "dev": 0.495}}
MOST_SECONDS = 900


def scores(run, store):
    corpora = store.corpora
    if not store.has(run, UFET):
        start = time.perf_counter()
        model = run.model(corpora)
        seconds = time.perf_counter() - start
        for items in (UFET_DEV, UFET):
            store.save(run, items, model.predictions(corpora.test(items)), seconds)
    predictions, seconds = store.load(run, UFET)
    threshold = best_threshold(store.load(run, UFET_DEV)[0], corpora.test(UFET_DEV))
    both = {"five per item": predictions, "dev": predictions.above(threshold)}
    return uneven.evaluate(both, corpora.test(UFET)).results, seconds


def meets_targets(labels, seeds, store):
    sizes = {"single": 100, "multi": 200} if labels == "500" else {}
    run = Run(
        corpus=UFET,
        encoder=DEFAULT_ENCODER,
        method="auto",
        settings=uneven.Settings(labels_per_item=5),
        **sizes,
    )
    results, seconds = zip(*(scores(run.with_seed(seed), store) for seed in range(seeds if sizes else 1)), strict=True)
    met = max(seconds) <= MOST_SECONDS
    for threshold, target in LEAST_F1[labels].items():
        table = np.array(
            [[getattr(each[threshold], name) for name in ("f1", "precision", "recall", "mrr")] for each in results]
        )
        f1, precision, recall, mrr = table.mean(axis=0)
        print(
            f"{labels} labels, threshold {threshold}: F1 {f1:.3f} (target {target}; by seed {table[:, 0].round(3)}), "
            f"P {precision:.3f}, R {recall:.3f}, MRR {mrr:.3f}, trained in at most {max(seconds):.0f} s",
            flush=True,
        )
        met &= f1 >= target
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--labels", action="append", choices=LEAST_F1)
    parser.add_argument("--seeds", type=int, default=3, help="for 500 labels; all labels get one")
    parser.add_argument("-o", "--output", type=Path, default=Path("studies/tagging"), help="keeps finished runs")
    options = parser.parse_args()
    store = Store(options.output, Corpora(options.data))
    sys.exit(not all([meets_targets(labels, options.seeds, store) for labels in options.labels or LEAST_F1]))  # noqa: C419
