"""How to spend the next votes, and on which items."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.joint import columns_of, joined
from uneven.data.machines import machine_names
from uneven.data.types import Floats, Ints
from uneven.planning.curves import WIDENING, Curves, effective_votes
from uneven.planning.item_estimates import ItemEstimates
from uneven.planning.learner import Learner
from uneven.planning.machines import with_machines
from uneven.planning.problem import SCORE_OF_GOAL, Problem
from uneven.planning.ranking import AMONG_LABELLED, ranked
from uneven.planning.results import ONE_EACH, RECOMMENDED, THREE_EACH, Estimate, Plan
from uneven.predictor import linear_scorer
from uneven.predictor.model import Model
from uneven.predictor.rubric import AnyModel
from uneven.scoring.posterior import INTERVAL
from uneven.support.console import about
from uneven.support.errors import require_choice
from uneven.tasks import TASKS
from uneven.training import fine_tuning, head_fit, members
from uneven.training.methods import METHODS
from uneven.training.settings import Settings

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
            allocations[name] = along[stated]
            curve = tuple(map(self._estimate, along))
            options.append(replace(problem.option(name, allocations[name]), score=curve[stated], curve=curve))
        answer = problem.to_plan(allocations[RECOMMENDED], tuple(options), self._notes(allocations))
        margin = None
        if self.curves:
            margin = 1.96 * max(each.item_std for each in self.curves) / answer.multi_items**0.5
        return replace(answer, now=options[0].curve[0], curve_budgets=budgets, margin=margin)

    def _allocation(self, name: str, budget: int) -> Ints:
        shared = self.problem.shared_votes(budget if name == RECOMMENDED else 0)
        rest = self._beside(shared, name, int(budget - self.allocator.cost(shared)))
        return shared + (self.problem.among_all_items(rest, shared) if self.problem.strategy == "random" else rest)

    def _beside(self, shared: Ints, name: str, budget: int) -> Ints:
        allocator, strategy = self.allocator.after(shared), self.problem.strategy
        if name != RECOMMENDED:
            return allocator.fixed_per_item(1 if name == ONE_EACH else 3, budget, self.shuffled)
        if strategy in AMONG_LABELLED:
            return allocator.spend_remainder(allocator.top_up(_PAPER_VOTES, budget, self.order), budget, self.order)
        if strategy == "gain" and not self.curves:
            return allocator.by_gain(np.mean([each.gains for each in self.estimates], axis=0), budget)
        worth = self._effective_votes if self.curves else self._gain
        candidates = allocator.candidates(budget, self.order, keeps_multi=bool(self.curves))
        return max(candidates, key=lambda added: worth(shared + added))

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
        worth = self._effective_votes(added)
        if self.curves and worth < self._effective_votes(allocations[ONE_EACH]):
            notes.append(
                "The recommendation gives some items several votes. Those teach a model less than first votes do, "
                "but calibrating, scoring and checking annotators need them."
            )
        growth = worth / self._effective_votes(np.zeros_like(added))
        if problem.goal != "items" and growth > _FAR_BEYOND:
            notes.append(
                f"This makes the data {growth:.0f} times what it is, far beyond what the votes at hand can foretell. "
                "Spend a part of the budget, and plan again."
            )
        if self.allocator.current_votes.all():
            notes.append("There are no unlabelled items, so only more votes were weighed. Add a file of new texts.")
        if (left := problem.budget - self.allocator.cost(added)) >= 1:
            is_short_of_people = problem.team and len(problem.team.names) < problem.max_votes
            more = "people" if is_short_of_people else f"raise --max-votes ({problem.max_votes})"
            notes.append(f"{left:,.0f} of the budget cannot be spent. Add items, or {more}.")
        return notes
