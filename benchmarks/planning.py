"""The planner, on real votes that are hidden and then revealed as they are bought.

    python benchmarks/planning.py DATA [split] [items] [time] [--seeds 5] [--dev]

Every market starts with the planner's own pilot. Each set is encoded once, so `split` and `items` call the
planner below `uneven.plan`, which would encode it again. `items` needs cleanlab, for ActiveLab.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import protocol

import uneven
from uneven.console import errors_only
from uneven.data.splits import draw_votes
from uneven.io.tools import split_files
from uneven.planning.learner import Learner
from uneven.planning.planner import Planner, Question, forecast_for
from uneven.planning.ranking import AMONG_LABELLED
from uneven.scoring import metrics, posterior
from uneven.studies.catalogue import CHECKPOINTS
from uneven.training import fitting, frozen
from uneven.training.methods import METHODS
from uneven.training.ridge import Axes, Features

ENCODERS = dict.fromkeys(("tweets", "movies"), fitting.DEFAULT_FROZEN_ENCODER) | {"mnli": CHECKPOINTS[0]}
FOR_SALE, FEWEST_TO_SCORE, POOL_ITEMS = 10, 8, 2700
BUDGETS, ITEM_COSTS, FIXED_VOTES = (500, 2000), (0, 5), (1, 2, 3, 5, 10)
ESTIMATED_ITEMS, TOTAL_VOTES = 1000, (1200, 1600, 2000, 2500, 3000, 4000, 5000)


def encoded(name, options):
    """The items for sale and the items that score a model, each with its features."""
    pool, dev, test = protocol.parts(name, options.data)
    pool = pool[pool.votes_per_item >= FOR_SALE + FEWEST_TO_SCORE][:POOL_ITEMS]
    scored = dev if options.dev else test
    found, model, axes = [], None, None
    for part, data in (("pool", pool), ("dev" if options.dev else "test", scored)):
        path = options.output / f"{name}-{part}.npz"
        if not path.exists():
            model = model or fitting.new_model(ENCODERS[name], pool, METHODS["frozen"], uneven.Settings(), 0)
            if part != "pool":
                axes = Axes(*(np.load(options.output / f"{name}-pool.npz")[key] for key in ("centre", "directions")))
            features, axes = frozen.features_of(model, data, axes)
            np.savez(path, **vars(features), **vars(axes))
        found += [data, Features(np.load(path)["places"], np.load(path)["logits"])]
    return found


class Market:
    """Sells each item's first ten votes in a random order. The others are kept for scoring."""

    def __init__(self, pool, features, seed):
        self.pool, self.features, self.seed, rng = pool, features, seed, np.random.default_rng(seed)
        counts = pool.counts.toarray().astype(int)
        self.queue = np.array([rng.permutation(np.repeat(np.arange(len(row)), row))[:FOR_SALE] for row in counts])
        rest = counts - self.counts(np.full(len(pool), FOR_SALE))
        self.truth = rest / rest.sum(axis=1, keepdims=True)
        nothing = np.zeros(len(pool), int)
        self.pilot = nothing + bought(self.question(self.data(nothing), 800).pilot(), len(pool))

    def counts(self, votes):
        sold = np.arange(FOR_SALE) < votes[:, None]
        return np.stack([(sold & (self.queue == label)).sum(axis=1) for label in range(len(self.pool.classes))], 1)

    def data(self, votes):
        return uneven.Annotations.from_counts(
            self.pool.texts, self.counts(votes), classes=self.pool.classes, ordinal=self.pool.ordinal
        )

    def learner(self, votes):
        return Learner.fitted(self.data(votes), self.features, np.random.default_rng(self.seed))

    def question(self, data, budget, goal="distribution", item_cost=0, strategy="gain"):
        return Question(data, budget, goal, item_cost, strategy, FOR_SALE, self.seed)


def bought(plan, items):
    return np.bincount([each.position for each in plan.work], [each.votes for each in plan.work], items).astype(int)


def predicted(learner, features):
    return learner.calibration.apply(features.corrected(learner.correction))


def shares(counts):
    return counts / counts.sum(axis=1, keepdims=True)


def try_splits(market, test, test_features):
    """For each budget and cost: the KL of each way to spend it, and whether the plan's interval held."""
    pilot, size = market.learner(market.pilot), len(market.pool)
    forecast = forecast_for(market.question(pilot.data, 0), pilot)
    # The planner foretells the score on multi items like the pilot's, which have five votes.
    five = shares(
        draw_votes(test.counts.toarray().astype(int), np.full(len(test), 5), np.random.default_rng(market.seed))
    )
    outcomes = {}

    def outcome(added):
        if (key := added.tobytes()) not in outcomes:
            outcomes[key] = predicted(market.learner(market.pilot + added), test_features)
        return outcomes[key]

    for budget, cost in product(BUDGETS, ITEM_COSTS):
        question = market.question(pilot.data, budget, item_cost=cost)
        strategies = ("gain", "random", "uncertainty", *(AMONG_LABELLED if (budget, cost) == (2000, 0) else ()))
        planners = {name: Planner(replace(question, strategy=name), pilot, forecast) for name in strategies}
        plans = {name: planner.plan() for name, planner in planners.items()}
        spreads = {name: bought(plan, size) for name, plan in plans.items()}
        order = planners["random"].shuffled
        spreads |= {votes: question.prices.each(votes, budget, order) for votes in FIXED_VOTES}
        spreads[0] = question.prices.levelled(0 * market.pilot, budget, order)
        kls = {name: metrics.kl(test.distributions(), outcome(added)).mean() for name, added in spreads.items()}
        scores = {
            name: (plans[name].options[0].score, metrics.kl(five, outcome(spreads[name])).mean())
            for name in strategies[:2]
        }
        yield (
            (budget, cost),
            kls | {f"{name} held": each.low <= real <= each.high for name, (each, real) in scores.items()},
        )


