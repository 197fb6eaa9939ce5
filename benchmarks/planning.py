"""The planner, on real votes that are hidden and then revealed as they are bought.

    python benchmarks/planning.py DATA [split] [items] [time] [--seeds 3] [--dev]

Every market starts with the planner's own pilot. Each set is encoded once, as `lookup.py` describes.
`items` needs cleanlab, for ActiveLab.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import protocol
from lookup import write_lookup

import uneven

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENCODERS = {"tweets": SMALL_ENCODER, "movies": SMALL_ENCODER, "mnli": "cross-encoder/nli-MiniLM2-L6-H768"}
FOR_SALE, FEWEST_TO_SCORE, POOL_ITEMS, PILOT_VOTES = 10, 8, 2700, 800
BUDGETS, ITEM_COSTS, FIXED_VOTES = (500, 2000), (0, 5), (0, 1, 2, 3, 5, 10)
STRATEGIES, PAPER_STRATEGIES = ("gain", "random", "uncertainty"), ("ambiguous", "hard", "easy")
ESTIMATED_ITEMS, VOTES_PER_ITEM = 1000, (1.2, 1.6, 2, 2.5, 3, 4, 5)


class Encoded(NamedTuple):
    """A set's parts with numbers for texts, and the encoder that knows those."""

    parts: protocol.Parts
    encoder: Path


def encoded(name, options):
    pool, dev, test = protocol.parts(name, options.data)
    pool = pool[pool.votes_per_item >= FOR_SALE + FEWEST_TO_SCORE][:POOL_ITEMS]
    if not (folder := options.output / name).exists():
        write_lookup(ENCODERS[name], pool.texts + dev.texts + test.texts, folder)
    numbered, start = [], 0
    for part in (pool, dev, test):
        texts, counts = map(str, range(start, start + len(part))), protocol.counts_of(part, pool.classes)
        numbered.append(uneven.Annotations.from_counts(texts, counts, classes=pool.classes, ordinal=pool.ordinal))
        start += len(part)
    return Encoded(protocol.Parts(*numbered), folder)


