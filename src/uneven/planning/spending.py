"""Ways to turn a budget into new votes per item. Each takes the items in order of preference."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from uneven.data.types import Floats, Ints

MULTI_VOTES = 5

_ENOUGH_MULTI = 50
_SHARE_FOR_MULTI = 0.3  # of the budget, at most
_PILOT_MULTI, _PILOT_LABELLED = 100, 400


@dataclass(frozen=True)
class Allocator:
    """An item's first vote costs 1 + `item_cost`, any other costs 1, and none goes beyond `max_votes`.

    `free_people` is how many could still answer each item, if the people are known.
    """

    current_votes: Ints
    item_cost: float
    max_votes: int
    free_people: Ints | None = None

    def cost(self, added: Ints) -> float:
        return float(added.sum() + self.item_cost * ((self.current_votes == 0) & (added > 0)).sum())

    @property
    def room(self) -> Ints:
        room: Ints = np.clip(self.max_votes - self.current_votes, 0, self.free_people)
        return room

    def after(self, added: Ints) -> "Allocator":
        free_people = None if self.free_people is None else self.free_people - added
        return replace(self, current_votes=self.current_votes + added, free_people=free_people)

    def fixed_per_item(self, votes: int, budget: int, order: Ints) -> Ints:
        """So many votes for each new item that the budget allows."""
        added = self.top_up(votes, budget, self._unlabelled(order))
        return self.spend_remainder(added, budget, order)

    def top_up(self, votes: int, budget: int, order: Ints) -> Ints:
        """Brings one item after another up to so many votes."""
        wanted = np.clip(votes - self.current_votes[order], 0, self.room[order])
        costs = np.cumsum(wanted + self.item_cost * (self.current_votes[order] == 0))
        added = np.zeros_like(self.current_votes)
        added[order] = np.where(costs <= budget, wanted, 0)
        return added

    def candidates(self, budget: int, order: Ints, *, keeps_multi: bool) -> Iterator[Ints]:
        """From no new items to as many as can be had. The other votes go where there are fewest."""
        start = np.zeros_like(self.current_votes)
        if keeps_multi:
            deepest = order[np.argsort(-self.current_votes[order], kind="stable")][:_ENOUGH_MULTI]
            start = self.top_up(MULTI_VOTES, int(_SHARE_FOR_MULTI * budget), deepest)
        free = self._unlabelled(order)
        free = free[start[free] == 0]
        most = min(len(free), int((budget - self.cost(start)) / (1 + self.item_cost)))
        for new in np.unique(np.linspace(0, most, 41).round().astype(int)):
            added = start.copy()
            added[free[:new]] = 1
            yield self.spend_remainder(added, budget, order)

    def pilot(self, budget: int, order: Ints) -> Ints:
        added = self.top_up(
            MULTI_VOTES, budget, order[np.argsort(-self.current_votes[order], kind="stable")][:_PILOT_MULTI]
        )
        free = self._unlabelled(order)
        wanted = max(0, _PILOT_LABELLED - int((self.current_votes + added > 0).sum()))
        affordable = int((budget - self.cost(added)) / (1 + self.item_cost))
        added[free[added[free] == 0][: min(wanted, affordable)]] = 1
        return added

    def by_gain(self, gains: Floats, budget: int) -> Ints:
        """`gains[i, k]` is what k new votes gain on item i. Buys all whose gain per cost passes a common bar."""
        votes = np.arange(gains.shape[1])
        costs = votes + self.item_cost * np.outer(self.current_votes == 0, votes > 0)
        gains = np.where(votes <= self.room[:, None], gains, -np.inf)
        added, low, high = np.zeros_like(self.current_votes), 0.0, float(gains.max()) + 1e-9
        for _ in range(30):
            bar = (low + high) / 2
            if self.cost(bought := (gains - bar * costs).argmax(axis=1)) > budget:
                low = bar
            else:
                added, high = bought, bar
        # Items that tie at the bar cannot all be bought, so what is left goes to them one by one.
        tied = (gains - low * costs).argmax(axis=1)
        at = np.flatnonzero(tied > added)
        at = at[np.cumsum(costs[at, tied[at]] - costs[at, added[at]]) <= budget - self.cost(added)]
        added[at] = tied[at]
        return self.spend_remainder(added, budget, np.argsort(-gains[:, 1], kind="stable"))

    def spend_remainder(self, added: Ints, budget: int, order: Ints) -> Ints:
        """Spends the rest of the budget on the items with fewest votes, and when all are full, on new items."""
        added, left = added.copy(), int(budget - self.cost(added) + 1e-9)
        totals, room = self.current_votes + added, self.room
        for level in range(1, self.max_votes):
            lowest = order[((totals == level) & (added < room))[order]][:left]
            added[lowest] += 1
            totals[lowest] += 1
            if not (left := left - len(lowest)):
                return added
        for position in order[((totals == 0) & (room > 0))[order]]:
            if left < 1 + self.item_cost:
                break
            added[position] = min(room[position], int(left - self.item_cost))
            left = int(left - self.item_cost - added[position] + 1e-9)
        return added

    def _unlabelled(self, order: Ints) -> Ints:
        return np.extract(((self.current_votes == 0) & (self.room > 0))[order], order)
