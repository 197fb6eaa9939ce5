"""Distilled int8 exports against their teacher, the transformers pipeline and model2vec, on tweets.

    python benchmarks/shipping.py DATA [--teacher MODEL] [--dev] [--plot FILE.png] [--no-speed]

Each model is kept in `-o`, and used again. The fast peer needs `pip install 'model2vec[distill,train]'`.
"""

import argparse
import json
import logging
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import page
import protocol
from matplotlib.figure import Figure
from rivals import temperature_for
from scipy.special import softmax

import uneven

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
STUDENTS = {"distil": {}, "distil --layers 2": {"layers": 2}}
PIPELINE = "the pipeline on roberta-base"
TIMED, ROUNDS = 256, 3


def parts(options):
    """The items to train and distil on, and those to score."""
    train, dev, test = protocol.budgeted("tweets", options.data, seed=0)
    if options.dev:  # the dev items are the unlabelled ones, so half of those are kept out
        return train[~np.isin(train.ids, dev.ids[::2])], dev[::2]
    return train, test


def kept_kl(folder, scored):
    path = folder.with_suffix(".kl.json")
    if not path.exists():
        path.write_text(json.dumps(uneven.evaluate(uneven.load(folder), scored).results["model"].kl))
    return json.loads(path.read_text())


def a_row_per_vote(data):
    votes, texts = data.counts.tocoo(), data.texts
    rows, labels = (np.repeat(each, votes.data.astype(int)) for each in (votes.row, votes.col))
    return [texts[row] for row in rows], [data.classes[label] for label in labels]


def model2vec(train, scored):
    """Its KL, and what predicts. It stops early on held-out items, which also fit a temperature."""
    from model2vec.distill import distill
    from model2vec.train import StaticModelForClassification

    parted = uneven.split(train[train.labelled], test=50)
    peer = StaticModelForClassification.from_static_model(model=distill(SMALL_ENCODER))
    held_texts, held_labels = a_row_per_vote(parted.test)
    peer.fit(*a_row_per_vote(parted.train), X_val=held_texts, y_val=held_labels)

    def logits(data):
        return np.log(peer.predict_proba(data.texts).astype(float) + 1e-12)

    shares = softmax(logits(scored) / temperature_for(logits(parted.test), parted.test), axis=1)
    kl = uneven.evaluate(uneven.Predictions(scored.ids, peer.classes_, shares), scored).results["model"].kl
    return kl, peer.to_pipeline().predict_proba


def stock_pipeline():
    """At its best: in batches of 32 texts that are sorted by length. Its head is untrained, so it has no KL."""
    import transformers

    pipeline = transformers.pipeline("text-classification", "FacebookAI/roberta-base", device="cpu")
    return lambda texts: pipeline(sorted(texts, key=len), batch_size=32)


def rates(contenders, texts):
    """Items a second: the best of some rounds, in which the contenders take turns."""
    best = dict.fromkeys(contenders, 0.0)
    for _ in range(ROUNDS):
        for name, predict in contenders.items():
            start = time.perf_counter()
            predict(texts)
            best[name] = max(best[name], len(texts) / (time.perf_counter() - start))
    return best


def plot(kls, speeds, path):
    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, kl in kls.items():
        axes.plot(speeds[name], kl, "o", color="C1" if name == "model2vec" else "C0")
        axes.annotate(name, (speeds[name], kl), xytext=(0, 6), ha="center", textcoords="offset points")
    axes.axvline(speeds[PIPELINE], color="grey", linestyle=":", label=PIPELINE)
    axes.set(xscale="log", xlabel="items a second", ylabel="KL, lower is better")
    axes.margins(0.25)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)


def main(options):
    train, scored = parts(options)
    output = options.output / ("dev" if options.dev else "test")
    output.mkdir(parents=True, exist_ok=True)
    folders = {"the default model": options.teacher or output / "teacher"}
    if not (teacher := folders["the default model"]).exists():
        uneven.Classifier().fit(train).save(teacher)
    for name, choices in STUDENTS.items():
        folders[name] = output / name.replace(" ", "")
        if not folders[name].exists():
            uneven.export(uneven.distil(teacher, train, **choices), folders[name], int8=True)
    kls = {name: kept_kl(folder, scored) for name, folder in folders.items()}
    print(kls, flush=True)
    if options.no_speed:
        return True

    contenders = {name: uneven.load(folder).predict_proba for name, folder in folders.items()}
    if find_spec("model2vec"):
        kls["model2vec"], contenders["model2vec"] = model2vec(train, scored)
    speeds = rates(contenders | {PIPELINE: stock_pipeline()}, scored.texts[:TIMED])
    times = {name: speed / speeds[PIPELINE] for name, speed in speeds.items()}
    rows = [
        {"model": name, "KL": kls.get(name), "items a second": round(speed), "times the pipeline": f"{times[name]:.1f}"}
        for name, speed in speeds.items()
    ]
    page.publish("students", rows, only_print=options.dev)
    if options.plot:
        plot(kls, speeds, options.plot)
    return kls["distil"] <= 0.155 and kls["distil --layers 2"] <= 0.2 and times["distil --layers 2"] >= 90


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--teacher", type=Path, help="the model of `quality.py tweets`, if it is at hand")
    parser.add_argument("--dev", action="store_true", help="score on dev items, for making choices")
    parser.add_argument("--no-speed", action="store_true", help="only train and score, which needs no idle computer")
    parser.add_argument("--plot", type=Path, help="draw KL against speed")
    parser.add_argument("-o", "--output", type=Path, default=Path("studies/shipping"))
    logging.getLogger("uneven").setLevel(logging.ERROR)
    sys.exit(not main(parser.parse_args()))
