"""The benchmarks' data sets, each cut into items to train on, to make choices on, and to test on."""

from typing import NamedTuple

import numpy as np

import uneven
from uneven.studies.corpora import DEV_ITEMS, Corpora

SIGNS = {rating: ("negative", "neutral", "positive")[np.sign(rating) + 1] for rating in range(-4, 5)}


class Parts(NamedTuple):
    pool: uneven.Annotations
    dev: uneven.Annotations
    test: uneven.Annotations


def parts(name, folder):
    """With all their votes."""
    if name == "tweets":
        everything = uneven.read(folder / "vader/tweets.csv", rename=SIGNS)
        test = uneven.read(folder / "vader/tweets-3class-test.csv")
        rest = _shuffled(everything[~np.isin(everything.ids, test.ids)])
        return Parts(rest[500:], rest[:500], test.with_classes(rest.classes))
    if name in ("movies", "dynasent"):
        path = folder / ("vader/movies.csv" if name == "movies" else "dynasent/round01-yelp-dev.jsonl")
        data = _shuffled(uneven.read(path, ordinal=name == "movies"))
        return Parts(data[1500:], data[1000:1500], data[:1000])
    corpora = Corpora(folder)
    return Parts(corpora.pool(name), corpora.pool(name, with_dev=True)[:DEV_ITEMS], corpora.test(name))


def _shuffled(data):
    return data[np.random.default_rng(0).permutation(len(data))]
