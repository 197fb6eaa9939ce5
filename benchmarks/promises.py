"""Whether each promise holds, how often it is withheld, and how much is still decided.

    python benchmarks/promises.py DATA [bound] [inspect] [scores] [systems] [plans] [--draws 200] [--cell NAME]

The population is ChaosNLI's SNLI part: an item's 100 votes are its crowd, and its published RoBERTa predictions are the
model. Each draw takes items from it and a few votes for each. A promise is broken in a cell if it fails more often
than it allows, by more than simulation error. `systems` is on SummEval and Arena, and `plans` on tweets.
"""

import argparse
import json
import logging
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import page
import polars as pl
from scipy import optimize, special, stats

import uneven
from uneven.data import draws
from uneven.scoring import metrics
from uneven.scoring.error_bound import fit_error_bound  # `calibrate` would need an encoder for each draw

PEOPLE, MAX_ERRORS, UNVOTED_PER_VOTED = 8, (0.2, 0.3), 3
# How often each promise may fail.
ALLOWED = {
    "20% bound": 0.1,
    "30% bound": 0.1,
    "shares": 0.07,
    "stand-in": 0.05,
    "flags": 0.05,
    "KL": 0.07,
    "accuracy": 0.07,
    "difference": 0.07,
    "plan": 0.1,
    "system": 0.07,
    "gap": 0.07,
    "ranks": 0.05,
    "best": 0.05,
}


class Population(NamedTuple):
    """A row per item: how its whole crowd splits, and what two models predict."""

    shares: np.ndarray
    model: np.ndarray
    rival: np.ndarray


@dataclass(frozen=True)
class Cell:
    votes: int = 3
    items: int = 300
    rarest: float | None = None  # the last class's share of the votes
    copies: int = 1  # ids for each text
    chosen: str | None = None  # two in three voted items are the model's surest: "recorded" or "unrecorded"
    names: tuple[str, ...] = ("a", "b", "c")
    machine: str = "good"


CELLS = {
    **{f"{votes} votes": Cell(votes=votes, items=1000) for votes in range(1, 7)},
    **{f"{items} items": Cell(items=items) for items in (30, 100, 3000)},
    **{f"class of {share:.0%}": Cell(rarest=share) for share in (0.02, 0.1, 0.5)},
    "class of 5%, 100 items, 1 vote": Cell(rarest=0.05, items=100, votes=1),
    "class of 2%, 30 items, 2 votes": Cell(rarest=0.02, items=30, votes=2),
    "5 ids for each text": Cell(items=1000, copies=5),
    "chosen, recorded": Cell(items=1000, chosen="recorded"),
    "chosen, unrecorded": Cell(items=1000, chosen="unrecorded"),
    "renamed classes, 2 votes": Cell(votes=2, names=("z", "y", "x")),
    "useless machine": Cell(machine="random"),
    "biased machine": Cell(machine="biased"),
}


def chaosnli(folder):
    data = uneven.read(folder / "chaosnli/chaosNLI_snli.jsonl")
    stored = json.loads((folder / "chaosnli/predictions/snli_three_models.json").read_text())

    def predicted(name):
        return special.softmax([stored[name][uid]["logits"] for uid in data.ids], axis=1)

    return Population(data.distributions(), predicted("roberta-base_1"), predicted("roberta-base_0"))


class World:
    """A population in which the items are as common as a cell asks."""

    def __init__(self, population, cell):
        self.population, self.cell = population, cell
        last = population.shares[:, -1]

        def tilted(strength):
            return np.exp(strength * last) / np.exp(strength * last).sum()

        strength = optimize.brentq(lambda each: tilted(each) @ last - cell.rarest, -300, 30) if cell.rarest else 0
        self.weights = tilted(strength)

    def draw(self, rng, *, unvoted=False):
        """The rows of the population that were drawn, and those items as `uneven.read` gives them."""
        cell, (shares, model, _) = self.cell, self.population
        texts = cell.items // cell.copies
        rows = rng.choice(len(shares), texts * (1 + UNVOTED_PER_VOTED * unvoted), p=self.weights)
        at_random = texts // 3 if cell.chosen else texts
        surest = at_random + np.argsort(-model[rows[at_random:], 0], kind="stable")[: texts - at_random]
        voted = np.r_[np.arange(at_random), surest]
        names = np.array(cell.names)
        items = pl.DataFrame({"text": [f"text {number:06}" for number in range(len(rows))], "row": rows})
        items = items.with_columns(**{name: names[labels] for name, labels in self.machines(rows, rng).items()})
        chances = rng.random((len(voted), cell.votes, 1))
        votes = pl.DataFrame(
            {
                "text": items["text"].gather(voted.repeat(cell.votes)),
                "annotator": rng.random((len(voted), PEOPLE)).argsort(axis=1)[:, : cell.votes].ravel().astype(str),
                "label": names[(chances > shares[rows[voted], None, :-1].cumsum(axis=2)).sum(axis=2).ravel()],
            }
        )
        if cell.chosen == "recorded":
            is_drawn = pl.row_index() < at_random * cell.votes
            votes = votes.with_columns(drawn=pl.when(is_drawn).then(pl.lit(draws.RANDOM)))
            votes = votes.with_columns(picked=pl.when(~is_drawn).then(pl.lit(draws.CHOSEN)))
        table = items.join(votes, on="text", how="left", maintain_order="left")
        table = pl.concat(table.with_columns(id=pl.col("text") + f"-{copy}") for copy in range(cell.copies))
        data = uneven.read(table, text="text", machine=["machine", "constant"], classes=sorted(cell.names))
        return np.array(data.column("row"), dtype=int), data

    def machines(self, rows, rng):
        shares, model, _ = self.population
        answers = {
            "good": model[rows].argmax(axis=1),
            "random": rng.integers(shares.shape[1], size=len(rows)),
            "biased": np.where(rng.random(len(rows)) < 0.4, 0, model[rows].argmax(axis=1)),
        }
        return {"machine": answers[self.cell.machine], "constant": np.full(len(rows), (self.weights @ shares).argmax())}

    def in_order(self, probabilities):
        """With the columns in the order of the classes' names."""
        return probabilities[:, np.argsort(self.cell.names)]


