"""Quality and time of the three efforts, and of what users would pick instead, on the same votes.

    pip install setfit
    python benchmarks/peers.py DATA [tweets] [dynasent] [--dev] [--peer NAME] [--plot FILE.png]

Each peer trains on all but 50 of the labelled items. It is scored as it comes, and again with a temperature that is
fitted on those 50, which are multi items; the plot and the target take the better of the two. `quick` must reach
the KL of the Trainer on soft labels in a third of its time. Times are those of the processor.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import page
import protocol
from matplotlib.figure import Figure
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from speed import has_bf16

import uneven

BATCH, HELD_OUT = 16, 50
EFFORTS = ("quick", "normal", "best")


def majorities(data):
    return data.distributions().argmax(axis=1)


def trainer(train, held_out, options, *, soft):
    """With uneven's batch size, learning rate, schedule, epochs and precision, and batches grouped by length."""
    import transformers
    from torch.nn.functional import cross_entropy

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.encoder)
    transformers.set_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        options.encoder, num_labels=len(train.classes)
    )
    model.get_input_embeddings().requires_grad_(False)
    labels = train.distributions() if soft else majorities(train)
    rows = [{**tokenizer(text), "label": label} for text, label in zip(train.texts, labels.tolist(), strict=True)]
    arguments = transformers.TrainingArguments(
        tempfile.gettempdir(),
        num_train_epochs=2,
        per_device_train_batch_size=BATCH,
        per_device_eval_batch_size=BATCH,
        train_sampling_strategy="group_by_length",
        learning_rate=1e-4 if model.config.hidden_size <= 384 else 3e-5,
        warmup_steps=0.1,
        weight_decay=0.01,
        bf16=has_bf16(),
        use_cpu=True,
        optim="adamw_torch_fused",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    running = transformers.Trainer(
        model,
        arguments,
        train_dataset=rows,
        processing_class=tokenizer,
        compute_loss_func=lambda outputs, labels, **_: cross_entropy(outputs.logits, labels),
    )
    running.train()
    running.args.train_sampling_strategy = "random"  # or predictions would come back grouped by length too
    return lambda texts: running.predict([tokenizer(text) for text in texts]).predictions


def logistic_head(encode, train, held_out):
    """Every vote is a row, and the held-out items choose the penalty."""
    from sklearn.linear_model import LogisticRegression

    votes, vectors, held_vectors = train.counts.tocoo(), encode(train.texts), encode(held_out.texts)
    weights = votes.data / np.sqrt(train.votes_per_item[votes.row])
    heads = [
        LogisticRegression(C=looseness, max_iter=1000).fit(vectors[votes.row], votes.col, weights)
        for looseness in np.geomspace(0.1, 100, 7)
    ]
    human = held_out.distributions()
    best = max(heads, key=lambda head: (human * log_softmax(head.decision_function(held_vectors), axis=1)).sum())
    return lambda texts: best.decision_function(encode(texts))


def embeddings(train, held_out, options):
    from sentence_transformers import SentenceTransformer

    return logistic_head(SentenceTransformer(options.sentence_encoder).encode, train, held_out)


def setfit(train, held_out, options):
    """All pairs would take days, so it stops after `--setfit-steps`. Its head is the tuned one above."""
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(options.sentence_encoder)
    arguments = TrainingArguments(
        tempfile.gettempdir(),
        batch_size=BATCH,
        max_steps=options.setfit_steps,
        body_learning_rate=1e-4,
        save_strategy="no",
        report_to="none",
        show_progress_bar=False,
    )
    Trainer(model, arguments).train_embeddings(train.texts, majorities(train).tolist())
    return logistic_head(model.encode, train, held_out)


PEERS = {
    "trainer-majority": partial(trainer, soft=False),
    "trainer-soft": partial(trainer, soft=True),
    "setfit": setfit,
    "embeddings": embeddings,
}


def temperature_for(logits, held_out):
    def loss(temperature):
        return -(held_out.distributions() * log_softmax(logits / temperature, axis=1)).sum()

    return minimize_scalar(loss, bounds=(0.1, 10)).x


def run_peer(peer, data, scored, options):
    parts = uneven.split(data, test=HELD_OUT)
    start = time.process_time()
    logits_of = PEERS[peer](parts.train, parts.test, options)
    temperature = temperature_for(logits_of(parts.test.texts).astype(float), parts.test)
    seconds = time.process_time() - start
    logits = logits_of(scored.texts).astype(float)
    shares = {"as it comes": softmax(logits, axis=1), "calibrated": softmax(logits / temperature, axis=1)}
    return {key: uneven.Predictions(scored.ids, data.classes, each) for key, each in shares.items()}, seconds


def run_effort(effort, data):
    start = time.process_time()
    model = uneven.Classifier(effort=effort).fit(data)
    return {"as it comes": model}, time.process_time() - start


def measure(name, contender, options):
    data, dev, test = protocol.budgeted(name, options.data, seed=0)
    data, scored = data[data.labelled], dev if options.dev else test
    if contender in EFFORTS:
        models, seconds = run_effort(contender, data)
    else:
        models, seconds = run_peer(contender, data, scored, options)
    results = uneven.evaluate(models, scored).results
    figures = {key: [round(getattr(results[key], score), 3) for score in ("jsd", "kl", "accuracy")] for key in models}
    return figures | {"best kl": round(min(results[key].kl for key in models), 4), "seconds": round(seconds)}


def quick_meets_its_target(figures):
    quick, peer = figures["quick"], figures["trainer-soft"]
    return quick["best kl"] <= peer["best kl"] and quick["seconds"] <= peer["seconds"] / 3


def plot(by_set, path):
    figure = Figure((4.8 * len(by_set), 3.6), layout="constrained")
    for (name, figures), axes in zip(by_set.items(), figure.subplots(1, len(by_set), squeeze=False)[0], strict=True):
        points = {contender: (each["seconds"] / 60, each["best kl"]) for contender, each in figures.items()}
        ours = np.array([points[effort] for effort in EFFORTS if effort in points]).reshape(-1, 2)
        theirs = np.array([points[peer] for peer in PEERS if peer in points]).reshape(-1, 2)
        axes.plot(*ours.T, "o-", label="uneven, by effort")
        axes.plot(*theirs.T, "s", label="other tools")
        for contender, point in points.items():
            axes.annotate(contender, point, xytext=(5, 4), textcoords="offset points")
        axes.margins(0.15)
        axes.set(title=name, xlabel="minutes to train", ylabel="KL, lower is better", xlim=0)
        axes.legend()
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=["tweets", "dynasent"])
    parser.add_argument("--peer", action="append", choices=[*EFFORTS, *PEERS], help="only these")
    parser.add_argument("--dev", action="store_true", help="score on dev items")
    parser.add_argument("--encoder", default="FacebookAI/roberta-base", help="for the Trainer")
    parser.add_argument("--sentence-encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--setfit-steps", type=int, default=200)
    parser.add_argument("--plot", type=Path, help="draw KL against time")
    options = parser.parse_args()
    os.environ["UNEVEN_CACHE_MB"] = "0"
    by_set = {name: {} for name in options.names}
    for name, figures in by_set.items():
        for contender in options.peer or [*EFFORTS, *PEERS]:
            figures[contender] = measure(name, contender, options)
            print(f"{name} {contender}: {json.dumps(figures[contender])}", flush=True)
            kl, seconds = figures[contender]["best kl"], figures[contender]["seconds"]
            row = {"set": name, "tool": f"`{contender}`", "KL": float(kl), "seconds": seconds}
            page.publish("peers", [row], keys=2, only_print=options.dev)
    if options.plot:
        plot(by_set, options.plot)
    compared = [figures for figures in by_set.values() if {"quick", "trainer-soft"} <= set(figures)]
    sys.exit(not all(map(quick_meets_its_target, compared)))