def split(options):
    results = defaultdict(list)
    for name in ENCODERS:
        pool, features, test, test_features = encoded(name, options)
        for seed in range(options.seeds):
            for case, figures in try_splits(Market(pool, features, seed), test, test_features):
                results[name, *case].append(figures)
    excess = defaultdict(list)
    for case, runs in results.items():
        means = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
        best = min((0, *FIXED_VOTES), key=means.get)
        print(
            *case, f"best fixed: {best} votes each;", ", ".join(f"{key}: {value:.3f}" for key, value in means.items())
        )
        for key, value in means.items():
            excess[key].append(value if str(key).endswith("held") else value / means[best] - 1)
    means = {key: np.mean(values) for key, values in excess.items()}
    print(
        "KL above the best fixed split, and intervals that held:", {key: f"{value:.1%}" for key, value in means.items()}
    )
    return means["gain"] <= 0.03 and means["gain"] < means[3] and means["gain held"] >= 0.8


def active_lab(market, learner, votes, budget):
    """One more vote for each of the items that score lowest. Votes are anonymous, so each place counts as a person."""
    from cleanlab.multiannotator import get_active_learning_scores

    given = np.where(np.arange(FOR_SALE) < votes[:, None], market.queue, np.nan)[votes > 0, : votes.max()]
    scores, is_new = np.zeros(len(votes)), votes == 0
    with warnings.catch_warnings(action="ignore"):
        scores[~is_new], scores[is_new] = get_active_learning_scores(
            given, learner.probabilities[~is_new], learner.probabilities[is_new] if is_new.any() else None
        )
    return np.isin(np.arange(len(votes)), np.argsort(np.where(votes < FOR_SALE, scores, np.inf))[:budget]).astype(int)


def estimate_errors(market, strategy):
    """The JSD of the model with the votes, after the pilot and after each round."""
    votes = market.pilot
    for total in (*TOTAL_VOTES, None):
        learner = market.learner(votes)
        model = uneven.Predictions(market.pool.ids, market.pool.classes, predicted(learner, market.features))
        yield metrics.jsd(
            market.truth, posterior.with_votes(model, learner.counts, learner.concentration).probabilities
        ).mean()
        if total and strategy == "ActiveLab":
            votes = votes + active_lab(market, learner, votes, total - votes.sum())
        elif total:
            question = market.question(learner.data, int(total - votes.sum()), "items", strategy=strategy)
            votes = votes + Planner(question, learner, forecast_for(question, learner)).recommended()


def items(options):
    needed = defaultdict(list)
    for name in ENCODERS:
        pool, features, *_ = encoded(name, options)
        chosen = np.arange(len(pool))[-ESTIMATED_ITEMS:] if options.dev else np.arange(len(pool))[:ESTIMATED_ITEMS]
        markets = [Market(pool[chosen], features[chosen], seed) for seed in range(options.seeds)]
        raw = {
            votes: np.mean(
                [metrics.jsd(each.truth, shares(each.counts(np.full(len(chosen), votes)))).mean() for each in markets]
            )
            for votes in (2, 5)
        }
        spent = np.array([markets[0].pilot.sum(), *TOTAL_VOTES])
        print(f"{name}: raw votes give {raw[2]:.3f} with two each and {raw[5]:.3f} with five. At {spent} votes:")
        for strategy in ("gain", "random", "ActiveLab"):
            errors = np.mean([list(estimate_errors(market, strategy)) for market in markets], axis=0)
            share = np.interp(-raw[5], -np.minimum.accumulate(errors), spent, right=np.inf) / (5 * len(chosen))
            needed[strategy].append(share)
            print(f"  {strategy}: {errors.round(3)}; it matches five with {share:.0%} of their votes", flush=True)
    print("On average:", {strategy: f"{np.mean(each):.0%}" for strategy, each in needed.items()})
    return np.mean(needed["gain"]) <= 0.6


def timed(options):
    pool = protocol.parts("movies", options.data).pool[:5000]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "votes.jsonl"
        split_files.write(uneven.split(pool, test=0, single=1500, multi=300, votes_per_item=5).train, path)
        start = time.perf_counter()
        command = ["plan", path, "--budget", "2000", "-o", Path(folder) / "todo.csv"]
        subprocess.run([sys.executable, "-m", "uneven", *command], check=True)
    print(f"Planning over {len(pool):,} items took {(seconds := time.perf_counter() - start):.0f} s (target 120 s).")
    return seconds <= 120


if __name__ == "__main__":
    checks = {"split": split, "items": items, "time": timed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(checks))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--dev", action="store_true", help="score on dev items, for making choices")
    parser.add_argument("-o", "--output", type=Path, default=Path("studies/planning"), help="keeps the encoded items")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    with errors_only():
        met = [checks[name](options) for name in options.names]
    sys.exit(not all(met))
