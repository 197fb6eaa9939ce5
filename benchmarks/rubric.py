"""Several questions in one model, and a class that is added later.

    python benchmarks/rubric.py DATA [summeval llm-rubric cebab aspects new-class] [--dev]

`--dev` scores on training items that are left out, for choosing a design; CEBaB has none. Times are of the CPU.
"""

import argparse
import logging
import os
import time
from collections import Counter
from pathlib import Path

import numpy as np
import page
import polars as pl
import protocol

import uneven
from uneven.data.new_classes import with_unoffered

SEEDS = (0, 1, 2)
LLMS = ["gpt-4o", "gemini_flash", "gemini_pro", "llama-31", "gpt-4o-mini", "mistral-v03"]
ASPECTS = ("food", "service", "ambiance", "noise")
FOLDS, CEBAB_WAYS = 3, ("prior", "alone", "together")
MIXED = "the food was wonderful but the service was awful"


def of_questions(parts):
    return uneven.Annotations.of_questions([part.with_question(name=name) for name, part in parts.items()])


def kl(data, shares):
    human = data.distributions()
    return (human * np.log(np.maximum(human, 1e-12) / shares)).sum(axis=1)[data.labelled].mean()


def pearson(data, shares):
    scale = np.arange(len(data.classes))
    return np.corrcoef((data.distributions() @ scale)[data.labelled], (shares @ scale)[data.labelled])[0, 1]


def summeval(folder, dev):
    """160 voted summaries, drawn from those of the training articles. The model reads no text."""
    ratings = pl.read_csv(folder / "summeval/ratings.csv.gz").sort("article", "system")
    ratings = ratings.with_columns(id=pl.col("article") + " " + pl.col("system"), text=pl.lit(""))
    reading = {"id": "id", "group": "article", "label": ["expert_1", "expert_2", "expert_3"], "ordinal": True}
    for machines in (LLMS[:1], LLMS):
        columns = ["id", "article", "text", *reading["label"], *machines]
        parts = {
            name: uneven.read(rows[columns], classes=list("12345"), machine=machines, **reading)
            for (name,), rows in ratings.group_by("question", maintain_order=True)
        }
        data = of_questions(parts)
        pool, test = (data[: 40 * 16], data[40 * 16 : 70 * 16]) if dev else (data[: 70 * 16], data[70 * 16 :])
        scores = {"prior": [], "alone": [], "together": []}
        for seed in SEEDS:
            train = pool[np.random.default_rng(seed + 10 * dev).permutation(len(pool))[:160]]
            together = uneven.Classifier(seed=seed).fit(train)
            found = together.predict_proba(test, machine=machines)
            for name in parts:
                own = test.question(name)
                prior = (train.question(name).distributions().sum(axis=0) + 0.2) / 161
                alone = together.question(name).predict_proba(own, machine=machines)
                scores["prior"].append((kl(own, prior), 0))
                scores["alone"].append((kl(own, alone), pearson(own, alone) if np.ptp(alone, axis=0).any() else 0))
                scores["together"].append((kl(own, found[name]), pearson(own, found[name])))
        llms = "GPT-4o" if len(machines) == 1 else "six LLMs"
        means = {way: np.mean(rows, axis=0) for way, rows in scores.items()}
        shown = {"prior": means.pop("prior")[0]} | {way: "{:.3f}; {:.3f}".format(*each) for way, each in means.items()}
        page.publish("questions", [{"benchmark": f"SummEval, {llms}: KL; Pearson"} | shown], only_print=dev)


def dialogues(folder, part):
    people = pl.read_csv(folder / f"llm-rubric/{part}_human.tsv", separator="\t", infer_schema=False)
    llm = pl.read_csv(folder / f"llm-rubric/{part}_llm.tsv", separator="\t")
    llm = llm.select("text_id", "criterion", *(pl.col(f"answer{n}_prob").alias(f"llm_{n}") for n in range(1, 5)))
    parts = {}
    for name in (f"Q{number}" for number in range(9)):
        label = pl.col(name).cast(pl.Float64, strict=False).cast(pl.Int64).replace(0, None).cast(pl.String)
        rows = people.select("text_id", label=label, annotator="annotator_id", text=pl.lit(""))
        rows = rows.join(llm.filter(criterion=name).drop("criterion"), on="text_id", maintain_order="left")
        reading = {"id": "text_id", "annotator": "annotator", "label": "label", "classes": list("1234")}
        parts[name] = uneven.read(rows, machine="llm", ordinal=True, **reading)
    return of_questions(parts)


