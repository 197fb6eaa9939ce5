"""Quality and time of what users would pick instead, on the votes that `quality.py` gives to uneven.

    pip install setfit
    python benchmarks/peers.py DATA [tweets] [dynasent] [--dev] [--peer NAME]

Each peer trains on all but 50 of the labelled items. It is scored as it comes, and again after a temperature and a
bias per class are fitted on those 50, which are multi items.
"""

import argparse
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import protocol
from scipy.special import log_softmax, softmax
from speed import has_bf16

import uneven
from uneven.scoring.calibration import fit_calibration
from uneven.training.held_out import held_out_part
from uneven.training.run import DEFAULT_ENCODER, DEFAULT_FROZEN_ENCODER

BATCH = 16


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
    labels = train.distributions() if soft else train.majorities()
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
    weights = votes.data / np.sqrt(train.totals[votes.row])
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
    Trainer(model, arguments).train_embeddings(train.texts, train.majorities().tolist())
    return logistic_head(model.encode, train, held_out)


PEERS = {
    "trainer-majority": partial(trainer, soft=False),
    "trainer-soft": partial(trainer, soft=True),
    "setfit": setfit,
    "embeddings": embeddings,
}


def run(name, peer, options):
    data, dev, test = protocol.budgeted(name, options.data, seed=0, single=0)
    data, scored = data[data.labelled], (dev if options.dev else test).with_classes(data.classes)
    train, held_out = held_out_part(data, np.zeros(len(data), dtype=bool), None, seed=0)
    start = time.perf_counter()
    logits_of = PEERS[peer](train, held_out, options)
    calibration = fit_calibration(logits_of(held_out.texts).astype(float), held_out)
    seconds, logits = time.perf_counter() - start, logits_of(scored.texts).astype(float)
    shares = {"as it comes": softmax(logits, axis=1), "calibrated": calibration.apply(logits)}
    both = {key: uneven.Predictions(scored.ids, data.classes, each) for key, each in shares.items()}
    results = uneven.evaluate(both, scored).results
    figures = {key: [round(getattr(results[key], score), 3) for score in ("jsd", "kl", "accuracy")] for key in both}
    return figures | {"seconds": round(seconds)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=["tweets", "dynasent"])
    parser.add_argument("--peer", action="append", choices=PEERS)
    parser.add_argument("--dev", action="store_true", help="score on dev items")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER, help="for the Trainer")
    parser.add_argument("--sentence-encoder", default=DEFAULT_FROZEN_ENCODER)
    parser.add_argument("--setfit-steps", type=int, default=200)
    options = parser.parse_args()
    for name in options.names:
        for peer in options.peer or PEERS:
            print(f"{name} {peer}: {json.dumps(run(name, peer, options))}", flush=True)