class Market:
    """Sells each item's first ten votes in a random order. The others are kept for scoring.

    `votes` always says how many each item has been given so far.
    """

    def __init__(self, pool, encoder, seed, pilot_votes=PILOT_VOTES):
        self.pool, self.encoder, self.seed = pool, encoder, seed
        rng, counts = np.random.default_rng(seed), protocol.counts_of(pool, pool.classes)
        self.queue = np.array([rng.permutation(np.repeat(np.arange(len(row)), row))[:FOR_SALE] for row in counts])
        self.unsold = protocol.with_counts(pool, counts - self.counts(np.full(len(pool), FOR_SALE)))
        nothing = np.zeros(len(pool), int)
        self.pilot = bought(self.plan(nothing, pilot_votes), nothing)

    def counts(self, votes):
        sold = np.arange(FOR_SALE) < votes[:, None]
        return np.stack([(sold & (self.queue == label)).sum(axis=1) for label in range(len(self.pool.classes))], 1)

    def data(self, votes):
        return protocol.with_counts(self.pool, self.counts(votes))

    def model(self, votes):
        return uneven.Classifier(encoder=self.encoder, method="frozen", seed=self.seed).fit(self.data(votes))

    def plan(self, votes, budget, **options):
        fixed = {"max_votes": FOR_SALE, "encoder": self.encoder, "seed": self.seed}
        return uneven.plan(self.data(votes), budget=int(budget), **fixed, **options)

    def fixed_split(self, each, budget, item_cost):
        """After the pilot, so many votes for each new item. The rest go to the labelled items with fewest."""
        votes, order = self.pilot.copy(), np.random.default_rng(self.seed).permutation(len(self.pool))
        new = order[votes[order] == 0][: budget // (each + item_cost) if each else 0]
        votes[new] = each
        for _ in range(budget - len(new) * (each + item_cost)):
            is_open = (votes[order] > 0) & (votes[order] < FOR_SALE)
            if is_open.any():
                votes[order[np.where(is_open, votes[order], FOR_SALE).argmin()]] += 1
        return votes


def bought(plan, votes):
    votes = votes.copy()
    for request in plan.work:
        votes[request.position] += request.votes
    return votes


def try_splits(market, test, budget, cost):
    """The KL of each way to spend the budget, and whether the plan's interval held."""
    kls = {each: -market.model(market.fixed_split(each, budget, cost)).score(test) for each in FIXED_VOTES}
    for strategy in STRATEGIES + (PAPER_STRATEGIES if (budget, cost) == (2000, 0) else ()):
        plan = market.plan(market.pilot, budget, item_cost=cost, strategy=strategy)
        model = market.model(bought(plan, market.pilot))
        kls[strategy] = -model.score(test)
        if strategy == "gain":
            # The planner foretells the score on multi items like the pilot's, which have five votes.
            with_five = uneven.split(test, test=0, multi=len(test), votes_per_item=5, seed=market.seed).train
            foretold = plan.options[0].score
            held = foretold.low <= -model.score(with_five) <= foretold.high
    return kls, held


def split(options):
    excess, intervals_held = defaultdict(list), []
    for name in options.sets or ENCODERS:
        (pool, dev, test), encoder = encoded(name, options)
        markets = [Market(pool, encoder, seed) for seed in range(options.seeds)]
        for budget, cost in product(BUDGETS, ITEM_COSTS):
            tried = [try_splits(market, dev if options.dev else test, budget, cost) for market in markets]
            intervals_held += [held for _, held in tried]
            means = {way: np.mean([kls[way] for kls, _ in tried]) for way in tried[0][0]}
            best = min(FIXED_VOTES, key=means.get)
            shown = ", ".join(f"{way}: {kl:.3f}" for way, kl in means.items())
            print(f"{name}, {budget} votes, items at {cost}. Best fixed: {best} votes each; {shown}", flush=True)
            for way, kl in means.items():
                excess[way].append(kl / means[best] - 1)
    means = {way: np.mean(values) for way, values in excess.items()}
    print("KL above the best fixed split:", {way: f"{value:.1%}" for way, value in means.items()})
    print(f"The interval held in {sum(intervals_held)} of {len(intervals_held)} runs.")
    return means["gain"] <= 0.03 and means["gain"] < means[3] and np.mean(intervals_held) >= 0.8


def active_lab(market, model, votes, budget):
    """One more vote for each of the items that score lowest. Votes are anonymous, so each place counts as a person."""
    from cleanlab.multiannotator import get_active_learning_scores

    given = np.where(np.arange(FOR_SALE) < votes[:, None], market.queue, np.nan)[votes > 0, : votes.max()]
    probabilities, is_new = model.predict_proba(market.pool), votes == 0
    probabilities[~is_new] = cross_validated(market, votes)
    scores = np.zeros(len(votes))
    with warnings.catch_warnings(action="ignore"):
        scores[~is_new], scores[is_new] = get_active_learning_scores(
            given, probabilities[~is_new], probabilities[is_new] if is_new.any() else None
        )
    votes = votes.copy()
    votes[np.argsort(np.where(votes < FOR_SALE, scores, np.inf))[:budget]] += 1
    return votes


def cross_validated(market, votes, folds=3):
    """ActiveLab asks for each labelled item's prediction from a model that did not see it."""
    labelled = np.flatnonzero(votes)
    probabilities = np.zeros((len(labelled), len(market.pool.classes)))
    for fold in range(folds):
        without = votes.copy()
        without[labelled[fold::folds]] = 0
        probabilities[fold::folds] = market.model(without).predict_proba(market.pool[labelled[fold::folds]])
    return probabilities


def estimate_errors(market, strategy):
    """The JSD of the model with the votes, after the pilot and after each round."""
    votes, errors = market.pilot, []
    for per_item in (*VOTES_PER_ITEM, None):
        model = market.model(votes)
        estimates = model.predictions(market.data(votes), with_votes=True)
        errors.append(protocol.jsd(estimates.probabilities, market.unsold))
        if per_item is None:
            break
        budget = round(per_item * len(votes)) - votes.sum()
        if strategy == "ActiveLab":
            votes = active_lab(market, model, votes, budget)
        else:
            votes = bought(market.plan(votes, budget, goal="items", strategy=strategy), votes)
    return errors


def raw_error(market, each):
    return protocol.jsd(market.counts(np.full(len(market.pool), each)) / each, market.unsold)


def estimated_items(name, parts, options):
    """Those for choosing and those for reporting have no item in common."""
    if name == "mnli":  # its pool is too small to halve, so its test items serve
        return parts.pool if options.dev else parts.test
    return parts.pool[-ESTIMATED_ITEMS:] if options.dev else parts.pool[:ESTIMATED_ITEMS]


def items(options):
    needed = defaultdict(list)
    for name in options.sets or ENCODERS:
        parts, encoder = encoded(name, options)
        chosen = estimated_items(name, parts, options)
        pilot_votes = PILOT_VOTES * len(chosen) // ESTIMATED_ITEMS
        markets = [Market(chosen, encoder, seed, pilot_votes) for seed in range(options.seeds)]
        raw = {each: np.mean([raw_error(market, each) for market in markets]) for each in (2, 5)}
        spent = np.array([markets[0].pilot.mean(), *VOTES_PER_ITEM])
        print(f"{name}: raw votes give {raw[2]:.3f} with two each and {raw[5]:.3f} with five. At {spent} per item:")
        for strategy in ("gain", "random", "ActiveLab"):
            errors = np.mean([estimate_errors(market, strategy) for market in markets], axis=0)
            share = np.interp(-raw[5], -np.minimum.accumulate(errors), spent, right=np.inf) / 5
            needed[strategy].append(share)
            print(f"  {strategy}: {errors.round(3)}; it matches five with {share:.0%} of their votes", flush=True)
    print("On average:", {strategy: f"{np.mean(each):.0%}" for strategy, each in needed.items()})
    return np.mean(needed["gain"]) <= 0.6


def timed(options):
    pool = protocol.parts("movies", options.data).pool[:5000]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "votes.jsonl"
        protocol.write(uneven.split(pool, test=0, single=1500, multi=300, votes_per_item=5).train, path)
        start = time.perf_counter()
        command = ["plan", path, "--ordinal", "--budget", "2000", "-o", Path(folder) / "todo.csv"]
        subprocess.run([sys.executable, "-m", "uneven", *command], check=True)
    print(f"Planning over {len(pool):,} items took {(seconds := time.perf_counter() - start):.0f} s (target 120 s).")
    return seconds <= 120


if __name__ == "__main__":
    checks = {"split": split, "items": items, "time": timed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(checks))
    parser.add_argument("--set", action="append", dest="sets", choices=ENCODERS, help="only these")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--dev", action="store_true", help="score on dev items, for making choices")
    parser.add_argument("-o", "--output", type=Path, default=Path("studies/planning"), help="keeps the encoded items")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    logging.getLogger("uneven").setLevel(logging.ERROR)
    met = [checks[name](options) for name in options.names]
    sys.exit(not all(met))
