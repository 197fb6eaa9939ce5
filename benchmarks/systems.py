"""`compare` on real votes that are hidden, against the result from all of them.

    python benchmarks/systems.py DATA [worth] [settle] [scale] [--draws 200]

`worth` also runs ppi-python, as a peer, if it is installed. benchmarks/promises.py checks the intervals.
"""

import argparse
import importlib.util
import logging
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import page
import polars as pl
from scipy import special, stats

import uneven

QUESTIONS = ("coherence", "consistency", "fluency", "relevance")
EXPERTS = ["expert_1", "expert_2", "expert_3"]
SUMMEVAL_JUDGES = ["gemini_flash", "gemini_pro", "gpt-4o", "llama-31", "gpt-4o-mini", "mistral-v03"]
ARENA_JUDGES = ["gpt-4-0125-preview", "claude-3-opus-20240229", "gpt-3.5-turbo"]
TARGETS = {"SummEval": (1.5, 0.70), "Arena": (3, 0.91)}


class Study(NamedTuple):
    """Fully voted items. `voted` is how many keep their votes: for ratings, of each system."""

    data: uneven.Annotations
    system: list[str]
    voted: int

    def truth(self):
        return {name: each.from_votes for name, each in uneven.compare(self.data, system=self.system).systems.items()}

    def draw(self, rng):
        rows = pl.DataFrame({"system": self.data.column(self.system[0]), "lot": rng.random(len(self.data))})
        rank = pl.col("lot").rank().over("system") if len(self.system) == 1 else pl.col("lot").rank()
        is_kept = rows.select(rank <= self.voted).to_series()
        return self.data.with_votes_kept(is_kept.gather(self.data.votes["item"]))


def summeval(folder, question, judge=None, voted=10):
    """`judge` is `random` or `biased`, in place of the six LLMs. The second is GPT-4o with a point added for M11."""
    rows = pl.read_csv(folder / "summeval/ratings.csv.gz").filter(question=question).with_row_index("id")
    lots = np.random.default_rng(0).integers(1, 6, len(rows))
    rows = rows.with_columns(random=lots, biased=pl.col("gpt-4o") + (pl.col("system") == "M11"))
    judges = SUMMEVAL_JUDGES if judge is None else [judge] * (judge != "none")
    rows = rows.select("id", "article", "system", *EXPERTS, *judges)
    return Study(uneven.read(rows, label=EXPERTS, machine=judges, group="article"), ["system"], voted)


def arena(folder, judge=None, voted=1000):
    """The biased judge is GPT-4, but gives alpaca-13b every battle."""
    rows = pl.read_csv(folder / "arena/battles.csv.gz").rename({"num": "id"})
    biased = pl.col(ARENA_JUDGES[0])
    for side in ("model_a", "model_b"):
        biased = pl.when(pl.col(side) == "alpaca-13b").then(pl.lit(side)).otherwise(biased)
    rows = rows.with_columns(random=np.random.default_rng(0).choice(["model_a", "model_b"], len(rows)), biased=biased)
    judges = ARENA_JUDGES if judge is None else [judge] * (judge != "none")
    rows = rows.select("id", "model_a", "model_b", "human", *judges)
    return Study(uneven.read(rows, label="human", machine=judges), ["model_a", "model_b"], voted)


def errors(study, draws):
    """For the votes alone and for the estimate: the mean squared error, and Kendall's tau."""
    truth, found = study.truth(), []
    for seed in range(draws):
        systems = uneven.compare(study.draw(np.random.default_rng(seed)), system=study.system).systems
        ways = [[getattr(systems[name], way) for name in truth] for way in ("from_votes", "estimate")]
        found.append([_against(way, list(truth.values())) for way in ways])
    return np.mean(found, axis=0)


def peer_errors(study, draws):
    """ppi-python on each system, with the six judges' mean: squared error, tau, and how often its interval covers."""
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    truth, system, found = study.truth(), np.array(study.data.column("system")), []
    answers = study.data.machine_answers.with_columns(pl.col("labels").list.first().cast(float))
    judges = answers.group_by("item").agg(pl.col("labels").mean()).sort("item")["labels"].to_numpy()
    people = study.data.distributions() @ np.array(study.data.classes, dtype=float)
    for seed in range(draws):
        voted = study.draw(np.random.default_rng(seed)).labelled
        parts = [
            (people[own & voted], judges[own & voted], judges[own & ~voted]) for own in (system == n for n in truth)
        ]
        estimates = [ppi_mean_pointestimate(*part).item() for part in parts]
        low, high = np.array([np.ravel(ppi_mean_ci(*part, alpha=0.05)) for part in parts]).T
        values = np.array(list(truth.values()))
        found.append([*_against(estimates, values), np.mean((low <= values) & (values <= high))])
    return np.nanmean(found, axis=0)