def bound(world, rng, count):
    """Among the decided items of the whole population, at most so many differ from their whole crowd's majority."""
    shares, model, _ = world.population
    is_wrong = model.argmax(axis=1) != shares.argmax(axis=1)
    for _ in range(count):
        rows, data = world.draw(rng, unvoted=bool(world.cell.chosen))
        for max_error in MAX_ERRORS:
            try:
                is_decided = fit_error_bound(world.in_order(model[rows]), data, max_error).decides(model)
            except uneven.UnevenError:
                yield f"{max_error:.0%} bound", None, 0
            else:
                error = np.average(is_wrong[is_decided], weights=world.weights[is_decided])
                yield f"{max_error:.0%} bound", error > max_error, world.weights[is_decided].sum()


def inspect(world, rng, count):
    """The last class's interval covers, no useless machine stands in, and no honest person is flagged."""
    truth = world.weights @ world.population.shares[:, -1]
    for _ in range(count):
        found = uneven.inspect(world.draw(rng, unvoted=True)[1])
        if share := found.class_shares.get(world.cell.names[-1]):
            sums_to_one = np.isclose(sum(each.estimate for each in found.class_shares.values()), 1)
            yield "shares", not (share.low <= truth <= share.high and sums_to_one), share.high - share.low
        else:
            yield "shares", None, np.nan
        stands_in = {name: record.can_stand_in for name, record in found.machines.items()}
        useless = stands_in["constant"] or (world.cell.machine == "random" and stands_in["machine"])
        yield "stand-in", None if stands_in["machine"] is None else bool(useless), bool(stands_in["machine"])
        is_judged = any(person.kappa is not None for person in found.annotator_records)
        yield "flags", any(person.flag for person in found.annotator_records) if is_judged else None, np.nan


def scores(world, rng, count):
    """The intervals cover what very many such items would score, with as many votes each."""
    if world.cell.chosen:  # `split` keeps such items out of a test set
        return
    shares, model, rival = world.population
    many = rng.choice(len(shares), 500_000, p=world.weights)
    votes = rng.multinomial(world.cell.votes, shares[many]) / world.cell.votes
    is_top = votes == votes.max(axis=1, keepdims=True)
    truths = {
        "KL": metrics.kl(votes, model[many]).mean(),
        "accuracy": (is_top[np.arange(len(many)), model[many].argmax(axis=1)] / is_top.sum(axis=1)).mean(),
        "difference": (metrics.kl(votes, model[many]) - metrics.kl(votes, rival[many])).mean(),
    }
    for seed in range(count):
        rows, data = world.draw(rng)
        both = [uneven.Predictions(data.ids, world.cell.names, each[rows]) for each in (model, rival)]
        found = uneven.evaluate(both, data, seed=seed)
        own = found.results["model"].intervals
        given = {"KL": own["kl"], "accuracy": own["accuracy"], "difference": found.differences[0].intervals["kl"]}
        for name, (low, high) in given.items():
            yield name, not low <= truths[name] <= high if found.has_verdict else None, high - low


def systems(study, count):
    """The intervals cover what all the votes give, all ranks hold together, and so does a verdict."""
    truth = study.truth()
    ranks = {name: 1 + sum(other > score for other in truth.values()) for name, score in truth.items()}
    for seed in range(count):
        try:
            found = uneven.compare(study.draw(np.random.default_rng(seed)), system=study.system)
        except uneven.UnevenError:  # one random draw in a thousand looks like none
            yield from ((promise, None, np.nan) for promise in ("system", "gap", "ranks", "best"))
            continue
        for name, each in found.systems.items():
            yield "system", not each.low <= truth[name] <= each.high, each.high - each.low
        for gap in found.differences:
            yield "gap", not gap.low <= truth[gap.first] - truth[gap.second] <= gap.high, gap.high - gap.low
        ranges = {name: range(each.rank_low, each.rank_high + 1) for name, each in found.systems.items()}
        yield "ranks", any(ranks[name] not in ranges[name] for name in ranks), np.mean(list(map(len, ranges.values())))
        yield "best", found.best and ranks[found.best] > 1, np.nan


