"""`Team`: named people, the items that each has answered, and who takes which of the next ones."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.types import Bools, Ints
from uneven.support.errors import UnevenError, quoted

ANYONE = "any"  # for --people: a crowd, whoever has voted so far

# Each name becomes that of a file, on any system.
_FILE_NAME = re.compile(r'(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))\w[^<>:"/\\|?*\x00-\x1f\x7f]{0,59}', re.IGNORECASE)


def checked_names(people: str | Sequence[str]) -> tuple[str, ...]:
    """From a list, or from names with commas between them."""
    names = tuple(str(name).strip() for name in (people.split(",") if isinstance(people, str) else people))
    for name in names or [""]:
        if not _FILE_NAME.fullmatch(name):
            raise UnevenError(f"--people takes names that can name a file, such as ann,bob,cy, unlike {quoted(name)}.")
        if sum(name.casefold() == other.casefold() for other in names) > 1:
            raise UnevenError(f"--people has {quoted(name)} twice. Give each person a name of their own.")
    return names


@dataclass(frozen=True)
class Team:
    """`answered` has a row per item and a column per person. With several questions, it means all of them."""

    names: tuple[str, ...]
    answered: Bools

    @classmethod
    def of(cls, data: Annotations, people: Sequence[str]) -> Team:
        """A person who has voted keeps the spelling that the votes have."""
        known = data.annotators["name"].to_list()
        spelling = {name.casefold(): name for name in known}
        names = tuple(name if name in known else spelling.get(name.casefold(), name) for name in people)
        answered = np.ones((len(data), len(names)), dtype=bool)
        for part in data.by_question().values():
            voters = part.annotators["name"].gather(part.votes["annotator"])
            for person, name in enumerate(names):
                answered[:, person] &= np.isin(np.arange(len(data)), part.votes["item"].filter(voters == name))
        return cls(names, answered)

    @property
    def free(self) -> Ints:
        """How many people could still answer each item."""
        free: Ints = (~self.answered).sum(axis=1)
        return free

    def assigned(self, positions: Ints, votes: Ints, seed: int) -> Bools:
        """For each of these items, who is to answer it: so many people, or all who have not yet.

        The least loaded come first, and among them whoever shares fewest items with those already on the item.
        """
        rng, is_free = np.random.default_rng(seed), ~self.answered[positions]
        votes = np.minimum(votes, is_free.sum(axis=1))
        takes = np.zeros_like(is_free)
        shared = np.zeros((len(self.names),) * 2, dtype=np.int64)  # the loads are on its diagonal
        # Items that leave no choice go first, and those that anyone can take even out the loads at the end.
        spare = is_free.sum(axis=1) - votes
        for row in np.lexsort((rng.random(len(votes)), spare, is_free.all(axis=1) & (spare > 0))):
            for _ in range(votes[row]):
                is_out = ~is_free[row] | takes[row]
                order = np.lexsort((rng.random(len(shared)), shared[takes[row]].sum(axis=0), shared.diagonal(), is_out))
                takes[row, order[0]] = True
            shared += np.outer(takes[row], takes[row])
        return takes
