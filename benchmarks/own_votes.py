"""How well `predict --with-votes` estimates the very items that the model was trained on.

    python benchmarks/own_votes.py DATA [--method NAME] [--items N]

Each tweet gives three votes, to training and to the estimate. KL and the 90% intervals are judged by all its others.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import protocol

import uneven

VOTES = 3

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--method", default="frozen")
    parser.add_argument("--items", type=int, default=600)
    options = parser.parse_args()
    logging.getLogger("uneven").setLevel(logging.ERROR)
    pool, rng = protocol.parts("tweets", options.data).pool[: 2 * options.items], np.random.default_rng(0)
    counts = protocol.counts_of(pool, pool.classes)
    given = np.array([rng.multivariate_hypergeometric(row, VOTES) for row in counts])
    voted, others = protocol.with_counts(pool, given), protocol.with_counts(pool, counts - given)
    model = uneven.Classifier(method=options.method).fit(voted[: options.items])
    for name, part in {"training items": slice(options.items), "new items": slice(options.items, None)}.items():
        estimates, truth = model.predictions(voted[part], with_votes=True), others[part].distributions()
        kl = (truth * np.log(np.maximum(truth, 1e-12) / estimates.probabilities)).sum(axis=1).mean()
        low, high = np.moveaxis(estimates.intervals, -1, 0)
        # No interval reaches 0 or 1, so a share counts as covered within half a vote.
        slack = 0.5 / others[part].votes_per_item[:, None]
        print(f"{name}: KL {kl:.4f}, coverage {np.mean((low - slack <= truth) & (truth <= high + slack)):.1%}")
