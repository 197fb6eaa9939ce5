"""Training and predicting speed beside the transformers Trainer and pipeline.

    python benchmarks/speed.py DATA

Every contender gets the same MNLI pairs in batches of 32, in a process of its own. They take turns for
several rounds and each one's best round counts, so that a busy moment on the machine decides nothing.
"""

import argparse
import gzip
import json
import resource
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import page

BATCH = 32
CLASSES = ["entailment", "neutral", "contradiction"]
PEERS = {"train": "trainer", "predict": "pipeline"}
PREDICTION_TARGET_WITH_BF16 = 5.0  # without, it is 1. Training has none: both do the same matrix products.
MEMORY_LIMIT_GB = 4.0


def mark_of_precision():
    """For a cost that was measured without bf16 instructions."""
    return "" if has_bf16() else " (fp32)"


def has_bf16():
    import torch

    return any(torch.cpu.get_capabilities().get(flag) for flag in ("avx512_bf16", "amx_bf16"))


def batches_by_length(data, tokenizer, count):
    """Evenly spaced batches out of 50 sorted by length, which is how the Trainer groups a large data set."""
    with gzip.open(data / "mnli/train_sample.jsonl.gz") as lines:
        rows = [json.loads(line) for line in islice(lines, 50 * BATCH)]
    rows.sort(key=lambda row: len(tokenizer(row["sentence1"], row["sentence2"])["input_ids"]))
    return [rows[int((index + 0.5) * 50 / count) * BATCH :][:BATCH] for index in range(count)]


def ours(encoder, rows):
    import uneven

    pairs, labels = ([(row["sentence1"], row["sentence2"]) for row in rows], [row["gold_label"] for row in rows])
    model = uneven.Classifier(encoder=encoder, method="plain", warm_start=True)
    model.set_params(settings=uneven.Settings(batch_size=4, steps=1)).fit(pairs, labels)
    return model.set_params(settings=uneven.Settings(batch_size=BATCH, epochs=1)), pairs, labels


def train(encoder, tokenizer, rows):
    model, pairs, labels = ours(encoder, rows)
    return lambda: model.fit(pairs, labels)


def predict(encoder, tokenizer, rows):
    model, pairs, _ = ours(encoder, rows)
    return lambda: model.predict_proba(pairs)


def stock_model(encoder):
    from transformers import AutoModelForSequenceClassification

    return AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=len(CLASSES))


def trainer(encoder, tokenizer, rows):
    from transformers import Trainer, TrainingArguments

    model = stock_model(encoder)
    model.get_input_embeddings().requires_grad_(False)
    dataset = [
        {**tokenizer(row["sentence1"], row["sentence2"]), "label": CLASSES.index(row["gold_label"])} for row in rows
    ]

    def run(**length):
        arguments = TrainingArguments(
            tempfile.gettempdir(),
            per_device_train_batch_size=BATCH,
            train_sampling_strategy="sequential",  # the rows are already grouped by length
            bf16=has_bf16(),
            use_cpu=True,
            optim="adamw_torch_fused",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            **length,
        )
        Trainer(model, arguments, train_dataset=dataset, processing_class=tokenizer).train()

    run(max_steps=1)
    return lambda: run(num_train_epochs=1)


def pipeline(encoder, tokenizer, rows):
    import random

    import transformers

    inputs = [{"text": row["sentence1"], "text_pair": row["sentence2"]} for row in rows]
    random.Random(0).shuffle(inputs)
    classify = transformers.pipeline("text-classification", stock_model(encoder), tokenizer=tokenizer, device="cpu")
    classify(inputs[:4])
    return lambda: classify(inputs, batch_size=BATCH, top_k=None)


def measure(arguments):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(arguments.encoder)
    rows = [row for batch in batches_by_length(arguments.data, tokenizer, arguments.batches) for row in batch]
    work = globals()[arguments.only](arguments.encoder, tokenizer, rows)
    start = time.perf_counter()
    work()
    speed = len(rows) / (time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"items_per_second": round(speed, 1), "peak_gb": round(peak / 1e9, 2)}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--encoder", default="FacebookAI/roberta-base")
    parser.add_argument("--batches", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", choices=[name for pair in PEERS.items() for name in pair])
    arguments = parser.parse_args()
    if arguments.only:
        return measure(arguments)

    rounds = {name: [] for pair in PEERS.items() for name in pair}
    for _ in range(arguments.rounds):
        for name, results in rounds.items():
            done = subprocess.run([sys.executable, *sys.argv, "--only", name], capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stderr)
            results.append(json.loads(done.stdout.splitlines()[-1]))
            print(name, results[-1], flush=True)

    missed = False
    for name, peer in PEERS.items():
        speed, peer_speed = (max(result["items_per_second"] for result in rounds[key]) for key in (name, peer))
        peak = max(result["peak_gb"] for result in rounds[name])
        row = {"job": name, "items a second": f"{speed:.1f}", "peer": f"{peer}, {peer_speed:.1f}"}
        page.publish("speed", [row | {"ratio": f"{speed / peer_speed:.2f}", "our peak GB": f"{peak:.1f}"}])
        missed |= peak > MEMORY_LIMIT_GB
        if name == "predict":
            missed |= speed / peer_speed < (PREDICTION_TARGET_WITH_BF16 if has_bf16() else 1)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
