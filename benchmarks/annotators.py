"""Whether the checks on annotators, groups and single votes can be trusted.

    python benchmarks/annotators.py DATA [flags] [groups] [doubtful]

`doubtful` needs cleanlab, as a peer.
"""

import argparse
import logging
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import page
import polars as pl
import protocol
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold

import uneven

PLANTED_VOTES, ROUNDS = 50, 200
SHUFFLES = 400
NLI_CHECKPOINT = "cross-encoder/nli-deberta-v3-xsmall"
CROWDS = {
    "dynasent": ("dynasent/round01-yelp-dev.jsonl", {}),
    "RTE": ("layouts/rte-long-with-gold.csv", {}),
    "MD-Agreement": ("lewidi/MD-Agreement_dev.json.gz", {}),
    "CSC": ("lewidi/CSC_test.json.gz", {"ordinal": True}),
    "prompts": ("alttest/10k_prompts_human.csv.gz", {"ordinal": True}),
}


def named_votes(data):
    """A row per vote, with the label as its position among the classes."""
    names = data.annotators["name"].gather(data.votes["annotator"])
    return data.votes.select(id="item", annotator=names, label=pl.col("labels").list.first().cast(int))


def careful_people(data):
    """The upper half by kappa. Real crowds have guessers too, and a guess that is turned round is still a guess."""
    people = [person for person in uneven.inspect(data).annotator_records if person.kappa is not None]
    return [person.name for person in sorted(people, key=lambda person: -person.kappa)[: len(people) // 2]]


def planted(votes, data, careful, rng):
    """People who take over the votes of `careful` people and change them, or who ignore the items."""
    classes = len(data.classes)
    changes = {
        "random": lambda labels: rng.integers(classes, size=len(labels)),
        "random, as often as the crowd": lambda labels: rng.choice(votes["label"], len(labels)),
        "minority": lambda labels: classes - 1 - labels,
    }
    if data.ordinal:
        changes["shifted"] = lambda labels: (labels + rng.choice([-1, 1])).clip(0, classes - 1)
    rows = votes.with_row_index().sample(fraction=1, shuffle=True, seed=rng.integers(1e9).item())
    rows = (
        rows.filter(pl.len().over("id") > 1, pl.col("annotator").is_in(careful))
        .unique("id", keep="first", maintain_order=True)["index"]
        .to_numpy()
    )
    names, labels = votes["annotator"].to_numpy().copy(), votes["label"].to_numpy().copy()
    for place, kind in enumerate(changes):
        own = rows[place * PLANTED_VOTES :][:PLANTED_VOTES]
        names[own], labels[own] = f"{kind}#planted", changes[kind](labels[own])
    return votes.with_columns(annotator=pl.Series(names, dtype=pl.String), label=labels)


def flags(folder):
    met = True
    for name, (path, options) in CROWDS.items():
        data, rng = uneven.read(folder / path, **options), np.random.default_rng(0)
        careful, people, called_random = careful_people(data), Counter(), Counter()
        for _ in range(ROUNDS):
            mixed = uneven.read(planted(named_votes(data), data, careful, rng), **options)
            for person in uneven.inspect(mixed).annotator_records:
                if "#" in person.name:
                    people[person.name.partition("#")[0]] += 1
                    called_random[person.name.partition("#")[0]] += person.flag == "random"
        rates = {kind: called_random[kind] / people[kind] for kind in sorted(people)}
        shown = {kind: f"{rates[kind]:.1%}" if kind in rates else None for kind in ("random", "minority", "shifted")}
        page.publish("flags", [{"crowd": name} | {f"{kind} person": rate for kind, rate in shown.items()}])
        met &= all(rate >= 0.9 if kind.startswith("random") else rate <= 0.02 for kind, rate in rates.items())
    return met


def groups(folder):
    """Groups that are drawn by lot differ only by chance."""
    met = True
    for name, (path, options) in CROWDS.items():
        data, rng = uneven.read(folder / path, **options), np.random.default_rng(0)
        votes, names = named_votes(data), data.annotators["name"]
        found = []
        for shuffle in range(SHUFFLES):
            teams = rng.permutation(np.arange(len(names)) % (2 + shuffle % 2)).astype(str)
            grouped = uneven.read(votes, annotators=pl.DataFrame({"name": names, "team": teams}), **options)
            found.append(uneven.inspect(grouped, by="team").groups["team"].differs)
        print(f"{name}: a difference in {np.mean(found):.1%} of {SHUFFLES} shuffles", flush=True)
        met &= np.mean(found) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / SHUFFLES)
    return met


def doubtful(folder):
    """A pair of item and label is an error only if every vote for it is a slip."""
    from cleanlab.multilabel_classification.rank import get_label_quality_scores_per_class

    data = uneven.read(folder / "varierr/votes.csv.gz", task="tick")
    marks = pl.read_csv(folder / "varierr/errors.csv")

    def precision(votes):
        rows = pl.DataFrame(
            [(vote.id, vote.label, vote.probability) for vote in votes], marks.columns[:3], orient="row"
        )
        pairs = rows.group_by("id", "label").agg(doubt=pl.nth(2).product())
        doubts = marks.join(pairs, on=["id", "label"], how="left", maintain_order="left")["doubt"].fill_null(0)
        return 100 * average_precision_score(marks["is_error"], doubts)

    with_model, predicted = [], np.empty((len(data), len(data.classes)))
    for others, own in KFold(5, shuffle=True, random_state=0).split(data):
        model = uneven.Classifier(method="frozen", encoder=NLI_CHECKPOINT).fit(data[others])
        predicted[own] = model.predict_proba(data[own])
        with_model += uneven.inspect(data[own], model=model).doubtful_votes

    given = [np.flatnonzero(row).tolist() for row in protocol.counts_of(data, data.classes)]
    quality = get_label_quality_scores_per_class(given, predicted)
    cells = [data.ids.index(each) for each in marks["id"]], [data.classes.index(each) for each in marks["label"]]
    figures = {
        "the vote count": 100 * average_precision_score(marks["is_error"], -marks["count_round_1"]),
        "votes and effects": precision(uneven.inspect(data).doubtful_votes),
        "with a model": precision(with_model),
        "cleanlab, with the same model": 100 * average_precision_score(marks["is_error"], -quality[cells]),
    }
    print("VariErr, average precision: " + "; ".join(f"{name} {value:.1f}" for name, value in figures.items()))
    return figures["with a model"] >= 46


if __name__ == "__main__":
    checks = {"flags": flags, "groups": groups, "doubtful": doubtful}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(checks))
    options = parser.parse_args()
    logging.getLogger("uneven").setLevel(logging.ERROR)
    met = [checks[name](options.data) for name in options.names]
    sys.exit(not all(met))
