"""Ways to cut the scored items into named parts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.classes import natural_order
from uneven.data.clusters import independent_items
from uneven.data.majorities import majority_credit
from uneven.data.predictions import Predictions
from uneven.data.tables import user_columns
from uneven.data.types import Bools, Floats
from uneven.scoring.baselines import PRIOR
from uneven.scoring.intervals import Values, mean_interval
from uneven.scoring.results import FEWEST_FOR_A_VERDICT, FEWEST_IN_A_GROUP, BoxSlice, Slice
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


def scored(parts: Iterable[Part], values: Values) -> dict[str, tuple[Slice, ...]]:
    """For each model and baseline, its means on each part."""
    found: dict[str, tuple[Slice, ...]] = dict.fromkeys(values, ())
    for part in parts:
        for name, own in values.items():
            found[name] += (_means(Slice, part, {score: each[part.members] for score, each in own.items()}),)
    return found


def scored_by_column(
    data: Annotations, column: str, models: Mapping[str, Predictions], rescore: Rescore, kind: type[S]
) -> dict[str, tuple[S, ...]]:
    """Each value has a prior of its own: a model must do more than tell one language or group from another."""
    found: dict[str, tuple[S, ...]] = defaultdict(tuple)
    for part in by_column(data, column):
        own_data = data[part.members] if part.own_votes is None else part.own_votes
        values = rescore(own_data, {name: model[part.members] for name, model in models.items()})
        clusters = own_data.clusters
        for name, own in values.items():
            means = _means(kind, part, own)
            if name in models:
                leads = values[PRIOR]["cross_entropy"] - own["cross_entropy"]
                can_tell = independent_items(clusters) >= FEWEST_FOR_A_VERDICT
                interval = mean_interval(leads, clusters, (leads.min(), leads.max())) if can_tell else None
                means = replace(means, lead=float(leads.mean()), lead_interval=interval)
            found[name] += (means,)
    return found


def _means(kind: type[S], part: Part, values: Mapping[str, Floats]) -> S:
    scores = (field.name for field in fields(kind) if field.name in values)
    means: dict[str, Any] = {score: float(np.average(values[score], weights=part.weights)) for score in scores}
    return kind(part.name, int(part.members.sum()), **means, annotators=part.annotators, too_small=part.too_small)
