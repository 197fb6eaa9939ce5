"""How many items an English model with an error bound calls unfamiliar: ordinary ones, and LeWiDi's MP by language.

    python benchmarks/unfamiliar.py DATA [--calibration-items N]

MP's test items are tried as the reply alone, which is often a few words, and as the post with its reply.
"""

import argparse
import gzip
import json
import logging
import sys
import unicodedata
from pathlib import Path

import numpy as np
import page
import protocol

import uneven

TRAINING_ITEMS, FOREIGN_ITEMS = 150, 300
LEAST = {"other script": 0.99, "Latin script": 0.75}
MOST_ORDINARY = 0.03


def english_sets(folder):
    """Each set's name, its items to train and calibrate on, and its test items."""
    for name in ("tweets", "dynasent"):
        pool, _, test = protocol.parts(name, folder)
        yield name, pool, test
    train, test = (uneven.read(folder / f"lewidi/MD-Agreement_{part}.json.gz") for part in ("train", "test"))
    rng = np.random.default_rng(0)
    yield "MD-Agreement", train[rng.permutation(len(train))], test[rng.permutation(len(test))[:1000]]


def foreign_texts(folder):
    with gzip.open(folder / "lewidi/MP_test.json.gz") as file:
        records = list(json.load(file).values())
    np.random.default_rng(0).shuffle(records)
    items = [record["text"] for record in records if record["lang"] != "en"]
    parts = {"reply": [item["reply"] for item in items], "both": [f"{item['post']} {item['reply']}" for item in items]}
    for kind in LEAST:
        for part, texts in parts.items():
            yield kind, part, [text for text in texts if script_of(text) == kind][:FOREIGN_ITEMS]


def script_of(text):
    """By most of its letters, since some of MP's Arabic and Hindi is written in Latin ones."""
    are_latin = [unicodedata.name(each, "").startswith("LATIN") for each in text if each.isalpha()]
    return "Latin script" if 2 * sum(are_latin) >= len(are_latin) else "other script"


def unfamiliar_share(model, items):
    """Among those that are read whole."""
    reasons = model.predictions(items).reason
    return np.mean(reasons[reasons != "cut"] == "unfamiliar")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--calibration-items", type=int, default=500)
    options = parser.parse_args()
    logging.getLogger("uneven").setLevel(logging.ERROR)
    met = True
    for name, pool, test in english_sets(options.data):
        model = uneven.Classifier(method="frozen").fit(pool[:TRAINING_ITEMS])
        model = uneven.calibrate(model, pool[TRAINING_ITEMS:][: options.calibration_items], max_error=0.45)
        ordinary = unfamiliar_share(model, test)
        row, met = {"calibrated on": name, "ordinary": f"{ordinary:.1%}"}, met and ordinary <= MOST_ORDINARY
        for kind, part, texts in foreign_texts(options.data):
            share = unfamiliar_share(model, texts)
            row[f"{kind}, {part}"] = f"{share:.1%}"
            met &= share >= LEAST[kind]
        page.publish("unfamiliar", [row])
    sys.exit(not met)
