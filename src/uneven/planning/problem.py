"""What a plan is asked for, and all that follows without a learner: the pilot, and the work list."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from uneven.data import draws
from uneven.data.annotations import Annotations
from uneven.data.new_classes import late_votes
from uneven.data.team import ANYONE, Team
from uneven.data.types import Bools, Ints
from uneven.planning.ranking import STRATEGIES
from uneven.planning.results import Option, Plan, Request
from uneven.planning.spending import MULTI_VOTES, Allocator
from uneven.planning.teams import Overlap, note_on_assumed, team_of_the_votes
from uneven.support.errors import UnevenError, counted, quoted, require_choice, require_whole
from uneven.tasks import TASKS
from uneven.training import head_fit

SCORE_OF_GOAL = {"distribution": "kl", "accuracy": "accuracy", "items": "jsd"}

_FEWEST_MULTI = 20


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
    people: tuple[str, ...] = ()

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
        current = np.min([part.votes_per_item for part in self.parts], axis=0)
        return Allocator(current, self.item_cost, self.max_votes, self.team.free if self.team else None)

    @cached_property
    def team(self) -> Team | None:
        if self.people == (ANYONE,):
            return None
        return Team.of(self.data, self.people) if self.people else team_of_the_votes(self.data)

    @cached_property
    def overlap(self) -> Overlap | None:
        """For named people. It is drawn as a pilot is, or if no item is new, from those that need several of them."""
        if not (self.team and self.people):
            return None
        is_new = self.allocator.current_votes == 0
        is_in_pool = is_new | self.chosen if is_new.any() else self.allocator.room >= 2
        return Overlap(self.team, self.parts, self.allocator, self.shuffled[is_in_pool[self.shuffled]])

    def shared_votes(self, budget: int) -> Ints:
        return self.overlap.votes(budget) if self.overlap else np.zeros_like(self.allocator.current_votes)

    @cached_property
    def shuffled(self) -> Ints:
        return np.random.default_rng(self.seed).permutation(len(self.data))

    @property
    def needs_pilot(self) -> bool:
        return not all(map(_can_be_measured, self.parts))

    def pilot(self) -> Plan:
        shared = self.shared_votes(self.budget)
        rest = self.allocator.after(shared).pilot(int(self.budget - self.allocator.cost(shared)), self.shuffled)
        added = shared + self.among_all_items(rest, shared)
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

    def among_all_items(self, added: Ints, shared: Ints) -> Ints:
        """The same votes for new items, where those that were chosen earlier can be drawn too.

        A draw from the rest alone would lack the kinds of item that an earlier plan took out. The items
        with `shared` votes have been drawn already.
        """
        allocator, order = self.allocator.after(shared), self.shuffled
        is_new = allocator.current_votes == 0
        wanted = added[order[is_new[order]]]
        drawn = order[(is_new | (self.chosen & (shared == 0)))[order]][: len(wanted)]
        moved = np.where(is_new, 0, added)
        moved[drawn] += wanted
        moved = np.minimum(moved, allocator.room)
        return allocator.spend_remainder(moved, int(allocator.cost(added)), order)

    def marks(self, added: Ints) -> list[str | None]:
        """How each item came to be on the work list. One without a mark keeps the standing that it has."""
        have = self.allocator.current_votes
        marks = [{0: draws.CHOSEN, 1: draws.TOPPED_UP}.get(votes) for votes in have.tolist()]
        is_drawn, could_be_new = self.shared_votes(self.budget) > 0, (have == 0) | self.chosen
        if self.strategy == "random":
            rank, marks = self.shuffled.argsort(), [None] * len(have)
            is_drawn |= rank <= rank[(have == 0) & (added > 0)].max(initial=-1)
        for position in np.flatnonzero(is_drawn):
            marks[position] = draws.RANDOM if could_be_new[position] else None
        return marks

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
        positions = np.flatnonzero(added)
        work = [Request(int(at), ids[at], int(added[at]), marks[at]) for at in positions]
        people = self.overlap.team.names if self.overlap else ()
        if self.overlap:
            takes = self.overlap.team.assigned(positions, added[positions], self.seed)
            work = [replace(each, people=tuple(compress(people, own))) for each, own in zip(work, takes, strict=True)]
            notes = notes + self.overlap.notes(self.budget, takes)
        elif self.team:
            notes = [*notes, note_on_assumed(self.team)]
        return Plan(
            goal=self.goal,
            strategy=self.strategy,
            budget=int(self.budget),
            item_cost=float(self.item_cost),
            score_name=SCORE_OF_GOAL[self.goal],
            options=options,
            multi_items=int((have + added >= enough).sum()),
            notes=tuple(notes),
            work=tuple(work),
            people=people,
            seed=self.seed,
        )


def _can_be_measured(data: Annotations) -> bool:
    if data.multi.sum() < _FEWEST_MULTI or np.count_nonzero(data.class_totals()) < 2:
        return False
    return head_fit.can_cross_validate(data[data.labelled])
