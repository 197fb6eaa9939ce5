"""What each ingredient of `auto` adds: its scores on dev items with one taken out at a time.

    python benchmarks/ablation.py DATA [NAME...] [--seeds 1]

Ingredients that have no option are taken out by patching the package. Variants that differ only in the head share
one fine-tuned encoder.
"""

import argparse
import copy
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import protocol

import uneven
from uneven.models.transformer import TransformerEncoder
from uneven.training import fitting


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
    "with the prompt at full strength": Variant(patches={"models.heads._PROMPT_SCALE": 1}),
    "with meaningless class names": Variant(
        patches={"models.prompts.words_for": lambda names, _: list("0123456789")[: len(names)]}
    ),
}
SCALE = {
    "auto": Variant(),
    "without ordinal smoothing": Variant(patches={"training.ridge._smooth_patterns": np.eye}),
    "with every item weighing the same": Variant(patches={"training.ridge.USUAL_CONCENTRATION": 0}),
}


def reviews(folder, seed):
    """A small budget, where a run is short."""
    pool, dev, _ = protocol.parts("dynasent", folder)
    return uneven.split(pool, test=0, single=400, multi=200, votes_per_item=5, seed=seed).train, dev


# Each has its items, the options of the classifier, and the variants that apply to it.
CASES = {
    "dynasent": (reviews, {}, HEAD | ENCODER),
    "snli-checkpoint": (
        lambda folder, seed: protocol.budgeted("snli", folder, seed, 0)[:2],
        {"encoder": "cross-encoder/nli-deberta-v3-xsmall"},
        HEAD,
    ),
    "movies-frozen": (
        lambda folder, seed: protocol.budgeted("movies", folder, seed, 0)[:2],
        {"method": "frozen"},
        SCALE,
    ),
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
    arguments = parser.parse_args()
    for name in arguments.names:
        items, options, variants = CASES[name]
        shared = [{} for _ in range(arguments.seeds)]
        for title, variant in variants.items():
            runs = [
                scores(variant, *items(arguments.data, seed), options, seed, {} if title in ENCODER else tuned)
                for seed, tuned in enumerate(shared)
            ]
            print(
                f"{name}, {title}: {np.mean(runs, axis=0).round(4)}, KL by seed {np.round(runs, 4)[:, 1]}", flush=True
            )
