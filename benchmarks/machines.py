"""What machines' answers add to people's votes, against the targets.

    python benchmarks/machines.py DATA [politeness] [shares] [chaosnli] [--seeds 3] [--dev]

`shares` needs ppi-python, as a peer.
"""

import argparse
import logging
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import page
import polars as pl
import protocol
from scipy import stats

import uneven

NLI_CHECKPOINT = "cross-encoder/nli-deberta-v3-xsmall"
NLI_TARGETS = {"snli": (0.152, 0.122, 0.81), "mnli": (0.145, 0.102, 0.74)}
ACCURACY_NOISE = 0.02
SHARE_DRAWS = 500


def politeness_rows(folder):
    """Each request with its votes, GPT-4o's answer, and those of two useless machines."""
    votes = pl.read_csv(folder / "politeness/votes.csv.gz").group_by("id").agg(votes="label")
    items = pl.read_csv(folder / "politeness/items.csv.gz").join(votes, on="id", maintain_order="left")
    at_random = np.random.default_rng(0).choice(["impolite", "neutral", "polite"], len(items))
    return items.with_columns(random=pl.Series(at_random), constant=pl.lit("polite"))


def politeness(options):
    rows = politeness_rows(options.data)
    pool, scored = rows[500:-1000], rows[:500] if options.dev else rows[-1000:]
    scored = uneven.read(scored.drop("random", "constant"), label="votes", machine="gpt4o")

    def trained(voted, machine, seed):
        has_votes = pl.Series(np.random.default_rng(seed).permutation(len(pool)) < voted)
        columns = ["id", "text", pl.when(has_votes).then("votes"), pl.col(f"^{machine}.*$")]
        data = uneven.read(pool.select(columns), label="votes", machine=machine or ())
        return uneven.Classifier(method="frozen", seed=seed).fit(data)

    kls = defaultdict(list)
    for seed in range(options.seeds):
        for voted in (150, 500, 1500):
            kls[f"{voted} items with votes"].append(-trained(voted, None, seed).score(scored))
        for machine in ("random", "constant", "gpt4o"):
            model = trained(150, machine, seed)
            kls[f"150 and {machine}"].append(-model.score(scored))
        kls["with the answer"].append(uneven.evaluate(model, scored, machine="gpt4o").results["model"].kl)
    means = {name: np.mean(each) for name, each in kls.items()}
    rows = [{"trained on": name, "seeds": options.seeds, "KL": mean} for name, mean in means.items()]
    page.publish("machines", rows, only_print=options.dev)
    does_no_harm = max(means["150 and random"], means["150 and constant"]) <= means["150 items with votes"] + 0.01
    return does_no_harm and means["150 and gpt4o"] <= 0.444 and means["with the answer"] <= 0.410


def shares(options):
    """Coverage and width of the interval for `polite`, when a random few of the items keep their votes."""
    from ppi_py import ppi_mean_ci

    data = uneven.read(politeness_rows(options.data).drop("random", "constant"), label="votes", machine="gpt4o")
    people = data.distributions()[:, data.classes.index("polite")]
    machine = (pl.read_csv(options.data / "politeness/items.csv.gz")["gpt4o"] == "polite").to_numpy().astype(float)
    rng, met = np.random.default_rng(0), True
    for voted in (50, 150, 500):
        draws = []
        for _ in range(SHARE_DRAWS):
            has_votes = rng.permutation(len(data)) < voted
            found = uneven.inspect(data.with_votes_kept(pl.Series(has_votes).gather(data.votes["item"])))
            if not (ours := found.class_shares.get("polite")):
                draws.append([np.nan] * 4 + [True])
                continue
            peer = ppi_mean_ci(people[has_votes], machine[has_votes], machine[~has_votes], alpha=0.05)
            alone = np.ptp(stats.t.interval(0.95, voted - 1, scale=stats.sem(people[has_votes])))
            gap = np.abs(np.ravel(peer) - [ours.low, ours.high]).max()
            covers = ours.low <= people.mean() <= ours.high
            draws.append([covers, ours.high - ours.low, alone, gap, False])
        coverage, width, alone, gap, warned = np.nanmean(draws, axis=0)
        row = {"voted items": voted, "covers the people's share": f"{coverage:.1%}", "width": width}
        page.publish("shares", [row | {"from the votes alone": alone, "withheld": f"{warned:.1%}"}])
        print(f"The ends differ from ppi-python's by {gap:.4f}.")
        met &= coverage >= 0.93 and width < alone
    return met


def chaosnli(options):
    met, machines = True, ["stated", "sampled"]
    for name, (jsd, kl, accuracy) in NLI_TARGETS.items():
        files = [options.data / "chaosnli" / each for each in (protocol.CHAOSNLI[name][0], "llm_answers.csv.gz")]
        data = uneven.read(*files, machine=machines)
        dev, pool, test = data[:100], data[100:-500], data[-500:]
        runs = []
        for seed in range(options.seeds):
            train = uneven.split(pool, test=0, multi=500, seed=seed).train
            model = uneven.Classifier(encoder=NLI_CHECKPOINT, seed=seed).fit(train[train.labelled])
            scored = dev if options.dev else test
            both = {"without": model, "with": model.predictions(scored, machine=machines)}
            results = uneven.evaluate(both, scored).results
            runs.append([[results[key].jsd, results[key].kl, results[key].accuracy] for key in both])
        without, found = np.mean(runs, axis=0)
        print(f"{name}: {found.round(4)} with the answers, {without.round(4)} without", flush=True)
        met &= found[0] <= jsd and found[1] <= kl and found[2] >= accuracy - ACCURACY_NOISE
    return met


if __name__ == "__main__":
    checks = {"politeness": politeness, "shares": shares, "chaosnli": chaosnli}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(checks))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--dev", action="store_true", help="score on dev items, for making choices")
    options = parser.parse_args()
    logging.getLogger("uneven").setLevel(logging.ERROR)
    met = [checks[name](options) for name in options.names]
    sys.exit(not all(met))
