"""KL from a few hundred items with three votes each, on 400 other items with all their votes.

    python benchmarks/small_sets.py DATA [NAME...] [--items 150 600] [--seeds 0 1 2] [--ways default frozen]

Choose designs on seeds 10 and up, and report seeds 0 to 2. Each result is added to `-o` as it comes, and a run that
is there already is not repeated. Only the public API is used, so that an earlier release can run on the same draws.
"""

import argparse
import gzip
import itertools
import json
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import page
import polars as pl
import protocol
from scipy.special import softmax
from speed import mark_of_precision

import uneven

SETS = ("tweets", "dynasent", "politeness", "MD-Agreement", "MP-Arabic", "MP")
WAYS = {"default": {}, "frozen": {"method": "frozen"}, "quick": {"effort": "quick"}, "best": {"effort": "best"}}
SCORED_ITEMS, VOTES_PER_ITEM = 400, 3
REPORTED_SEEDS = (0, 1, 2)


def pool(name, folder):
    """The items to draw from, with all their votes."""
    if name in ("tweets", "dynasent"):
        return protocol.parts(name, folder).pool
    if name == "politeness":
        votes = pl.read_csv(folder / "politeness/votes.csv.gz").group_by("id").agg("label")
        items = pl.read_csv(folder / "politeness/items.csv.gz")[500:-1000].join(votes, on="id", maintain_order="left")
        return uneven.Annotations.from_votes(items["text"].to_list(), items["label"].to_list())
    if name == "MD-Agreement":
        records = _lewidi(folder, "MD-Agreement_train")
        votes = [record["annotations"].split(",") for record in records]
        return uneven.Annotations.from_votes([record["text"] for record in records], votes)
    records = _lewidi(folder, "MP_dev") + _lewidi(folder, "MP_test")
    records = [record for record in records if name == "MP" or record["lang"] == "ar"]
    pairs = [(record["text"]["post"], record["text"]["reply"]) for record in records]
    return uneven.Annotations.from_votes(pairs, [list(record["annotations"].values()) for record in records])


def drawn(data, items, seed):
    """The items to train on, and those to score on. A small pool gives fewer training items than were asked for."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(data))
    scored, train = data[order[:SCORED_ITEMS]], data[order[SCORED_ITEMS:][:items]]
    counts = protocol.counts_of(train, train.classes)
    counts = [rng.multivariate_hypergeometric(row, min(VOTES_PER_ITEM, row.sum())) for row in counts]
    return protocol.with_counts(train, counts), scored


def measured(folder, name, items, seed, way):
    train, scored = drawn(pool(name, folder), items, seed)

    def kl_of(probabilities):
        return uneven.evaluate(uneven.Predictions(scored.ids, train.classes, probabilities), scored).results["model"].kl

    if way not in WAYS:
        from rivals import RIVALS, TUNING_ITEMS

        to_tune_on = drawn(pool(name, folder), items + TUNING_ITEMS, seed)[0][items:]  # which uneven does not get
        return {"kl": kl_of(softmax(RIVALS[way](train, to_tune_on)(scored.texts), axis=1))}
    with tempfile.TemporaryDirectory() as empty:
        os.environ["UNEVEN_CACHE"] = empty
        start = time.process_time()
        model = uneven.Classifier(seed=seed, **WAYS[way]).fit(train)
        fitted = time.process_time()
        kl = uneven.evaluate(model, scored).results["model"].kl
    return {
        "kl": kl,
        "prior's kl": kl_of(np.tile(train.distributions().mean(axis=0), (len(scored), 1))),
        "CPU seconds": fitted - start,
        "CPU seconds to score": time.process_time() - fitted,
        "GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6),
        "precision": mark_of_precision(),
        "trained on": len(train),
        "held out": model.card_["held_out"],
        "members": model.card_.get("members"),
    }


def results_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def result_of(options, name, items, seed, way):
    run = {"set": name, "items": items, "seed": seed, "way": way}
    for result in results_in(options.output):
        if run.items() <= result.items():
            return result
    with multiprocessing.get_context("spawn").Pool(1) as process:  # its own, so that the peak memory is this run's
        result = run | process.apply(measured, (options.data, name, items, seed, way))
    options.output.parent.mkdir(parents=True, exist_ok=True)
    with options.output.open("a") as file:
        print(json.dumps(result), file=file)
    return result


def main(options):
    for seed, name, items, way in itertools.product(options.seeds, options.names, options.items, options.ways):
        result_of(options, name, items, seed, way)

    results = [result for result in results_in(options.output) if result["seed"] in REPORTED_SEEDS]
    cells = dict.fromkeys((name, items) for name in SETS for items in options.items)
    rows = [row_of([each for each in results if (each["set"], each["items"]) == cell]) for cell in cells]
    page.publish("small sets", list(filter(None, rows)), keys=2)


def row_of(results):
    """Each KL is the mean over the seeds on which the default was run. The cost is the first one's."""
    if not (default := [each for each in results if each["way"] == "default"]):
        return None
    seeds, row = {each["seed"] for each in default}, {"set": default[0]["set"], "items": default[0]["trained on"]}
    row |= {"seeds": len(seeds), "prior": np.mean([each["prior's kl"] for each in default])}
    for way in ("frozen", "default"):
        own = [each["kl"] for each in results if each["way"] == way and each["seed"] in seeds]
        row[way] = np.mean(own) if len(own) == len(seeds) else None
    first = default[0]
    return row | {"default's cost": f"{first['CPU seconds']:.0f} s, {first['GB']:.1f} GB{first['precision']}"}


def _lewidi(folder, name):
    return list(json.loads(gzip.decompress((folder / f"lewidi/{name}.json.gz").read_bytes())).values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=SETS)
    parser.add_argument("--items", type=int, nargs="+", default=[150, 600])
    parser.add_argument("--seeds", type=int, nargs="+", default=REPORTED_SEEDS)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=["default", "frozen"])
    parser.add_argument("-o", "--output", type=Path, default=Path("studies/small-sets.jsonl"))
    main(parser.parse_args())
