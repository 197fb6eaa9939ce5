"""The benchmarks' data sets, each cut into items to train on, to make choices on, and to test on."""

import json
from typing import NamedTuple

import numpy as np

import uneven

SIGNS = {rating: ("negative", "neutral", "positive")[np.sign(rating) + 1] for rating in range(-4, 5)}
# Each corpus's file in ChaosNLI, and its own training items.
CHAOSNLI = {
    "snli": ("chaosNLI_snli.jsonl", "snli/train_sample.jsonl.gz"),
    "mnli": ("chaosNLI_mnli_m.jsonl", "mnli/train_sample.jsonl.gz"),
    "alphanli": ("chaosNLI_alphanli.jsonl", "alphanli/train.jsonl"),
}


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
    data = uneven.read(folder / "chaosnli" / CHAOSNLI[name][0])
    return Parts(data[100:-500], data[:100], data[-500:])


def budgeted(name, folder, seed, single=0, multi=500):
    """With the pool cut down to a budget of votes. On ChaosNLI, the `single` items come from the original corpus."""
    pool, dev, test = parts(name, folder)
    if name == "tweets":  # the training file is given, so dev is its unlabelled items, with their votes
        train = uneven.read(folder / "vader/tweets-3class-train.csv")
        everything = uneven.read(folder / "vader/tweets.csv", rename=SIGNS)
        return Parts(train, everything[np.isin(everything.ids, train[~train.labelled].ids)], test)
    if name in ("movies", "dynasent"):
        return Parts(uneven.split(pool, test=0, single=1500, multi=300, votes_per_item=5, seed=seed).train, dev, test)
    train = uneven.split(pool, test=0, multi=multi, seed=seed).train
    dev, train = joined(dev, pool[~train.labelled]), train[train.labelled]
    if single:
        original = uneven.read(folder / CHAOSNLI[name][1])
        train = joined(uneven.split(original, test=0, single=single, seed=seed).train, train)
    return Parts(train, dev, test)


def counts_of(data, classes):
    """A row per item, with the columns in the order of `classes`."""
    return data.counts.toarray()[:, [data.classes.index(name) for name in classes]].astype(int)


def with_counts(data, counts):
    """The same items with other votes."""
    return uneven.Annotations.from_counts(data.texts, counts, classes=data.classes, ordinal=data.ordinal)


def joined(first, second):
    counts = np.vstack([counts_of(first, first.classes), counts_of(second, first.classes)])
    return uneven.Annotations.from_counts(first.texts + second.texts, counts, classes=first.classes)


def write(data, path):
    """As JSON Lines, for the command line."""
    with path.open("w") as file:
        for item, counts in zip(data.texts, counts_of(data, data.classes), strict=True):
            votes = np.repeat(data.classes, counts).tolist()
            file.write(json.dumps(_fields(item) | {"votes": votes}) + "\n")


def jsd(probabilities, data):
    predictions = uneven.Predictions(data.ids, data.classes, probabilities)
    return uneven.evaluate(predictions, data).results["model"].jsd


def _fields(item):
    if isinstance(item, str):
        return {"text": item}
    return item if isinstance(item, dict) else {"text": item[0], "text_pair": item[1]}


def _shuffled(data):
    return data[np.random.default_rng(0).permutation(len(data))]
