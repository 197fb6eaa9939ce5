"""Whether `calibrate --max-error` keeps its promise, and how many items it leaves decided.

    python benchmarks/error_bound.py DATA [tweets] [dynasent] [--model FOLDER]

The items that a model has not seen stand for the population. Each draw takes calibration items from them with
replacement, and a bound fails if the error on all of them above its threshold is higher than promised.
`--model` takes the place of the frozen model, for one set.
"""

import argparse
import logging
import sys
from pathlib import Path

import numpy as np
import protocol

import uneven
from uneven.scoring.error_bound import fit_error_bound  # `calibrate` would encode the items again in every draw

DRAWS, CALIBRATION_ITEMS = 200, 1000
BOUNDS = {"tweets": (0.05, 0.1), "dynasent": (0.1, 0.2)}


def keeps_its_promise(name, options):
    train, dev, test = protocol.budgeted(name, options.data, seed=0)
    model = uneven.load(options.model) if options.model else uneven.Classifier(method="frozen").fit(train)
    population = protocol.joined(test, dev).with_classes(model.classes_)
    shares, human = model.predict_proba(population), population.distributions()
    is_wrong = human[np.arange(len(human)), shares.argmax(axis=1)] < human.max(axis=1)
    rng, met = np.random.default_rng(0), True
    for max_error in BOUNDS[name]:
        decided, failures = [], 0
        for _ in range(DRAWS):
            drawn = rng.integers(len(population), size=CALIBRATION_ITEMS)
            try:
                is_decided = fit_error_bound(shares[drawn], population[drawn], max_error).decides(shares)
            except uneven.UnevenError:
                decided.append(0)
                continue
            decided.append(is_decided.mean())
            failures += is_wrong[is_decided].mean() > max_error
        print(
            f"{name}, at most {max_error:.0%} wrong: fails in {failures / DRAWS:.1%} of {DRAWS} draws, decides "
            f"{np.mean(decided):.1%} on average, promises nothing in {np.mean(np.equal(decided, 0)):.1%}",
            flush=True,
        )
        met &= failures <= 0.1 * DRAWS
        if (name, max_error) == ("tweets", 0.05):
            met &= np.mean(decided) >= (0.55 if options.model else 0.3)
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(BOUNDS))
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    logging.getLogger("uneven").setLevel(logging.ERROR)
    met = [keeps_its_promise(name, options) for name in options.names]
    sys.exit(not all(met))