def _against(scores, truth):
    return np.mean(np.subtract(scores, truth) ** 2), stats.kendalltau(scores, truth).statistic


def worth(options):
    met = True
    studies = {
        "SummEval": lambda judge: [summeval(options.data, question, judge) for question in QUESTIONS],
        "Arena": lambda judge: [arena(options.data, judge)],
    }
    for name, made in studies.items():
        found = {
            judge: np.mean([errors(study, options.draws) for study in made(judge)], axis=0)
            for judge in (None, "none", "random")
        }
        (alone, alone_tau), (ours, tau) = found[None]
        cost = found["random"][1, 0] / found["none"][1, 0] - 1
        ways = {
            "the votes alone": (alone, alone_tau),
            "`compare`, with no judge": found["none"][1],
            "`compare`, with a random judge": found["random"][1],
            "`compare`, with the LLMs": (ours, tau),
        }
        met &= alone / ours >= TARGETS[name][0] and tau >= TARGETS[name][1] and cost <= 0.1
        if name == "SummEval" and importlib.util.find_spec("ppi_py"):
            *ways["ppi-python, with the LLMs' mean"], covers = np.mean(
                [peer_errors(study, options.draws) for study in made(None)], axis=0
            )
            print(f"ppi-python's intervals cover {covers:.1%}.")
        rows = [
            {"set": name, "estimate": way, "worth": f"{alone / error:.2f}", "Kendall's tau": own_tau}
            for way, (error, own_tau) in ways.items()
        ]
        page.publish("systems", rows, keys=2)
    for voted in (5, 20, 80):
        study = summeval(options.data, "coherence", "biased", voted)
        draws = [study.draw(np.random.default_rng(seed)) for seed in range(options.draws)]
        mean = np.mean([uneven.compare(data, system="system").systems["M11"].estimate for data in draws])
        print(f"A judge that adds a point, {voted} voted: the estimate is off by {mean - study.truth()['M11']:+.2f}")
    return met


def settle(options):
    """How often the advised number of votes settles it, when the gap really is as it looked."""
    rng, settled = np.random.default_rng(0), []

    def compared(voted, gap, items):
        system = np.arange(items) % 2
        quality = rng.normal(0, 1, items) + gap * system
        votes, judge = (np.clip(quality + rng.normal(0, 0.6, items), -4, 4).round(1) for _ in range(2))
        rows = {
            "id": range(items),
            "system": system,
            "llm": judge,
            "label": pl.Series(votes).head(voted).extend_constant(None, items - voted),
        }
        return uneven.compare(uneven.read(pl.DataFrame(rows), machine="llm"), system="system")

    while len(settled) < options.draws:
        first = compared(100, 0.25, 3000)
        if first.more_voted_items and first.more_voted_items < 2900:
            again = compared(100 + first.more_voted_items, first.differences[0].estimate, 3000)
            settled.append(again.best == "1")
    print(f"The advised votes settled it in {np.mean(settled):.0%} of {len(settled)} runs, where 80% is meant.")
    return 0.7 <= np.mean(settled) <= 0.95


def scale(options):
    rng, count = np.random.default_rng(0), 1_000_000
    strengths, (first, second) = rng.normal(0, 1, 100), rng.integers(100, size=(2, count))
    chances = special.expit(strengths[first] - strengths[second])
    human, llm = (np.where(rng.random(count) < chances, "model_a", "model_b") for _ in range(2))
    rows = pl.DataFrame({"id": range(count), "model_a": first, "model_b": second, "winner": human, "llm": llm})
    with tempfile.TemporaryDirectory() as scratch:
        rows.with_columns(
            pl.format("system {}", pl.col(side)).alias(side) for side in ("model_a", "model_b")
        ).write_csv(path := Path(scratch, "battles.csv"))
        command = ["compare", path, "--label=winner", "--machine=llm", "--system=model_a", "--system=model_b"]
        start = time.monotonic()
        subprocess.run([sys.executable, "-m", "uneven", *command], check=True, capture_output=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, gigabytes = time.monotonic() - start, used.ru_maxrss / 1e6
    print(f"A million battles: {seconds:.0f} s ({used.ru_utime + used.ru_stime:.0f} s of CPU), {gigabytes:.2f} GB")
    return seconds <= 30 and gigabytes <= 1.5


if __name__ == "__main__":
    checks = {"worth": worth, "settle": settle, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(checks))
    parser.add_argument("--draws", type=int, default=200)
    options = parser.parse_args()
    logging.getLogger("uneven").setLevel(logging.ERROR)
    met = [checks[name](options) for name in options.names]
    sys.exit(not all(met))
