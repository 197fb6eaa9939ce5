"""How to spend the next votes, and on which items."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from uneven.data import draws
from uneven.data.annotations import Annotations
from uneven.data.joint import columns_of, joined
from uneven.data.machines import machine_names
from uneven.data.new_classes import late_votes
from uneven.data.types import Bools, Floats, Ints
from uneven.planning.curves import WIDENING, Curves, effective_votes
from uneven.planning.item_estimates import ItemEstimates
from uneven.planning.learner import Learner
from uneven.planning.machines import with_machines
from uneven.planning.ranking import AMONG_LABELLED, STRATEGIES, ranked
from uneven.planning.results import ONE_EACH, RECOMMENDED, THREE_EACH, Estimate, Option, Plan, Request
from uneven.planning.spending import MULTI_VOTES, Allocator
from uneven.predictor import linear_scorer
from uneven.predictor.model import Model
from uneven.predictor.rubric import AnyModel
from uneven.scoring.posterior import INTERVAL
from uneven.support.console import about
from uneven.support.errors import UnevenError, counted, quoted, require_choice, require_whole
from uneven.tasks import TASKS
from uneven.training import fine_tuning, head_fit, members
from uneven.training.methods import METHODS
from uneven.training.settings import Settings

SCORE_OF_GOAL = {"distribution": "kl", "accuracy": "accuracy", "items": "jsd"}

_FEWEST_MULTI = 20
_PAPER_VOTES = 10
_CURVE_BUDGETS = (0, 0.25, 0.5, 0.75, 1, 1.5, 2)
_FAR_BEYOND = 4  # times what the votes at hand are worth
_NEGLIGIBLE = 0.01  # of the loss


class Prior(NamedTuple):
    """What a trained model expects of each item, and how many votes that is worth."""

    probabilities: Floats
    concentration: float | None

    @classmethod
    def of(cls, model: Model[Any], data: Annotations) -> Prior:
        TASKS[model.task].require("planning")
        return cls(model.shares_in_classes_of(data, machine_names(data)), model.shares.concentration)


def priors_of(model: AnyModel, problem: Problem) -> list[Prior]:
    """One for each of the data's questions."""
    if len(problem.parts) == 1 and isinstance(model, Model):
        return [Prior.of(model, problem.data)]
    models = {model.name: model} if isinstance(model, Model) else model.sharing()
    for part in problem.parts:
        require_choice("question of the model", part.asked.name, models)
    return [Prior.of(models[part.asked.name], part) for part in problem.parts]


def measured_plan(problem: Problem, encoder: str, trained: Sequence[Prior], device: str) -> Plan:
    """For data with enough votes to measure what more are worth, with a frozen learner on this encoder."""
    data, parts, seed = joined(problem.parts), problem.parts, problem.seed
    if encoder in linear_scorer.ENCODERS:
        start = members.linear_member(encoder, data, None).model
    else:
        start = fine_tuning.new_model(encoder, data, METHODS["frozen"], Settings(device=device), seed)
    features, _ = head_fit.features_of(members.Encoded(start.scorer, data), start.scorer.linear_head())
    learners, forecasts = [], []
    for part, columns, prior in zip_longest(parts, columns_of([part.asked for part in parts]), trained):
        with about(part.asked.name) if len(parts) > 1 else nullcontext():
            own = replace(features, logits=features.logits[:, columns])
            for_ranking = learner = Learner.fitted(part, own, np.random.default_rng(seed))
            if len(part.machine_answers):
                learner, for_ranking = with_machines(learner, seed)
        if prior is not None:
            concentration = prior.concentration or learner.concentration
            for_ranking = replace(learner, probabilities=prior.probabilities, concentration=concentration)
        learners.append(for_ranking)
        # The curves are the frozen learner's own: a trained model cannot be cross-validated on votes that it has seen.
        forecasts.append(forecast_for(problem, for_ranking if problem.goal == "items" else learner))
    return Planner(problem, learners, forecasts).plan()


