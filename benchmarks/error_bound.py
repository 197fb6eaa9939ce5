"""Whether `calibrate --max-error` keeps its promise, and how many items it leaves decided.

    python benchmarks/error_bound.py DATA [tweets] [dynasent] [--model FOLDER]

The items that a model has not seen stand for the population. Each draw takes calibration items from them with
replacement, and five of each one's votes. A bound fails if the error on the whole population above its threshold,
against the majority of all the votes, is higher than promised.
`--model` takes the place of the frozen model, for one set.
"""

import argparse
import logging
import sys
from pathlib import Path

import numpy as np
import page
import protocol

import uneven
from uneven.scoring.error_bound import fit_error_bound  # `calibrate` would encode the items again in every draw

DRAWS, CALIBRATION_ITEMS, VOTES = 200, 1000, 5
BOUNDS = {"tweets": (0.05, 0.1), "dynasent": (0.1, 0.2)}


def keeps_its_promise(name, options):
    train, dev, test = protocol.budgeted(name, options.data, seed=0)
    model = uneven.load(options.model) if options.model else uneven.Classifier(method="frozen").fit(train)
    population = protocol.joined(test, dev).with_classes(model.classes_)
    shares, counts = model.predict_proba(population), protocol.counts_of(population, population.classes)
    is_top = counts == counts.max(axis=1, keepdims=True)
    is_wrong = 1 - is_top[np.arange(len(counts)), shares.argmax(axis=1)] / is_top.sum(axis=1)
    rng, met = np.random.default_rng(0), True
    for max_error in BOUNDS[name]:
        decided, failures = [], 0
        for _ in range(DRAWS):
            drawn = rng.integers(len(population), size=CALIBRATION_ITEMS)
            votes = [rng.multivariate_hypergeometric(row, min(VOTES, row.sum())) for row in counts[drawn]]
            # Each draw stands for another item, so that two of one text do not count as duplicates.
            sample = uneven.Annotations.from_counts(map(str, range(len(drawn))), votes, classes=population.classes)
            try:
                is_decided = fit_error_bound(shares[drawn], sample, max_error).decides(shares)
            except uneven.UnevenError:
                decided.append(0)
                continue
            decided.append(is_decided.mean())
            failures += is_wrong[is_decided].mean() > max_error
        row = {"model": f"{name}, `{'auto' if options.model else 'frozen'}`", "bound": f"{max_error:.0%}"}
        row |= {"fails": f"{failures / DRAWS:.1%}", "withheld": f"{np.mean(np.equal(decided, 0)):.0%}"}
        page.publish("error bound", [row | {"decided, on average": f"{np.mean(decided):.0%}"}], keys=2)
        met &= failures <= 0.1 * DRAWS
        if (name, max_error) == ("tweets", 0.05):
            met &= np.mean(decided) >= (0.6 if options.model else 0.3)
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
