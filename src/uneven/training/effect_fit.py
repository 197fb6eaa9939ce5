"""Learning annotator effects: a hierarchical regression of each vote on what the crowd made of its item."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from uneven.data.annotations import Annotations
from uneven.data.tables import user_columns
from uneven.data.types import Floats, Ints
from uneven.predictor.model import Model
from uneven.scoring.annotator_effects import AnnotatorEffects, Attribute, expected_from_groups, name_hash, rounded
from uneven.scoring.links import Link, link_of
from uneven.scoring.posterior import USUAL_CONCENTRATION, concentration_for
from uneven.scoring.results import FEWEST_IN_A_GROUP
from uneven.support.console import log
from uneven.support.errors import counted

_MOST_CLASSES, _MOST_CELLS = 50, 30_000_000
_MOST_VALUES = 1000
_ROUNDS_FOR_PEOPLE, _ROUNDS_FOR_GROUPS = 40, 12
# What effects are expected to be like before any is seen, and how many people that belief is worth.
_SLOPE_VARIANCE, _BIAS_VARIANCE, _PEOPLE_BEHIND_PRIOR = 0.1, 0.5, 10


@dataclass(frozen=True)
class _Votes:
    """A row per named vote: who cast it, what it chose, and the crowd's logits for its item without it."""

    person: Ints
    choices: Floats
    logits: Floats
    link: Link


def learned_effects(model: Model[Any], data: Annotations) -> AnnotatorEffects | None:
    people = data.votes["annotator"].drop_nulls().n_unique()
    if people < 2:
        return None
    if len(data.classes) > _MOST_CLASSES or len(data.votes) * len(data.classes) > _MOST_CELLS:
        log.warning("Not learning the annotators' effects: there are too many classes or votes.")
        return None
    data = data[data.labelled & ~data.soft]
    votes = _named_votes(data, _expected_shares(model, data))
    columns = user_columns(data.annotators)
    attributes = {name: _attribute(votes, data.annotators[column]) for name, column in columns.items()}
    attributes = {name: attribute for name, attribute in attributes.items() if attribute.effects}

    expected = expected_from_groups(attributes, data.annotators, len(data.classes))
    effects = rounded(_fitted(votes, votes.person, expected, _ROUNDS_FOR_PEOPLE))
    log.info("Learned the effects of %s, for predict --as.", counted(people, "annotator"))
    by_hash = dict(sorted(zip(map(name_hash, data.annotators["name"]), effects, strict=True), key=lambda pair: pair[0]))
    return AnnotatorEffects(data.classes, by_hash, attributes)


def _expected_shares(model: Model[Any], data: Annotations) -> Floats:
    """Where no held-out prediction is at hand, a multi item's other votes say enough, but a single item has none."""
    shares = np.tile(data.distributions().mean(axis=0), (len(data), 1))
    is_held_out, logits = model.held_out.logits_for(data, len(data.classes))
    shares[is_held_out] = model.output.probabilities(logits)
    is_named = np.isin(np.arange(len(data)), data.votes.drop_nulls("annotator")["item"])
    if (needs_model := data.single & is_named & ~is_held_out).any():
        shares[needs_model] = model.predict(data[needs_model]).probabilities
    return shares


def _named_votes(data: Annotations, expected: Floats) -> _Votes:
    is_named = np.flatnonzero(data.votes["annotator"].is_not_null())
    item, person = (data.votes[name].gather(is_named).to_numpy() for name in ("item", "annotator"))
    choices, link = data.choices()[is_named].toarray(), link_of(data)
    weight = concentration_for(expected, data) or USUAL_CONCENTRATION
    others = data.counts.toarray()[item] - choices
    crowd = (others + weight * expected[item]) / (data.totals[item, None] - 1 + weight)
    return _Votes(person.astype(np.int64), choices, link.logits(crowd), link)


def _attribute(votes: _Votes, values: pl.Series) -> Attribute:
    """Each group is fitted as one voter. A small group would give its members away, so it is not kept."""
    sizes = dict(values.gather(np.unique(votes.person)).drop_nulls().value_counts().rows())
    names = sorted(name for name, size in sizes.items() if size >= FEWEST_IN_A_GROUP)
    if not 0 < len(names) <= _MOST_VALUES:
        return Attribute({}, {})
    group = values.replace_strict(names, range(len(names)), default=len(names), return_dtype=pl.Int64).to_numpy()
    start = np.zeros((len(names) + 1, 1 + votes.choices.shape[1]))
    effects = rounded(_fitted(votes, group[votes.person], start, _ROUNDS_FOR_GROUPS))[:-1]

    # An attribute says more about a person the more its groups differ.
    return Attribute(dict(zip(names, effects, strict=True)), dict.fromkeys(names, float(np.mean(effects**2))))


def _fitted(votes: _Votes, voter: Ints, expected: Floats, rounds: int) -> Floats:
    """Newton's method for each voter's effect, under a normal prior whose covariance is learned alongside by EM."""
    by_voter = csr_array((np.ones(len(voter)), (voter, np.arange(len(voter)))), shape=(len(expected), len(voter)))
    has_votes = np.bincount(voter, minlength=len(expected)) > 0
    classes = votes.choices.shape[1]
    usual_covariance = np.diag([_SLOPE_VARIANCE, *[_BIAS_VARIANCE] * classes])
    effects, covariance = expected.copy(), usual_covariance

    def summed(by_class: Floats) -> Floats:
        """From a derivative by each vote's logits to the derivative by each voter's effect."""
        sums: Floats = by_voter @ np.c_[(by_class * votes.logits).sum(axis=1), by_class]
        return sums

    for _ in range(rounds):
        own = effects[voter]
        shares = votes.link.shares(votes.logits * (1 + own[:, :1]) + own[:, 1:])
        directions = (votes.logits, *np.eye(classes))
        information = np.stack([summed(votes.link.change(shares, each)) for each in directions], axis=1)
        precision = np.linalg.inv(covariance)
        uncertainty = np.linalg.inv(information + precision)
        gradient = summed(votes.choices - shares) - (effects - expected) @ precision
        step = np.einsum("vij,vj->vi", uncertainty, gradient)
        effects += step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))  # a full step can overshoot

        departures = (effects - expected)[has_votes]
        scatter = departures.T @ departures + uncertainty[has_votes].sum(axis=0)
        covariance = (scatter + _PEOPLE_BEHIND_PRIOR * usual_covariance) / (len(departures) + _PEOPLE_BEHIND_PRIOR)
    return effects
