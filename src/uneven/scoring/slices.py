"""Ways to cut the scored items into named parts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.classes import natural_order
from uneven.data.majorities import majority_credit
from uneven.data.predictions import Predictions
from uneven.data.tables import user_columns
from uneven.data.types import Bools, Floats
from uneven.scoring.intervals import Values
from uneven.scoring.results import FEWEST_IN_A_GROUP, BoxSlice, Slice
from uneven.support.errors import UnevenError, quoted

S = TypeVar("S", Slice, BoxSlice)
Rescore = Callable[[Annotations, Mapping[str, Predictions]], Values]

_AGREEMENT_BINS = 5
_MOST_VALUES = 1000


class Part(NamedTuple):
    """Some of the items. If only some of their votes belong to the part, `own_votes` has the items with those.

    `weights` says how much of each member belongs to it, where that is not all.
    """

    name: str
    members: Bools
    own_votes: Annotations | None = None
    weights: Floats | None = None

    @property
    def annotators(self) -> int | None:
        return None if self.own_votes is None else self.own_votes.votes["annotator"].drop_nulls().n_unique() or None

    @property
    def too_small(self) -> bool:
        return self.annotators is not None and self.annotators < FEWEST_IN_A_GROUP


def by_agreement(data: Annotations) -> list[Part]:
    """Quantiles of the multi items' entropy, in bits as ChaosNLI has them. Equal entropies share a bin."""
    if not data.multi.any():
        return []
    bits = (data.entropies() / np.log(2)).round(10)
    edges = np.quantile(bits[data.multi], np.linspace(0, 1, _AGREEMENT_BINS + 1)[1:-1])
    # Where many items are unanimous, they get a bin of their own.
    bins = np.searchsorted(np.maximum(edges, 1e-9), bits, side="right")
    parts: dict[str, Bools] = {}
    for number in np.unique(bins[data.multi]):
        members = data.multi & (bins == number)
        low, high = f"{bits[members].min():.2f}", f"{bits[members].max():.2f}"
        name = f"{low} bits" if low == high else f"{low} to {high} bits"
        parts[name] = members | parts.get(name, False)
    return [Part(name, members) for name, members in parts.items()]


def by_class(data: Annotations) -> Iterator[Part]:
    """An item on which classes tie belongs to each of them in part."""
    majorities = majority_credit(data).tocsc()
    for label in np.flatnonzero(majorities.sum(axis=0)):
        credit = majorities[:, [label]].toarray()[:, 0]
        yield Part(data.classes[label], credit > 0, weights=credit[credit > 0])


def column_values(data: Annotations, column: str) -> pl.Series:
    """Each vote's value in a column that is fit to slice by."""
    values = data.column_by_vote(column).replace("", None).fill_null("(empty)")
    if values.n_unique() > _MOST_VALUES:
        raise UnevenError(
            f"The column {quoted(column)} has {values.n_unique():,} values. "
            f"--by takes one with at most {_MOST_VALUES:,}."
        )
    return values


def by_column(data: Annotations, column: str) -> Iterator[Part]:
    """Each value's part has the votes with that value, so a group of annotators is scored against its own votes."""
    values, items = column_values(data, column), data.votes["item"]
    is_about_items = pl.DataFrame({"item": items, "value": values}).n_unique() == items.n_unique()
    is_about_items &= column not in user_columns(data.annotators)
    for value in natural_order(values.unique()):
        members = np.zeros(len(data), dtype=bool)
        members[items.filter(values == value).to_numpy()] = True
        yield Part(value, members, None if is_about_items else data.with_votes_kept(values == value)[members])


def scored(
    parts: Iterable[Part], values: Values, models: Mapping[str, Predictions], rescore: Rescore, kind: type[S]
) -> dict[str, tuple[S, ...]]:
    """For each model and baseline, its means on each part. `rescore` gives `values` against a part's own votes."""
    found: dict[str, tuple[S, ...]] = dict.fromkeys(values, ())
    for part in parts:
        of_part: Values = {name: {score: own[score][part.members] for score in own} for name, own in values.items()}
        if part.own_votes is not None:
            of_part = rescore(part.own_votes, {name: model[part.members] for name, model in models.items()})
        for name, own in of_part.items():
            scores = (field.name for field in fields(kind) if field.name in own)
            means = {score: float(np.average(own[score], weights=part.weights)) for score in scores}
            size = int(part.members.sum())
            found[name] += (kind(part.name, size, **means, annotators=part.annotators, too_small=part.too_small),)
    return found
