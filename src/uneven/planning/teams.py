"""What a plan owes a small team: no item twice for one person, and some items that all of them answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uneven.analysis import stand_in
from uneven.data.annotations import Annotations
from uneven.data.clusters import independent_items
from uneven.data.machines import answers_of, machine_names
from uneven.data.team import ANYONE, Team
from uneven.data.types import Bools, Ints
from uneven.planning.spending import Allocator
from uneven.support.errors import counted, listing

_FEW_PEOPLE = 10
_SHARED_ITEMS, _SHARE_OF_BUDGET = 10, 0.2


def team_of_the_votes(data: Annotations) -> Team | None:
    """If a few named people cast most of the votes, the next ones will probably be theirs too."""
    voters = data.votes["annotator"].drop_nulls()
    if 2 * len(voters) <= len(data.votes) or voters.n_unique() > _FEW_PEOPLE:
        return None
    return Team.of(data, data.annotators["name"].gather(voters.unique().sort()).to_list())


def note_on_assumed(team: Team) -> str:
    return (
        f"The votes name only {listing(team.names, most=_FEW_PEOPLE)}, so no item is given more votes than they can "
        f"cast. To name the people and get a sheet for each, add --people. For a crowd, add --people {ANYONE}."
    )


@dataclass(frozen=True)
class Overlap:
    """The items that the whole team answers. They are the first of `pool`, which is in random order."""

    team: Team
    parts: Sequence[Annotations]
    allocator: Allocator
    pool: Ints

    def votes(self, budget: int) -> Ints:
        if self.for_stand_in is not None and self.allocator.cost(self.for_stand_in) <= budget:
            return self.for_stand_in
        people = len(self.team.names)
        each = min(people, self.allocator.max_votes)
        if each < 2:
            return self._first(0)
        affordable = int(_SHARE_OF_BUDGET * budget / (each + self.allocator.item_cost))
        for_all_pairs = 1 if each == people else math.ceil(1.5 * math.comb(people, 2) / math.comb(each, 2))
        is_whole = self.allocator.room[self.pool] >= each
        wanted = max(for_all_pairs, min(_SHARED_ITEMS, affordable))
        items = min(int(np.searchsorted(np.cumsum(is_whole), wanted)) + 1, len(self.pool)) if is_whole.any() else wanted
        while self.allocator.cost(votes := self._first(items)) > budget:
            items -= 1
        return votes

    @cached_property
    def untested_machines(self) -> list[str]:
        found = (
            name
            for part in self.parts
            for name in machine_names(part)
            if stand_in.machine_record(part, name, stand_in.USUAL_MARGIN, self.parts[0].clusters).lacking
        )
        return list(dict.fromkeys(found))

    @cached_property
    def for_stand_in(self) -> Ints | None:
        """Enough for each person to be compared with each machine, if that is needed and can be had."""
        people = len(self.team.names)
        if not self.untested_machines or people < stand_in.FEWEST_ANNOTATORS:
            return None
        counts = np.ones(len(self.allocator.room), dtype=bool)
        for part in self.parts:
            for name in set(machine_names(part)) & set(self.untested_machines):
                counts &= answers_of(part, name).given
        wanted = math.ceil(stand_in.FEWEST_ITEMS * people / min(people, self.allocator.max_votes))
        useful, clusters = np.flatnonzero(counts[self.pool]), self.parts[0].clusters
        for items in range(wanted, min(len(useful), 10 * wanted) + 1):
            if independent_items(clusters[self.pool[useful[:items]]]) >= wanted:
                return self._first(useful[items - 1] + 1)
        return None

    def _first(self, items: int) -> Ints:
        votes = np.zeros_like(self.allocator.room)
        votes[self.pool[:items]] = self.allocator.room[self.pool[:items]]
        return votes

    def notes(self, budget: int, takes: Bools) -> list[str]:
        """`takes` says who has which item of the work list."""
        names, shared = self.team.names, takes.T.astype(np.int64) @ takes
        loads, notes = shared.diagonal(), []
        if np.ptp(loads) > 1:
            notes.append(
                f"The sheets have from {loads.min():,} to {loads.max():,} items, since some people have already "
                "answered more of the items that need votes."
            )
        if takes.any() and (apart := [f"{names[a]} and {names[b]}" for a, b in np.argwhere(np.triu(shared == 0, 1))]):
            notes.append(f"The budget or the items are too few to give {', '.join(apart[:3])} an item in common.")
        voters = self.parts[0].annotators["name"].to_list()
        new, absent = [name for name in names if name not in voters], [name for name in voters if name not in names]
        if new and 0 < len(absent) <= _FEW_PEOPLE:
            notes.append(
                f"There are no votes yet by {listing(new)}, but some by {listing(absent)}. If they are the same "
                "people, spell --people as the votes do, or they will be asked again."
            )
        return notes + self._notes_on_stand_in(budget)

    def _notes_on_stand_in(self, budget: int) -> list[str]:
        if not self.untested_machines:
            return []
        test = f"test whether {listing(self.untested_machines)} can stand in for a person"
        if self.for_stand_in is None:
            return [
                f"To {test} takes {stand_in.FEWEST_ANNOTATORS} people, and {stand_in.FEWEST_ITEMS} items for all of "
                "them that the machine has answered. This round cannot provide that."
            ]
        items, cost = counted(int((self.for_stand_in > 0).sum()), "item"), self.allocator.cost(self.for_stand_in)
        if cost <= budget:
            return [f"The team shares {items} drawn at random, which is enough to {test}."]
        return [f"To {test}, the team must share {items}. That takes a budget of {math.ceil(cost):,}."]
