"""Which voted items can speak for the corpus. A work list records how `plan` came by each item."""

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.tables import user_columns
from uneven.data.types import Bools

RANDOM = "at random"
CHOSEN = "for a first vote"
TOPPED_UP = "for a second vote"  # it stays what it was among the voted items, but is no random one of the multi items
AUDITED = "for the audit "  # and a name for the bound: drawn at random, but only among the items that it decides
# Two columns, so that an item keeps the marks of both kinds of round.
COLUMNS = {RANDOM: "drawn", CHOSEN: "picked", TOPPED_UP: "picked"}


def column_of(mark: str) -> str:
    return COLUMNS[RANDOM if mark.startswith(AUDITED) else mark]


def listed(data: Annotations, mark: str) -> Bools:
    """The items that have this mark, with votes or not. A labelling tool may have put a prefix before the column."""
    names = {name for table in (data.items, data.votes, data.annotators) for name in user_columns(table)}
    found = np.zeros(len(data), dtype=bool)
    for name in names:
        if name.replace(":", ".").rpartition(".")[2] == column_of(mark):
            found[data.votes["item"].filter(data.column_by_vote(name).str.starts_with(mark)).to_numpy()] = True
            if key := user_columns(data.items).get(name):
                found |= data.items[key].str.starts_with(mark).fill_null(False).to_numpy()
    return found


def marked(data: Annotations, mark: str) -> Bools:
    """The voted items that have this mark."""
    return listed(data, mark) & data.labelled


def picked(data: Annotations) -> Bools:
    """The items that are on a work list only because of what they are."""
    return (listed(data, CHOSEN) | listed(data, AUDITED)) & ~listed(data, RANDOM)


def chosen(data: Annotations) -> Bools:
    """The items that have votes only because `plan` or an audit picked them."""
    return picked(data) & data.labelled