@dataclass(frozen=True)
class Problem:
    """With several questions, a vote is one person's answers to all of them on one item."""

    data: Annotations
    budget: int
    goal: str
    item_cost: float
    strategy: str
    max_votes: int
    seed: int

    def __post_init__(self) -> None:
        if not isinstance(self.data, Annotations):
            raise UnevenError("Give the data as uneven.read returns it.")
        require_choice("goal", self.goal, SCORE_OF_GOAL)
        require_choice("strategy", self.strategy, STRATEGIES)
        require_whole("budget", self.budget)
        require_whole("max_votes", self.max_votes, least=2)
        require_whole("seed", self.seed)
        if not (math.isfinite(self.item_cost) and self.item_cost >= 0):
            raise UnevenError(f"--item-cost must be a number of 0 or more, not {self.item_cost!r}.")
        for part in self.parts:
            TASKS[part.task].require("planning")
            if part.soft.any():
                raise UnevenError("Some items have probabilities, but planning needs to know how many votes they have.")

    @cached_property
    def parts(self) -> list[Annotations]:
        return [late_votes(self.data.question(question.name)) for question in self.data.questions]

    @cached_property
    def chosen(self) -> Bools:
        chosen: Bools = np.any([draws.chosen(part) for part in self.parts], axis=0)
        return chosen

    @cached_property
    def allocator(self) -> Allocator:
        """An item has as many votes as its least answered question."""
        return Allocator(np.min([part.votes_per_item for part in self.parts], axis=0), self.item_cost, self.max_votes)

    @cached_property
    def shuffled(self) -> Ints:
        return np.random.default_rng(self.seed).permutation(len(self.data))

    @property
    def needs_pilot(self) -> bool:
        return not all(map(_can_be_measured, self.parts))

    def pilot(self) -> Plan:
        added = self.among_all_items(self.allocator.pilot(self.budget, self.shuffled))
        fewest = min(self.parts, key=lambda part: part.multi.sum())
        owner = "The data" if len(self.parts) == 1 else f"The question {quoted(fewest.asked.name)}"
        why = (
            f"To measure what votes are worth takes {_FEWEST_MULTI} multi items, from several groups and with votes "
            f"for several classes. {owner} has {counted(int(fewest.multi.sum()), 'multi item')}."
        )
        advice = (
            "Collect this pilot, on items drawn at random, and plan again with the rest of the budget."
            if added.any()
            else "A pilot needs more items or a larger budget."
        )
        found = replace(self, strategy="random").to_plan(added, (self.option("pilot", added),), [why, advice])
        return replace(found, is_pilot=True)

    def among_all_items(self, added: Ints) -> Ints:
        """The same votes for new items, where those that were chosen earlier can be drawn too.

        A draw from the rest alone would lack the kinds of item that an earlier plan took out.
        """
        is_new, order = self.allocator.current_votes == 0, self.shuffled
        wanted = added[order[is_new[order]]]
        drawn = order[(is_new | self.chosen)[order]][: len(wanted)]
        moved = np.where(is_new, 0, added)
        moved[drawn] += wanted
        moved = np.minimum(moved, self.allocator.room)
        return self.allocator.spend_remainder(moved, int(self.allocator.cost(added)), order)

    def marks(self, added: Ints) -> list[str | None]:
        """How each item came to be on the work list. One without a mark keeps the standing that it has."""
        have = self.allocator.current_votes
        if self.strategy != "random":
            return [{0: draws.CHOSEN, 1: draws.TOPPED_UP}.get(votes) for votes in have.tolist()]
        rank = self.shuffled.argsort()
        is_drawn = (rank <= rank[(have == 0) & (added > 0)].max(initial=-1)) & ((have == 0) | self.chosen)
        return [draws.RANDOM if each else None for each in is_drawn]

    def option(self, name: str, added: Ints) -> Option:
        new = added[self.allocator.current_votes == 0]
        return Option(
            name=name,
            new_single=int((new == 1).sum()),
            new_multi=int((new > 1).sum()),
            votes_on_new_multi=int(new[new > 1].sum()),
            votes_on_labelled=int(added.sum() - new.sum()),
            cost=self.allocator.cost(added),
        )

    def to_plan(self, added: Ints, options: tuple[Option, ...], notes: list[str]) -> Plan:
        ids, have, marks = self.data.ids, self.allocator.current_votes, self.marks(added)
        enough = min(MULTI_VOTES, self.max_votes, np.median(have[have > 1]) if (have > 1).any() else MULTI_VOTES)
        return Plan(
            goal=self.goal,
            strategy=self.strategy,
            budget=int(self.budget),
            item_cost=float(self.item_cost),
            score_name=SCORE_OF_GOAL[self.goal],
            options=options,
            multi_items=int((have + added >= enough).sum()),
            notes=tuple(notes),
            work=tuple(Request(int(at), ids[at], int(added[at]), marks[at]) for at in np.flatnonzero(added)),
        )


def _can_be_measured(data: Annotations) -> bool:
    if data.multi.sum() < _FEWEST_MULTI or np.count_nonzero(data.class_totals()) < 2:
        return False
    return head_fit.can_cross_validate(data[data.labelled])


def forecast_for(problem: Problem, learner: Learner) -> Curves | ItemEstimates:
    if problem.goal == "items":
        shares = learner.link.outcomes(learner.probabilities)
        counts = learner.link.outcomes(learner.counts, learner.data.totals)
        rows_per_item = len(shares) // len(learner.data)
        return ItemEstimates(shares, learner.concentration, counts, problem.max_votes, problem.seed, rows_per_item)
    return Curves.replayed(learner, SCORE_OF_GOAL[problem.goal], np.random.default_rng(problem.seed))


