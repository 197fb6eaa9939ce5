"""How often `monitor` raises an alarm: on a model's own kind of text, and on three kinds of changed traffic.

    python benchmarks/monitoring.py DATA [tweets] [dynasent] [--seeds 0 1 2] [--keep FOLDER] [--evidently PYTHON]

For each set and seed a frozen model is trained, given a bound, and predicts each pool of texts once. Each draw is then
500 of those records, without replacement. A class is doubled by people's majority, not by the model's label, and only
one that has under 45% of the items. The thresholds were chosen on seeds 10 and 11.

`--evidently` names the Python of an environment that has Evidently, which gets the first draws with the same columns.
"""

import argparse
import gzip
import json
import logging
import pickle
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import page
import protocol

import uneven

TRAINING_ITEMS, CALIBRATION_ITEMS, OTHER_ITEMS = 600, 1000, 1000
DRAWS, CHANGED_DRAWS, ITEMS, PEER_DRAWS = 200, 30, 500, 20
MAX_ERROR = {"tweets": 0.15, "dynasent": 0.25}
ORDINARY, MOST_FALSE_ALARMS, LEAST_CAUGHT = "own kind", 0.05, 0.9


def foreign_texts(folder, rng):
    with gzip.open(folder / "lewidi/MP_test.json.gz") as file:
        texts = [record["text"]["reply"] for record in json.load(file).values() if record["lang"] != "en"]
    return rng.choice(sorted(set(texts)), OTHER_ITEMS // 2, replace=False).tolist()


def records_of(model, texts):
    return [record | {"text": text} for record, text in zip(model.predictions(texts).records(), texts, strict=True)]


def prepared(name, data, seed, folder):
    """The model, its records for each pool, and people's majority for each item of its own."""
    if not (folder / "records.pickle").exists():
        rng = np.random.default_rng(seed)
        sets = {each: protocol.parts(each, data) for each in MAX_ERROR}
        whole = {each: protocol.joined(protocol.joined(own.pool, own.dev), own.test) for each, own in sets.items()}
        own = whole.pop(name)
        own, (other,) = own[rng.permutation(len(own))], whole.values()
        train, rest = own[:TRAINING_ITEMS], own[TRAINING_ITEMS:]
        calibration, traffic = rest[:CALIBRATION_ITEMS], rest[CALIBRATION_ITEMS:]
        model = uneven.Classifier(method="frozen", seed=seed).fit(train)
        model = uneven.calibrate(model, calibration, max_error=MAX_ERROR[name])
        model.save(folder / "model")
        pools = {
            "calibration": calibration.texts,
            "own": traffic.texts,
            "other": other[rng.permutation(len(other))[:OTHER_ITEMS]].texts,
            "foreign": foreign_texts(data, rng),
        }
        majorities = np.array(traffic.classes)[traffic.distributions().argmax(axis=1)]
        records = {pool: records_of(model, texts) for pool, texts in pools.items()}
        (folder / "records.pickle").write_bytes(pickle.dumps((records, majorities)))
    return uneven.load(folder / "model"), *pickle.loads((folder / "records.pickle").read_bytes())


def mixtures(records, majorities):
    """By case, the pools with how many items each gives."""
    own = records["own"]
    cases = {
        ORDINARY: [(own, ITEMS)],
        "another domain": [(records["other"], ITEMS)],
        "a fifth foreign": [(own, ITEMS - ITEMS // 5), (records["foreign"], ITEMS // 5)],
    }
    for label in np.unique(majorities):
        if (share := np.mean(majorities == label)) < 0.45:
            inside, outside = (
                [own[at] for at in np.flatnonzero(side)] for side in (majorities == label, majorities != label)
            )
            doubled = round(2 * share * ITEMS)
            cases[f"{label} doubled"] = [(inside, doubled), (outside, ITEMS - doubled)]
    return cases


def drawn(mixture, rng):
    return [pool[at] for pool, size in mixture for at in rng.choice(len(pool), size, replace=False)]


def peer_alarms(python, reference, draws):
    script = Path(__file__).with_name("monitoring_peer.py")
    given = json.dumps({"reference": reference, "draws": draws})
    return json.loads(
        subprocess.run([python, script], input=given, stdout=subprocess.PIPE, text=True, check=True).stdout
    )


def alarms_for(name, options, folder):
    """By case and method, whether each draw raised one: a list for each model."""
    alarms = defaultdict(lambda: defaultdict(list))
    for seed in options.seeds:
        (place := folder / f"{name}-{seed}").mkdir(parents=True, exist_ok=True)
        model, records, majorities = prepared(name, options.data, seed, place)
        rng, for_peer = np.random.default_rng(seed), {}
        for case, mixture in mixtures(records, majorities).items():
            count = options.draws if case == ORDINARY else CHANGED_DRAWS  # a small rate takes more draws to measure
            draws = [drawn(mixture, rng) for _ in range(count)]
            alarms[case]["uneven"].append([uneven.monitor(model, draw).drifted for draw in draws])
            for_peer[case] = draws[:PEER_DRAWS]
        if options.evidently:
            for case, by_method in peer_alarms(options.evidently, records["calibration"], for_peer).items():
                for method, raised in by_method.items():
                    alarms[case][method].append(raised)
    return alarms


def rate_of(raised):
    by_model = np.mean(raised, axis=1)
    spread = f" ({by_model.min():.1%} to {by_model.max():.1%} by model)" if np.ptp(by_model) else ""
    return f"{by_model.mean():.1%} of {np.size(raised)}{spread}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(MAX_ERROR))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--draws", type=int, default=DRAWS, help="of its own kind, for each model")
    parser.add_argument("--keep", type=Path, help="a folder for the models and their records")
    parser.add_argument("--evidently", metavar="PYTHON")
    options = parser.parse_args()
    logging.getLogger("uneven").setLevel(logging.ERROR)
    met = True
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names:
            for case, by_method in alarms_for(name, options, options.keep or Path(scratch)).items():
                rates = {method: rate_of(raised) for method, raised in by_method.items()}
                page.publish(
                    "drift, with a peer" if options.evidently else "drift",
                    [{"model of": name, "traffic": case} | rates],
                    keys=2,
                )
                rate = np.mean(by_method["uneven"])
                met &= rate <= MOST_FALSE_ALARMS if case == ORDINARY else rate >= LEAST_CAUGHT
    sys.exit(not met)
