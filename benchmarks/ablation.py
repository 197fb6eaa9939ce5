"""What each ingredient of `auto` adds: its scores on dev items with one taken out at a time.

python benchmarks/ablation.py DATA [NAME...] [--seeds 1] [--variant TITLE]
"""

import argparse
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import protocol

import uneven

BASE_ENCODER = "FacebookAI/roberta-base"
NLI_CHECKPOINT = "cross-encoder/nli-deberta-v3-xsmall"
POLES = ("negative", "positive")
POLAR_CHECKPOINT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def auto(train, encoder, seed, **settings):
    return uneven.Classifier(encoder=encoder, seed=seed, settings=uneven.Settings(**settings)).fit(train)


def frozen(train, encoder, seed):
    return uneven.Classifier(encoder=encoder, method="frozen", seed=seed).fit(train)


def only_calibrated(train, encoder, seed):
    """The single items train the encoder, as in `auto`, but the multi items only calibrate it."""
    model = auto(train[train.single], encoder, seed, holdout=0) if train.single.any() else encoder
    return uneven.calibrate(model, train[train.multi])


def with_meaningless_names(train, encoder, seed):
    words = ",".join(f"{name}={number}" for number, name in enumerate(train.classes))
    return auto(train, encoder, seed, class_words=words)


def without_scale(train, encoder, seed):
    unordered = uneven.Annotations.from_counts(train.texts, train.counts.toarray(), classes=train.classes)
    return frozen(unordered, encoder, seed)


HEAD = {"auto": auto, "a temperature and bias in place of the head": only_calibrated}
ENCODER = {
    "nothing held out": partial(auto, holdout=0),
    "without the prompt": partial(auto, prompt="none"),
    "with meaningless class names": with_meaningless_names,
}
SCALE = {"as it is": frozen, "without ordinal smoothing": without_scale}
FREEZING = {"frozen": frozen, "fine-tuned": partial(auto, frozen_layers=0)}  # any such setting rules freezing out


def budgeted(name, folder, seed, single=0):
    return protocol.budgeted(name, folder, seed, single)[:2]


def small(name, folder, seed, single, multi=0):
    pool, dev, _ = protocol.parts(name, folder)
    return uneven.split(pool, test=0, single=single, multi=multi, votes_per_item=5, seed=seed).train, dev


def polar_tweets(folder, seed, single):
    """Without the neutral votes, so that a checkpoint trained on film reviews has just these classes."""

    def polar(data):
        counts = protocol.counts_of(data, POLES)
        data = uneven.Annotations.from_counts(data.texts, counts, classes=POLES)
        return data[data.votes_per_item >= 10]

    pool, dev, _ = protocol.parts("tweets", folder)
    return uneven.split(polar(pool), test=0, single=single, seed=seed).train, polar(dev)


# Each has its items, its encoder, and the variants that apply to it.
CASES = {
    "dynasent": (partial(small, "dynasent", single=400, multi=200), BASE_ENCODER, HEAD | ENCODER),
    "snli": (partial(budgeted, "snli", single=1000), BASE_ENCODER, HEAD | ENCODER),
    "snli-checkpoint": (partial(budgeted, "snli"), NLI_CHECKPOINT, HEAD),
    "movies-frozen": (partial(budgeted, "movies"), None, SCALE),
    **{
        f"{name}-{items}": (partial(small, name, single=items), BASE_ENCODER, FREEZING)
        for name, items in product(("dynasent", "tweets"), (40, 150, 400))
    },
    **{
        f"tweets-checkpoint-{items}": (partial(polar_tweets, single=items), POLAR_CHECKPOINT, FREEZING)
        for items in (500, 2000)
    },
}


def scores(name, title, folder, seed):
    items, encoder, variants = CASES[name]
    train, dev = items(folder, seed)
    found = uneven.evaluate(variants[title](train, encoder, seed), dev).results["model"]
    return found.jsd, found.kl, found.accuracy


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--variant", action="append", help="only these")
    arguments = parser.parse_args()
    for name in arguments.names:
        for title in arguments.variant or CASES[name][2]:
            runs = np.array([scores(name, title, arguments.data, seed) for seed in range(arguments.seeds)])
            print(f"{name}, {title}: {runs.mean(axis=0).round(4)}, KL by seed {runs[:, 1].round(4)}", flush=True)