class Planner:
    """It has a learner and a forecast for each question. The score is their mean."""

    def __init__(
        self, problem: Problem, learners: Sequence[Learner], forecasts: Sequence[Curves | ItemEstimates]
    ) -> None:
        self.problem, self.allocator = problem, problem.allocator
        self.curves = [each for each in forecasts if isinstance(each, Curves)]
        self.estimates = [each for each in forecasts if isinstance(each, ItemEstimates)]
        picks = 0 if problem.goal == "items" else int(problem.budget / (1 + problem.item_cost))
        self.shuffled = problem.shuffled
        self._concentrations = [float(np.median(forecast.concentration)) for forecast in forecasts]
        self._current = [part.votes_per_item for part in problem.parts]
        self.order = ranked(problem.strategy, learners, self.shuffled, picks)

    def plan(self) -> Plan:
        problem = self.problem
        budgets = tuple(round(share * problem.budget) for share in _CURVE_BUDGETS)
        stated = _CURVE_BUDGETS.index(1)
        allocations, options = {}, []
        for name in (RECOMMENDED, ONE_EACH, THREE_EACH):
            along = [self._allocation(name, budget) for budget in budgets]
            if problem.strategy == "random":
                along = [problem.among_all_items(added) for added in along]
            allocations[name] = along[stated]
            curve = tuple(map(self._estimate, along))
            options.append(replace(problem.option(name, allocations[name]), score=curve[stated], curve=curve))
        answer = problem.to_plan(allocations[RECOMMENDED], tuple(options), self._notes(allocations))
        margin = None
        if self.curves:
            margin = 1.96 * max(each.item_std for each in self.curves) / answer.multi_items**0.5
        return replace(answer, now=options[0].curve[0], curve_budgets=budgets, margin=margin)

    def _allocation(self, name: str, budget: int) -> Ints:
        allocator, strategy = self.allocator, self.problem.strategy
        if name != RECOMMENDED:
            return allocator.fixed_per_item(1 if name == ONE_EACH else 3, budget, self.shuffled)
        if strategy in AMONG_LABELLED:
            return allocator.spend_remainder(allocator.top_up(_PAPER_VOTES, budget, self.order), budget, self.order)
        if self.curves:
            return max(allocator.candidates(budget, self.order, keeps_multi=True), key=self._effective_votes)
        if strategy == "gain":
            return allocator.by_gain(np.mean([each.gains for each in self.estimates], axis=0), budget)
        return max(allocator.candidates(budget, self.order, keeps_multi=False), key=self._gain)

    def _effective_votes(self, added: Ints) -> float:
        of_each = zip(self._current, self._concentrations, strict=True)
        return float(sum(effective_votes(current + added, concentration).sum() for current, concentration in of_each))

    def _gain(self, added: Ints) -> float:
        return sum(each.gain(added) for each in self.estimates)

    def _loss(self, added: Ints) -> Floats:
        losses = [curves.loss(current + added) for curves, current in zip(self.curves, self._current, strict=False)]
        mean: Floats = np.mean(losses or [each.loss(added) for each in self.estimates], axis=0)
        return mean

    def _estimate(self, added: Ints) -> Estimate:
        is_accuracy = self.problem.goal == "accuracy"
        scores = np.maximum(1 - self._loss(added), 0) if is_accuracy else self._loss(added)
        expected, widening = float(scores.mean()), WIDENING if self.curves else 1
        ends = expected + widening * (np.quantile(scores, INTERVAL) - expected)
        return Estimate(expected, *ends.clip(0, 1 if is_accuracy else None).tolist())

    def _notes(self, allocations: dict[str, Ints]) -> list[str]:
        problem, added = self.problem, allocations[RECOMMENDED]
        if not problem.budget:
            return ["The budget is zero, so there is nothing to buy. The score is today's."]
        loss = self._loss(added)
        notes, alike = [], []
        for name in (ONE_EACH, THREE_EACH):
            gaps = self._loss(allocations[name]) - loss
            low, high = np.quantile(gaps, INTERVAL)
            if problem.option(name, added) == problem.option(name, allocations[name]):
                notes.append(f"The recommended split is the same as {name}.")
            elif low <= 0 <= high or abs(gaps.mean()) < _NEGLIGIBLE * loss.mean():
                alike.append(name)
        if alike:
            notes.append(f"The recommendation cannot be told apart from {' or '.join(alike)}.")
        growth = self._effective_votes(added) / self._effective_votes(np.zeros_like(added))
        if problem.goal != "items" and growth > _FAR_BEYOND:
            notes.append(
                f"This makes the data {growth:.0f} times what it is, far beyond what the votes at hand can foretell. "
                "Spend a part of the budget, and plan again."
            )
        if self.allocator.current_votes.all():
            notes.append("There are no unlabelled items, so only more votes were weighed. Add a file of new texts.")
        if (left := problem.budget - self.allocator.cost(added)) >= 1:
            notes.append(
                f"{left:,.0f} of the budget cannot be spent. Add items, or raise --max-votes ({problem.max_votes})."
            )
        return notes
