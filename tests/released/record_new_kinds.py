"""How `new-kinds-2.tar.xz` was made: what format 2 can store and format 1 could not.

python tests/released/record_new_kinds.py
"""

import json
import os
import random
import tarfile
import tempfile
from pathlib import Path

from record import NLI, PAIRS, TEXTS, WORDS, checkpoint

import uneven
from uneven.cli import app

ARCHIVE = Path(__file__).parent.resolve() / "new-kinds-2.tar.xz"
PEOPLE = {"mild": "north", "fair": "north", "harsh": "south"}


def vote_rows():
    """One person is harsher than the others, and a machine knows what the others say."""
    rng, rows = random.Random(0), []
    for number in range(120):
        word = WORDS[number % 4]
        label = "pos" if word in ("good", "fine") else "neg"
        item = {"id": f"{number:03}", "text": " ".join([*rng.sample(WORDS[4:], 4), word]), "llm": label}
        for name, region in PEOPLE.items():
            own = "neg" if name == "harsh" and rng.random() < 0.8 else label
            rows.append(item | {"annotator": name, "region": region, "label": own})
    return rows


def box_rows():
    boxes = {"good": ["joy", "pride"], "bad": ["fear"], "fine": ["joy"], "poor": []}
    return [
        {"text": text, "annotator": name, "labels": boxes[text.split()[-1]][: 1 + at]}
        for text in TEXTS
        for at, name in enumerate(PEOPLE)
    ]


def models():
    """Name, model, items, and the options to predict with."""
    filler, embedder = checkpoint("roberta", "ForMaskedLM"), checkpoint("bert", "")
    labels = dict(enumerate(["CONTRADICTION", "ENTAILMENT", "NEUTRAL"]))
    nli = checkpoint("bert", "ForSequenceClassification", id2label=labels)
    short = uneven.Settings(steps=3, learning_rate=0.01)
    votes, boxes = uneven.read(vote_rows(), machine="llm"), uneven.read(box_rows(), task="tick")
    crowd = uneven.Classifier(encoder=embedder, method="frozen").fit(votes[:60])
    yield "habits", crowd, TEXTS, {"as_": "harsh"}
    yield "groups", crowd, TEXTS, {"as_": "region=north"}
    yield "machine", crowd, votes.texts[60:], {"machine": "llm"}
    yield "error-bound", uneven.calibrate(crowd, votes[60:], max_error=0.45), TEXTS, {}
    yield "boxes", uneven.Classifier(encoder=filler, settings=short).fit(boxes), TEXTS, {}
    unlabelled = uneven.read([{"text": text} for text in TEXTS], classes=["good", "bad"])
    yield "zero-shot", uneven.Classifier(encoder=nli).fit(unlabelled), TEXTS, {}
    yield "pair-prompt", uneven.Classifier(encoder=filler, settings=short).fit(PAIRS, NLI), PAIRS, {}
    yield "distilled", uneven.distil(crowd, votes, encoder=embedder, settings=short), TEXTS, {}


def record_models():
    expected = {}

    def record(name, items, options):
        asked = items[:3]
        if machine := options.get("machine"):
            asked = uneven.read([{"text": text, machine: "pos"} for text in asked], machine=machine)
        records = list(uneven.load(f"models/{name}").predictions(asked, **options).records())
        expected[name] = {"items": items[:3], "options": options, "records": records}

    exports = {"error-bound": ["onnx"], "boxes": ["onnx"], "pair-prompt": ["onnx"], "distilled": ["transformers"]}
    for name, model, items, options in models():
        model.save(f"models/{name}")
        record(name, items, options)
        for form in exports.get(name, []):
            uneven.export(model, f"models/{name}-{form}", to=form)
            record(f"{name}-{form}", items, options)
    return expected


def record_splits():
    expected = {}
    sources = {"people": (vote_rows()[:36], ["--machine", "llm"]), "boxes": (box_rows(), ["--task", "tick"])}
    for kind, (rows, options) in sources.items():
        Path(source := f"checkpoints/{kind}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        app(["split", source, *options, "--test", "3", "-o", f"splits/{kind}"], standalone_mode=False)
        files = [f"splits/{kind}/train.jsonl", f"splits/{kind}/test.jsonl"]
        for ending in ("csv", "json"):
            files.append(f"splits/{kind}-work.{ending}")
            app(["plan", source, *options, "--budget", "30", "-o", files[-1]], standalone_mode=False)
        for file in files:
            data = uneven.read(file)
            expected[file] = {name: getattr(data, name) for name in ("ids", "texts", "classes", "task")}
            expected[file] |= {"counts": data.counts.toarray().tolist(), "multi": data.multi.tolist()}
    return expected


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("expected.json").write_text(json.dumps({"models": record_models(), "files": record_splits()}))
        with tarfile.open(ARCHIVE, "x:xz") as archive:
            for name in ("expected.json", "models", "splits"):
                archive.add(name)
