"""A distilled int8 export against its teacher and the transformers pipeline, on the same cores in one run.

    python benchmarks/shipping.py DATA [tweets] [snli] [--dev] [--only quality|speed|model2vec]

Each model is kept in `-o`, and used again. The fast peer needs `pip install 'model2vec[distill,train]'`.
"""

import argparse
import logging
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import protocol
from peers import temperature_for
from scipy.special import softmax

import uneven

STUDENT = "sentence-transformers/all-MiniLM-L6-v2"
NLI_CHECKPOINT = "cross-encoder/nli-MiniLM2-L6-H768"
UNLABELLED_PAIRS = 2500
TIMED, TIMED_ALONE, ROUNDS = 256, 48, 3


def parts(name, options):
    """The teacher's items, the texts to distil on, and the items to score. The last are among neither of the others."""
    train, dev, test = protocol.budgeted(name, options.data, options.seed)
    if name == "snli":
        corpus = uneven.read(options.data / protocol.CHAOSNLI[name][1])[:UNLABELLED_PAIRS]
        texts = protocol.joined(train, protocol.with_counts(corpus, np.zeros(corpus.counts.shape)))
        return train, texts, dev if options.dev else test
    if options.dev:  # the tweets' dev items are the unlabelled ones, so half of those are kept out
        return train, train[~np.isin(train.ids, dev.ids[::2])], dev[::2]
    return train, train, test


def kept(folder, make):
    if not folder.exists():
        make().save(folder)
    return folder


def a_row_per_vote(data):
    votes, texts = data.counts.tocoo(), data.texts
    rows, labels = (np.repeat(each, votes.data.astype(int)) for each in (votes.row, votes.col))
    return [texts[row] for row in rows], [data.classes[label] for label in labels]


def model2vec_classifier(train, held_out):
    """On vectors distilled from the same small encoder. It stops early on held-out items, not on held-out rows."""
    from model2vec.distill import distill
    from model2vec.train import StaticModelForClassification

    classifier = StaticModelForClassification.from_static_model(model=distill(STUDENT))
    held_texts, held_labels = a_row_per_vote(held_out)
    return classifier.fit(*a_row_per_vote(train), X_val=held_texts, y_val=held_labels)


def quality(name, options):
    train, texts, scored = parts(name, options)
    folder = options.output / name
    encoder = NLI_CHECKPOINT if name == "snli" else None
    teacher = kept(folder / "teacher", lambda: uneven.Classifier(encoder=encoder, seed=options.seed).fit(train))
    alone = kept(folder / "votes-alone", lambda: uneven.Classifier(encoder=STUDENT, seed=options.seed).fit(train))
    student = kept(folder / ("student-dev" if options.dev else "student"), lambda: uneven.distil(teacher, texts))
    exported = uneven.export(student, folder / "int8", int8=True)
    models = {"teacher": teacher, "votes alone": alone, "student": student, "int8": folder / "int8"}
    results = uneven.evaluate(models, scored).results
    for key in models:
        print(f"{name}, {key}: {results[key].jsd:.3f} / {results[key].kl:.4f} / {results[key].accuracy:.3f}")
    print(f"{name}: {exported}", flush=True)
    is_close = name != "tweets" or results["int8"].kl <= results["teacher"].kl + 0.018
    return is_close and results["int8"].kl < results["votes alone"].kl and exported.megabytes <= 25


def rates(contenders, texts):
    """Items a second: the best of some rounds, in which the contenders take turns."""
    best = dict.fromkeys(contenders, 0.0)
    for _ in range(ROUNDS):
        for name, predict in contenders.items():
            start = time.perf_counter()
            predict(texts)
            best[name] = max(best[name], len(texts) / (time.perf_counter() - start))
    return best


def speed(name, options):
    """The pipeline is timed as it comes, and at its best: in batches of 32 texts that are sorted by length."""
    import transformers

    texts = parts(name, options)[2].texts[:TIMED]
    pipeline = transformers.pipeline("text-classification", "FacebookAI/roberta-base", device="cpu")
    ours = uneven.load(options.output / name / "int8")

    def stock(texts, **settings):
        inputs = [text if isinstance(text, str) else {"text": text[0], "text_pair": text[1]} for text in texts]
        return pipeline(inputs, **settings)

    in_batches = {
        "int8": ours.predict_proba,
        "pipeline": lambda texts: stock(texts, batch_size=32),
        "pipeline, sorted": lambda texts: stock(sorted(texts, key=lambda text: len("".join(text))), batch_size=32),
    }
    alone = {"int8": lambda texts: [ours.predict_proba([text]) for text in texts], "pipeline": stock}
    ratios = []
    for how, found in (("in batches", rates(in_batches, texts)), ("one at a time", rates(alone, texts[:TIMED_ALONE]))):
        shown = (f"{key} {rate:.1f} a second ({found['int8'] / rate:.1f}x)" for key, rate in found.items())
        print(f"{name}, {how}: {'; '.join(shown)}", flush=True)
        ratios.append(found["int8"] / found["pipeline"])
    return name != "tweets" or (ratios[0] >= 25 and ratios[1] >= 20)


def fast_peer(name, options):
    if name != "tweets" or not find_spec("model2vec"):
        return True
    train, _, scored = parts(name, options)
    parted = uneven.split(train[train.labelled], test=50)
    peer = model2vec_classifier(parted.train, parted.test)

    def logits(data):
        return np.log(peer.predict_proba(data.texts).astype(float) + 1e-12)

    shares = softmax(logits(scored) / temperature_for(logits(parted.test), parted.test), axis=1)
    scores = uneven.evaluate(uneven.Predictions(scored.ids, peer.classes_, shares), scored).results["model"]
    ours = uneven.load(options.output / name / "int8")
    found = rates({"model2vec": peer.to_pipeline().predict_proba, "int8": ours.predict_proba}, scored.texts[:TIMED])
    print(f"{name}, model2vec: {scores.jsd:.3f} / {scores.kl:.4f} / {scores.accuracy:.3f}; a second: {found}")
    return True


if __name__ == "__main__":
    checks = {"quality": quality, "speed": speed, "model2vec": fast_peer}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=["tweets", "snli"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=checks)
    parser.add_argument("--dev", action="store_true", help="score on dev items, for making choices")
    parser.add_argument("-o", "--output", type=Path, default=Path("studies/shipping"))
    options = parser.parse_args()
    logging.getLogger("uneven").setLevel(logging.ERROR)
    met = [checks[check](name, options) for name in options.names for check in options.only or checks]
    sys.exit(not all(met))
