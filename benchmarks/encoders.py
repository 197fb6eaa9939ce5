"""Checks that real encoders of each family train, save and load, and that kept heads answer as the stock model.

python benchmarks/encoders.py [NAME...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import transformers

import uneven

ENCODERS = [
    "FacebookAI/roberta-base",
    "distilbert/distilroberta-base",
    "google-bert/bert-base-uncased",
    "answerdotai/ModernBERT-base",
    "cross-encoder/nli-deberta-v3-xsmall",
    "facebook/bart-large-mnli",
]
PAIRS = [("A dog runs.", "An animal moves."), ("A dog runs.", "It is late for dinner."), ("A dog runs.", "It sleeps.")]
CLASSES = ["entailment", "neutral", "contradiction"]


def check(name, folder):
    settings = uneven.Settings(steps=1, batch_size=3, learning_rate=1e-10, precision="fp32")
    model = uneven.Classifier(encoder=name, method="plain", settings=settings).fit(PAIRS, CLASSES)
    model.save(folder)
    ours = model.predict_proba(PAIRS)
    gaps = {"after loading": np.abs(uneven.load(folder).predict_proba(PAIRS) - ours).max()}
    if "nli" in name:
        classify = transformers.pipeline("text-classification", name, top_k=None, device="cpu")
        answers = classify([{"text": first, "text_pair": second} for first, second in PAIRS])
        stock = [[{each["label"]: each["score"] for each in answer}[label] for label in CLASSES] for answer in answers]
        gaps["from the pipeline"] = np.abs(ours - stock).max()
    print(name, ", ".join(f"differs by {gap:.0e} {where}" for where, gap in gaps.items()), flush=True)
    return max(gaps.values()) < 1e-4


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        passed = [check(name, Path(scratch) / "model") for name in sys.argv[1:] or ENCODERS]
    sys.exit(not all(passed))
