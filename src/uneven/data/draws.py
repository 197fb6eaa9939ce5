"""Which voted items can speak for the corpus. A work list records how `plan` came by each item."""

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.tables import user_columns
from uneven.data.types import Bools

RANDOM = "at random"
CHOSEN = "for a first vote"
TOPPED_UP = "for a second vote"  # it stays what it was among the voted items, but is no random one of the multi items
# Two columns, so that an item keeps the marks of both kinds of round.
COLUMNS = {RANDOM: "drawn", CHOSEN: "picked", TOPPED_UP: "picked"}


def marked(data: Annotations, mark: str) -> Bools:
    """The voted items that have this mark on any vote. A labelling tool may have put a prefix before the column."""
    names = {name for table in (data.items, data.votes, data.annotators) for name in user_columns(table)}
    found = np.zeros(len(data), dtype=bool)
    for name in names:
        if name.replace(":", ".").rpartition(".")[2] == COLUMNS[mark]:
            found[data.votes["item"].filter(data.column_by_vote(name) == mark).to_numpy()] = True
    return found


def chosen(data: Annotations) -> Bools:
    """The items that have votes only because `plan` picked them for what they are."""
    return marked(data, CHOSEN) & ~marked(data, RANDOM)
