"""The task `tick` on GoEmotions: each rater's boxes, and the merged splits that others publish on.

    python benchmarks/boxes.py DATA [frozen] [auto] [merged] [--encoder NAME] [--dev]

The merged splits contain most of the raters' texts, so no model is trained on one and scored on the other.
"""

import argparse
import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

import uneven

TEST_ITEMS, DEV_ITEMS = 400, 200
MERGED_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TRAINER_EPOCHS, TRAINER_HELD_OUT = 4, 100


def raters(options):
    data = uneven.read(options.data / "goemotions/raters.csv.gz", task="tick")
    pool, test = data[:-TEST_ITEMS], data[-TEST_ITEMS:]
    return (pool[DEV_ITEMS:], pool[:DEV_ITEMS]) if options.dev else (pool, test)


def reported(name, model, scored):
    """Prints its scores, and returns its cross entropy as a share of the prior's."""
    results = uneven.evaluate(model, scored).results
    ours, prior = results["model"], results["prior"].cross_entropy
    print(
        f"{name}: cross entropy {ours.cross_entropy:.3f}, {ours.cross_entropy / prior:.3f} of the prior's {prior:.3f}; "
        f"mean absolute error {ours.mean_absolute_error:.4f}",
        flush=True,
    )
    return ours.cross_entropy / prior


def frozen(options):
    train, scored = raters(options)
    return reported("frozen", uneven.Classifier(method="frozen").fit(train), scored) <= 0.92


def trainer(train, scored, encoder, *, on_shares):
    """Each box starts at its usual share, and the epoch with the best loss on held-out items is kept."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    transformers.set_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        encoder, num_labels=len(train.classes), problem_type="multi_label_classification"
    )
    model.get_input_embeddings().requires_grad_(False)
    targets = train.distributions() if on_shares else (train.distributions() > 0.5).astype(float)
    last_bias = list(model.parameters())[-1]
    last_bias.data = torch.tensor((targets.sum(axis=0) + 0.5) / (len(targets) + 1)).logit().float()
    rows = [{**tokenizer(text), "label": label} for text, label in zip(train.texts, targets.tolist(), strict=True)]
    with tempfile.TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            num_train_epochs=TRAINER_EPOCHS,
            per_device_train_batch_size=16,
            train_sampling_strategy="group_by_length",
            learning_rate=2e-4 if model.config.hidden_size <= 384 else 5e-5,
            warmup_steps=0.1,
            weight_decay=0.01,
            use_cpu=True,
            eval_strategy="epoch",
            save_strategy="epoch",
            save_only_model=True,
            load_best_model_at_end=True,
            report_to="none",
            disable_tqdm=True,
        )
        training, held_out = rows[TRAINER_HELD_OUT:], rows[:TRAINER_HELD_OUT]
        running = transformers.Trainer(
            model, arguments, train_dataset=training, eval_dataset=held_out, processing_class=tokenizer
        )
        running.train()
        running.args.train_sampling_strategy = "random"  # or predictions would come back grouped by length too
        logits = running.predict([tokenizer(text) for text in scored.texts]).predictions
    return uneven.Predictions(scored.ids, train.classes, expit(logits.astype(float)), boxes=True)


def auto(options):
    train, scored = raters(options)
    model = uneven.Classifier(encoder=options.encoder).fit(train)
    ours, encoder = reported("auto", model, scored), model.card_["encoder"]
    on_shares = reported("Trainer on shares", trainer(train, scored, encoder, on_shares=True), scored)
    on_majorities = reported("Trainer on majority sets", trainer(train, scored, encoder, on_shares=False), scored)
    return ours < min(on_shares, on_majorities)


def merged_split(part, folder):
    names = (folder / "labels.txt").read_text().split()
    rows = pl.read_csv(folder / f"agreed_{part}.tsv.gz", separator="\t", has_header=False, infer_schema=False)
    texts, numbers, _ = rows.get_columns()
    votes = [[[names[int(number)] for number in cell.split(",")]] for cell in numbers]
    return uneven.Annotations.from_votes(texts, votes, task="tick", classes=names)


def merged(options):
    train, dev, test = (merged_split(part, options.data / "goemotions") for part in ("train", "dev", "test"))
    start = time.process_time()
    settings = uneven.Settings(epochs=1, batch_size=32, learning_rate=2e-4)
    model = uneven.Classifier(encoder=options.encoder or MERGED_ENCODER, settings=settings).fit(train, dev=dev)
    minutes = (time.process_time() - start) / 60
    scores = uneven.evaluate(model, dev if options.dev else test).results["model"]
    interval = np.round(scores.intervals["macro_f1"], 3)
    print(f"merged: macro F1 {scores.macro_f1:.3f} {interval}, micro {scores.micro_f1:.3f}, {minutes:.0f} CPU minutes")
    return scores.macro_f1 >= 0.46


if __name__ == "__main__":
    checks = {"frozen": frozen, "auto": auto, "merged": merged}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(checks))
    parser.add_argument("--encoder", help="for auto, the Trainer and the merged splits")
    parser.add_argument("--dev", action="store_true", help="score on dev items, for making choices")
    options = parser.parse_args()
    logging.getLogger("uneven").setLevel(logging.ERROR)
    met = [checks[name](options) for name in options.names]
    sys.exit(not all(met))
