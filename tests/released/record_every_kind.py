"""How `every-kind-1.tar.xz` was made: each task on each kind of encoder, and a split of each kind of item, in format 1.

It runs against a checkout of commit 60e8040, the release that wrote that format:

    PYTHONPATH=OLD/src:OLD/tests/released python -P tests/released/record_every_kind.py
"""

import json
import os
import tarfile
import tempfile
from itertools import product
from pathlib import Path

from record import MENTIONS, NLI, OPTIONS, PAIRS, TAGS, TEXTS, VOTES, WORDS, checkpoint

import uneven
from uneven.cli import app

ARCHIVE = Path(__file__).parent.resolve() / "every-kind-1.tar.xz"
KINDS_OF_ITEM = {
    "texts": (TEXTS, VOTES, None),
    "pairs": (PAIRS, NLI, None),
    "options": (OPTIONS, [[1], [1, 2]] * 6, None),
    "mentions": (MENTIONS, TAGS, None),
    "tagged-texts": (TEXTS, TAGS, "tag"),
}


def record_models():
    Path("checkpoints").mkdir()
    Path("checkpoints/vectors.txt").write_text("".join(f"{word} {at % 3} {at % 2}\n" for at, word in enumerate(WORDS)))
    encoders = {
        "packed-filler": checkpoint("bert", "ForMaskedLM"),
        "padded-filler": checkpoint("deberta-v2", "ForMaskedLM"),
        "packed-embedder": checkpoint("roberta", ""),
        "padded-embedder": checkpoint("deberta-v2", ""),
        "bilstm": "bilstm",
    }
    expected = {}
    for (encoder, path), (kind, (items, votes, task)) in product(encoders.items(), KINDS_OF_ITEM.items()):
        vectors = "checkpoints/vectors.txt" if encoder == "bilstm" else None
        recipes = {"tuned": {"settings": uneven.Settings(steps=3, learning_rate=0.01, vectors=vectors)}}
        if kind in ("texts", "pairs") and encoder != "bilstm":
            recipes["frozen"] = {"method": "frozen"}
        for recipe, options in recipes.items():
            model = uneven.Classifier(encoder=path, task=task, **options).fit(items, votes)
            if encoder == "bilstm":
                _make_compressible(model)
            name = f"{encoder}-{kind}-{recipe}"
            model.save(f"models/{name}")
            expected[name] = {"items": items[:3], "records": list(model.predictions(items[:3]).records())}
    return expected


def _make_compressible(model):
    """A BiLSTM's size is fixed, so its large matrices repeat their first rows."""
    for weights in model._model.network.parameters():
        if weights.numel() > 2000:
            weights.data = weights[:3].repeat(len(weights), *[1] * (weights.ndim - 1))[: len(weights)].detach()


def record_splits():
    sources = {}
    for kind, (items, votes, task) in KINDS_OF_ITEM.items():
        rows = [_fields(item) | {"votes": own, "source": kind} for item, own in zip(items, votes, strict=True)]
        sources[kind] = rows, ["--task", task] if task else []
    sources["shares"] = [{"text": text, "p_neg": 0.25, "p_pos": 0.75} for text in TEXTS], []
    sources["counts"] = [{"text": text, "n_neg": at, "n_pos": 40} for at, text in enumerate(TEXTS)], []

    expected = {}
    for kind, (rows, options) in sources.items():
        Path(source := f"checkpoints/{kind}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        app(["split", source, *options, "--test", "3", "-o", f"splits/{kind}"], standalone_mode=False)
        files = [f"splits/{kind}/train.jsonl", f"splits/{kind}/test.jsonl"]
        if kind in ("texts", "pairs"):
            for ending in ("csv", "json"):
                files.append(f"splits/{kind}-work.{ending}")
                app(["plan", source, "--budget", "30", "-o", files[-1]], standalone_mode=False)
        for file in files:
            data = uneven.read(file)
            expected[file] = {name: getattr(data, name) for name in ("ids", "texts", "classes", "task")}
            expected[file] |= {"counts": data.counts.toarray().tolist(), "multi": data.multi.tolist()}
    return expected


def _fields(item):
    if isinstance(item, list):
        return {"text": item[0], "text_pair": item[1]}
    return item if isinstance(item, dict) else {"text": item}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("expected.json").write_text(json.dumps({"models": record_models(), "files": record_splits()}))
        with tarfile.open(ARCHIVE, "x:xz") as archive:
            for name in ("expected.json", "models", "splits"):
                archive.add(name)