def studies(folder):
    from systems import QUESTIONS, arena, summeval

    for judge in (None, "random", "biased"):
        for question in QUESTIONS:
            yield f"{question}, {judge or 'real'} judges", summeval(folder, question, judge)
        yield f"Arena, {judge or 'real'} judges", arena(folder, judge)


def plans(folder, pilot_votes, count):
    """The interval for the score after a round, and the corpus's shares from the items that it leaves voted."""
    import planning

    with tempfile.TemporaryDirectory() as scratch:
        options = argparse.Namespace(data=folder, output=Path(scratch))
        (pool, _, test), encoder = planning.encoded("tweets", options)
        for seed in range(count):
            market = planning.Market(pool, encoder, seed, pilot_votes)
            plan = market.plan(market.pilot, 600)
            votes = planning.bought(plan, market.pilot)
            with_five = uneven.split(test, test=0, multi=len(test), votes_per_item=5, seed=seed).train
            foretold = plan.options[0].score
            score = -market.model(votes).score(with_five)
            yield "plan", not foretold.low <= score <= foretold.high, foretold.high - foretold.low

            marks = {request.position: request.drawn for request in plan.work}
            labels = [np.repeat(pool.classes, counts).tolist() for counts in market.counts(votes)]
            machine = np.array(pool.classes)[market.queue[:, -1]]  # a vote that is not for sale within this budget
            rows = {"text": [f"{at:06}" for at in range(len(pool))], "votes": labels, "machine": machine}
            rows["picked"] = [marks.get(at) for at in range(len(pool))]
            shares = uneven.inspect(uneven.read(pl.DataFrame(rows), machine="machine")).class_shares
            for name, truth in zip(pool.classes, pool.distributions().mean(axis=0), strict=True):
                share = shares.get(name)
                yield (
                    "shares",
                    share and not share.low <= truth <= share.high,
                    share.high - share.low if share else np.nan,
                )


class Outcome(NamedTuple):
    """`worth` is the mean share decided, width of the interval, or share of passes for the cell's own machine."""

    draws: int
    failed: int
    withheld: int
    worth: float
    holds: bool


def outcomes(trials):
    """A trial is a promise's name, whether it failed or else None if it was withheld, and what it was worth."""
    by_promise = defaultdict(list)
    for promise, *trial in trials:
        by_promise[promise].append(trial)
    found = {}
    for promise, own in by_promise.items():
        failed, worths = sum(bool(fails) for fails, _ in own), [worth for _, worth in own if not np.isnan(worth)]
        holds = stats.binom.sf(failed - 1, len(own), ALLOWED[promise]) > 0.01
        found[promise] = Outcome(
            len(own), failed, sum(fails is None for fails, _ in own), np.mean(worths or np.nan), holds
        )
    return found


def report(cell_name, trials):
    found = outcomes(trials)
    for promise, (count, failed, withheld, worth, holds) in found.items():
        shares = f"fails {failed / count:6.1%}  withheld {withheld / count:6.1%}  worth {worth:.3f}"
        print(f"{promise:11}{cell_name:32}{shares}{'' if holds else '  BROKEN'}", flush=True)
    return found


def summary(cells):
    """A row for each promise, over the cells in which it was tried."""
    for promise in (name for name in ALLOWED if any(name in cell for cell in cells)):
        own = [cell[promise] for cell in cells if promise in cell]
        count, failed, withheld = np.array([each[:3] for each in own]).T
        yield {
            "promise": promise,
            "cells": len(own),
            "may fail": f"{ALLOWED[promise]:.0%}",
            "fails": f"{failed.sum() / count.sum():.1%}",
            "in the worst cell": f"{(failed / count).max():.1%}",
            "withheld": f"{withheld.sum() / count.sum():.0%}",
        }


CHECKS = {"bound": bound, "inspect": inspect, "scores": scores}


def cells_of(name, population, options):
    if name == "systems":
        yield from ((title, systems(study, options.draws)) for title, study in studies(options.data))
    elif name == "plans":
        for votes in (150, 800):
            yield f"a pilot of {votes} votes", plans(options.data, votes, options.draws // 5)
    else:
        for seed, title in enumerate(CELLS):
            if title in (options.cell or CELLS):
                yield title, CHECKS[name](World(population, CELLS[title]), np.random.default_rng(seed), options.draws)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=[*CHECKS, "systems", "plans"])
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--cell", action="append", choices=CELLS)
    options = parser.parse_args()
    logging.getLogger("uneven").setLevel(logging.ERROR)
    population, holds = chaosnli(options.data), []
    for name in options.names:
        cells = [report(title, trials) for title, trials in cells_of(name, population, options)]
        page.publish("promises", list(summary(cells)), only_print=bool(options.cell))
        holds += [outcome.holds for cell in cells for outcome in cell.values()]
    sys.exit(not all(holds))
