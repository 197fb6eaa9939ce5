"""What each ingredient of `auto` adds: its scores on dev items with one taken out at a time.

    python benchmarks/ablation.py DATA [NAME...] [--seeds 1] [--variant TITLE]

Ingredients that have no option are taken out by patching the package. Variants that differ only in the head share
one fine-tuned encoder.
"""

import argparse
import copy
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import protocol

import uneven
from uneven.networks.transformer import TransformerEncoder
from uneven.training import fitting

POLES = ("negative", "positive")
POLAR_CHECKPOINT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


class Variant(NamedTuple):
    settings: dict = {}  # noqa: RUF012
    patches: dict = {}  # noqa: RUF012


def only_calibrated(model, data, seen, seed):
    return model.logits(data), data


HEAD = {
    "auto": Variant(),
    "a temperature and bias in place of the head": Variant(patches={"training.frozen.fit_head": only_calibrated}),
    "without the last layers": Variant(patches={"training.frozen.read_last_layers": lambda model: None}),
}
ENCODER = {
    "15% held out, for a temperature and bias": Variant(
        {"holdout": 0.15}, {"training.frozen.fit_head": only_calibrated}
    ),
    "nothing held out": Variant({"holdout": 0}),
    "without the prompt": Variant({"prompt": "none"}),
    "with meaningless class names": Variant(
        patches={"models.prompts.words_for": lambda names, _: list("0123456789")[: len(names)]}
    ),
}
WEIGHTS = {
    "auto": Variant(),
    "with every item weighing the same": Variant(patches={"training.ridge.USUAL_CONCENTRATION": 0}),
}
SCALE = {"without ordinal smoothing": Variant(patches={"training.ridge._smooth_patterns": np.eye})}
FREEZING = {
    "frozen": Variant(patches={"training.run._should_freeze": lambda *_: True}),
    "fine-tuned": Variant(patches={"training.run._should_freeze": lambda *_: False}),
}


def budgeted(name, folder, seed, single=0):
    return protocol.budgeted(name, folder, seed, single)[:2]


def small(name, folder, seed, single, multi=0):
    pool, dev, _ = protocol.parts(name, folder)
    return uneven.split(pool, test=0, single=single, multi=multi, votes_per_item=5, seed=seed).train, dev


def polar_tweets(folder, seed, single):
    """Without the neutral votes, so that a checkpoint trained on film reviews has just these classes."""

    def polar(data):
        counts = data.counts.toarray()[:, [data.classes.index(name) for name in POLES]]
        data = uneven.Annotations.from_counts(data.texts, counts, classes=POLES)
        return data[data.votes_per_item >= 10]

    pool, dev, _ = protocol.parts("tweets", folder)
    return uneven.split(polar(pool), test=0, single=single, seed=seed).train, polar(dev)


# Each has its items, the options of the classifier, and the variants that apply to it.
CASES = {
    "dynasent": (partial(small, "dynasent", single=400, multi=200), {}, HEAD | ENCODER),
    "snli": (partial(budgeted, "snli", single=1000), {}, HEAD | ENCODER),
    "snli-checkpoint": (partial(budgeted, "snli"), {"encoder": "cross-encoder/nli-deberta-v3-xsmall"}, HEAD),
    "tweets-frozen": (partial(budgeted, "tweets"), {"method": "frozen"}, WEIGHTS),
    "dynasent-frozen": (partial(budgeted, "dynasent"), {"method": "frozen"}, WEIGHTS),
    "movies-frozen": (partial(budgeted, "movies"), {"method": "frozen"}, WEIGHTS | SCALE),
    **{
        f"{name}-{items}": (partial(small, name, single=items), {}, FREEZING)
        for name, items in product(("dynasent", "tweets"), (40, 150, 400))
    },
    **{
        f"tweets-checkpoint-{items}": (partial(polar_tweets, single=items), {"encoder": POLAR_CHECKPOINT}, FREEZING)
        for items in (500, 2000)
    },
}


def scores(variant, train, dev, options, seed, tuned):
    """`tuned` keeps the fine-tuned weights, and the vectors that they gave."""
    fine_tune, encode = fitting.train, TransformerEncoder.forward

    def train_once(model, *others):
        if "weights" not in tuned:
            fine_tune(model, *others)
            tuned["weights"] = copy.deepcopy(model.network.state_dict())
        model.network.load_state_dict(tuned["weights"])

    def encode_once(encoder, items):
        key = (tuple(encoder.reading.layers), *items)
        if len(items) <= 32:  # a training batch, or the sample for a new head's bias
            return encode(encoder, items)
        return tuned[key] if key in tuned else tuned.setdefault(key, encode(encoder, items))

    with ExitStack() as stack:
        stack.enter_context(patch.object(fitting, "train", train_once))
        stack.enter_context(patch.object(TransformerEncoder, "forward", encode_once))
        for target, value in variant.patches.items():
            stack.enter_context(patch(f"uneven.{target}", value))
        model = uneven.Classifier(seed=seed, settings=uneven.Settings(**variant.settings), **options).fit(train)
        found = uneven.evaluate(model, dev).results["model"]
    return found.jsd, found.kl, found.accuracy


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--variant", action="append", help="only these")
    arguments = parser.parse_args()
    for name in arguments.names:
        items, options, variants = CASES[name]
        shared = [{} for _ in range(arguments.seeds)]
        for title in arguments.variant or variants:
            is_apart = title in ENCODER | FREEZING
            runs = [
                scores(variants[title], *items(arguments.data, seed), options, seed, {} if is_apart else tuned)
                for seed, tuned in enumerate(shared)
            ]
            print(
                f"{name}, {title}: {np.mean(runs, axis=0).round(4)}, KL by seed {np.round(runs, 4)[:, 1]}", flush=True
            )
