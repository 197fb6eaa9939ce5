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


def budgeted(name, folder, seed, single):
    """With the pool cut down to a budget of votes. On ChaosNLI that has `single` items of the original corpus."""
    pool, dev, test = parts(name, folder)
    if name == "tweets":  # the training file is given, so dev is its unlabelled items, with their votes
        train = uneven.read(folder / "vader/tweets-3class-train.csv")
        everything = pool.followed_by(dev)
        return Parts(train, everything[np.isin(everything.ids, train[~train.labelled].ids)], test)
    if name in ("movies", "dynasent"):
        return Parts(uneven.split(pool, test=0, single=1500, multi=300, votes_per_item=5, seed=seed).train, dev, test)
    train = uneven.split(pool, test=0, multi=500, seed=seed).train
    dev, train = dev.followed_by(pool[~train.labelled]), train[train.labelled]
    if single:
        train = uneven.split(Corpora(folder).original(name), test=0, single=single, seed=seed).train.followed_by(train)
    return Parts(train, dev, test)


def _shuffled(data):
    return data[np.random.default_rng(0).permutation(len(data))]