def llm_rubric(folder, dev):
    """Trained on the synthetic dialogues, which have no texts. Each vote on Q0 is predicted as its judge."""
    train = dialogues(folder, "synth")
    folds = np.arange(len(train)) % 3
    runs = (
        [(train[folds != at], train[folds == at]) for at in range(3)] if dev else [(train, dialogues(folder, "real"))]
    )
    found = {"alone, the crowd": [], "together, the crowd": [], "alone, as the judge": [], "together, as the judge": []}
    truth = []
    for train, test in runs:
        model, overall = uneven.Classifier().fit(train).question("Q0"), test.question("Q0")
        for (judge,), votes in overall.votes.group_by("annotator", maintain_order=True):
            items, name = votes["item"].to_numpy(), overall.annotators["name"][judge]
            truth += votes["labels"].list.first().to_list()
            for way, predicted in found.items():
                data = (overall if way.startswith("alone") else test)[items]
                shares = model.predict_proba(data, machine="llm", as_=name if way.endswith("judge") else None)
                predicted += (shares @ np.arange(4)).tolist()
    for who in ("the crowd", "as the judge"):
        row = {way: np.corrcoef(truth, found[f"{way}, {who}"])[0, 1] for way in ("alone", "together")}
        page.publish("questions", [{"benchmark": f"LLM-Rubric, {who}: Pearson", "prior": None} | row], only_print=dev)


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def cebab_reviews(folder):
    """The items, and a fold for each. The edits of a review are in one fold. Most have votes on one aspect only."""
    items = pl.read_csv(folder / "alttest/cebab_aspects_items.csv.gz")
    votes = pl.read_csv(folder / "alttest/cebab_aspects_human.csv.gz").join(items, on="id")
    reviews = items.unique("text", keep="first", maintain_order=True)
    texts = reviews["text"].to_list()
    review_of_text = reviews["id"].str.replace(r"\d{6}__.*", "").rank("dense").to_numpy()
    folds = np.random.default_rng(0).permutation(review_of_text.max() + 1)[review_of_text] % FOLDS
    parts = {}
    for name in ASPECTS:
        by_text = dict(votes.filter(text_b=name).group_by("text").agg("label").rows())
        labels = [by_text.get(text) for text in texts]
        parts[name] = uneven.Annotations.from_votes(texts, labels, classes=["Negative", "unknown", "Positive"])
    return of_questions(parts), folds


def cebab(folder, dev):
    """Every review is scored once, because an aspect has votes on too few of them for one test set."""
    os.environ["UNEVEN_CACHE_MB"] = "0"
    data, folds = cebab_reviews(folder)
    seconds, found = Counter(), {way: {name: np.zeros((len(data), 3)) for name in ASPECTS} for way in CEBAB_WAYS}

    def predicted(way, train, texts):
        model, to_train = timed(uneven.Classifier(method="frozen").fit, train)
        shares, to_predict = timed(model.predict_proba, texts)
        seconds.update({f"to train {way}": to_train, f"to predict {way}": to_predict})
        return shares

    uneven.Classifier(method="frozen").fit(data.question("food")[:40])  # the first run also pays for the imports
    for fold in range(FOLDS):
        is_test = folds == fold
        train, texts = data[~is_test], data[is_test].texts
        together = predicted("together", train, texts)
        for name in ASPECTS:
            own = train.question(name)
            found["prior"][name][is_test] = (own.distributions().sum(axis=0) + 1 / 3) / (own.labelled.sum() + 1)
            found["alone"][name][is_test] = predicted(name, own, texts)
            found["together"][name][is_test] = together[name]
    print("Seconds:", {what: round(total / FOLDS, 1) for what, total in seconds.items()})
    for name in ASPECTS:
        row = {way: kl(data.question(name), found[way][name]) for way in CEBAB_WAYS}
        page.publish("questions", [{"benchmark": f"CEBaB, {name}: KL"} | row], only_print=dev)


def aspects(folder, dev):
    """Whether a review that praises one aspect and blames another gets opposite answers."""
    shares = uneven.Classifier().fit(cebab_reviews(folder)[0]).predict_proba([MIXED])
    print(f"{MIXED!r}:", {name: shares[name][0].round(2).tolist() for name in ASPECTS[:2]})


def new_class(folder, dev):
    """On DynaSent. The early items lose their votes for `mixed`, or for `neutral`, as if it had not been offered."""
    pool, dev_items, test = protocol.parts("dynasent", folder)
    test = dev_items[:300] if dev else test[:500]
    for held_back in ("mixed", "neutral"):
        scores = {}
        for seed in SEEDS:
            drawn = pool[:750][np.random.default_rng(seed + 10 * dev).permutation(750)]
            old, new = drawn[:600], drawn[600:]
            old = old.with_votes_kept(~old.votes["labels"].list.contains(old.classes.index(held_back)))
            ways = {"old votes": old, "new votes": new, "both, unmarked": old.followed_by(new)}
            ways["both, --new-class"] = with_unoffered(old, [held_back]).followed_by(new)
            for way, train in ways.items():
                model = uneven.Classifier(method="frozen", seed=seed).fit(train)
                scores.setdefault(way, []).append(-model.score(test))
        row = {"new class": held_back} | {way: np.mean(kls) for way, kls in scores.items()}
        page.publish("new class", [row], only_print=dev)


RUNS = {"summeval": summeval, "llm-rubric": llm_rubric, "cebab": cebab, "aspects": aspects, "new-class": new_class}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(RUNS))
    parser.add_argument("--dev", action="store_true")
    options = parser.parse_args()
    logging.getLogger("uneven").setLevel(logging.ERROR)
    for name in options.names:
        RUNS[name](options.data, options.dev)
