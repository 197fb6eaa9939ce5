"""Which single votes are more likely slips than views.

A vote is a slip at the person's own rate, and then falls on any class. Otherwise it is a view, and follows the item's
other votes, as that person usually departs from them. Bayes' rule gives the probability of a slip.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.types import Floats, Ints
from uneven.scoring.posterior import USUAL_CONCENTRATION, fit_concentration
from uneven.support.console import log

MOST_LISTED = 10_000

_MOST_CELLS = 50_000_000  # items times classes
_ITEMS_FOR_CONCENTRATION = 2000
_USUAL_SLIP_RATE, _VOTES_BEHIND_USUAL_RATE = 0.05, 20
_VOTES_BEHIND_NO_EFFECT = 5
_ROUNDS = 4


@dataclass(frozen=True)
class DoubtfulVote:
    """`probability` is that of a slip. For the task `tick`, `label` is one box that the person ticked."""

    id: str
    annotator: str | None
    label: str
    probability: float


class _Votes(NamedTuple):
    """Anonymous votes are one further person's."""

    item: Ints
    person: Ints
    label: Ints


def doubtful_votes(data: Annotations, predicted: Floats | None = None) -> tuple[DoubtfulVote, ...]:
    """The most doubtful first. Where a model has `predicted` no shares, or NaN, only the other votes can tell."""
    if len(data) * len(data.classes) > _MOST_CELLS:
        log.warning("Not looking for doubtful votes: items times classes are over the limit of %s.", f"{_MOST_CELLS:,}")
        return ()
    if len(data.classes) < 2:
        return ()
    slips = _slips_among_boxes(data, predicted) if data.has_boxes else _slips(data, predicted, 1 / len(data.classes))
    listed = slips.sort("probability", descending=True, maintain_order=True).head(MOST_LISTED)
    ids, names = data.items["id"].gather(listed["item"]), data.annotators["name"].gather(listed["annotator"])
    rows = zip(ids, names, listed["label"], listed["probability"], strict=True)
    return tuple(DoubtfulVote(item_id, name, data.classes[label], slip) for item_id, name, label, slip in rows)


def _slips_among_boxes(data: Annotations, predicted: Floats | None) -> pl.DataFrame:
    """Each box is a question of yes or no. A slip ticks it as often as boxes are ticked at all."""
    tick_rate = data.class_totals().mean() / max(1, data.totals.sum())
    ticks = []
    for box in range(len(data.classes)):
        of_box = None if predicted is None else np.c_[1 - predicted[:, box], predicted[:, box]]
        slips = _slips(data.of_box(box), of_box, np.array([1 - tick_rate, tick_rate]))
        ticks.append(slips.filter(pl.col("label") == 1).with_columns(label=box))
    return pl.concat(ticks)


def _slips(data: Annotations, predicted: Floats | None, chance_in_a_slip: float | Floats) -> pl.DataFrame:
    if predicted is None:
        predicted = np.full((len(data), 1), np.nan)
    can_be_judged = data.votes_per_item >= np.where(np.isnan(predicted[:, 0]), 2, 1)
    table = data.chosen_labels.filter(pl.col("weight") >= 1).select("item", "annotator", "label")
    table = table.filter(can_be_judged[table["item"].to_numpy()])
    if not len(table):
        return table.with_columns(probability=0.0)
    columns = table["item"], table["annotator"].fill_null(len(data.annotators)), table["label"]
    votes = _Votes(*(column.to_numpy().astype(np.int64) for column in columns))

    as_slip = np.broadcast_to(chance_in_a_slip, len(data.classes))[votes.label]
    as_view = _chance_as_a_view(data, votes, predicted)
    sizes = np.bincount(votes.person)
    rates = np.full(len(sizes), _USUAL_SLIP_RATE)
    for _ in range(_ROUNDS):  # of expectation maximisation
        rate = rates[votes.person]
        probability = rate * as_slip / (rate * as_slip + (1 - rate) * as_view)
        slips = np.bincount(votes.person, probability) + _USUAL_SLIP_RATE * _VOTES_BEHIND_USUAL_RATE
        rates = slips / (sizes + _VOTES_BEHIND_USUAL_RATE)
    return table.with_columns(probability=probability)


def _chance_as_a_view(data: Annotations, votes: _Votes, predicted: Floats) -> Floats:
    """The share that the other votes give each vote's class, times how much more often this person chooses it."""
    counts, totals = data.counts.toarray(), data.totals
    others = totals[votes.item] - 1
    # Where the others went one way, a further vote goes as it does on all items: to a near class, on a scale.
    prior = _chance_after_the_others(data, votes) / np.maximum(others, 1)
    usual = np.broadcast_to(counts.sum(axis=0) / counts.sum(), counts.shape)
    concentration = np.full(len(prior), _concentration(usual, counts) + 1)
    if (has_model := ~np.isnan(predicted[:, 0])).any():
        prior = np.where(has_model[votes.item], predicted[votes.item, votes.label], prior)
        concentration[has_model[votes.item]] = _concentration(predicted[has_model], counts[has_model])
    share = (counts[votes.item, votes.label] - 1 + concentration * prior) / (others + concentration)
    odds = share / np.maximum(1 - share, 1e-9) * _annotator_effect(data, votes, counts)
    chance: Floats = odds / (1 + odds)
    return chance


def _chance_after_the_others(data: Annotations, votes: _Votes) -> Floats:
    """Summed over the item's other votes: how often a vote like that one is followed by one like this."""
    counts, totals = data.counts, data.totals
    weighted = counts.multiply(np.where(totals >= 2, 1 / np.maximum(totals - 1, 1), 0)[:, None]).tocsr()
    # Few pairs of classes ever meet, so they stay sparse, and what is added to each is kept apart.
    pairs, with_itself, added = weighted.T @ counts, weighted.sum(axis=0), 0.5 / len(data.classes)
    scale = 1 / (pairs.sum(axis=1) - with_itself + 0.5)
    scaled = counts.multiply(scale).tocsr()
    after_all = (scaled @ pairs).toarray()[votes.item, votes.label] + added * scaled.sum(axis=1)[votes.item]
    after_all -= scaled[votes.item, votes.label] * with_itself[votes.label]
    after_itself = (pairs.diagonal() - with_itself + added) * scale
    chance: Floats = after_all - after_itself[votes.label]
    return chance


def _concentration(prior: Floats, counts: Floats) -> float:
    sample = slice(None, None, len(counts) // _ITEMS_FOR_CONCENTRATION + 1)
    return fit_concentration(prior[sample], counts[sample]) or USUAL_CONCENTRATION


def _annotator_effect(data: Annotations, votes: _Votes, counts: Floats) -> Floats:
    """The person's odds of this class where the others favour what they favour here, divided by everybody's odds."""
    classes = len(data.classes)
    ranked = np.argsort(-counts, axis=1, kind="stable")[:, :2]
    top, second = np.take_along_axis(counts, ranked, axis=1).T
    loses_lead = (votes.label == ranked[votes.item, 0]) & (top == second)[votes.item]
    favoured = ranked[votes.item, loses_lead.astype(int)]
    favoured[data.totals[votes.item] < 2] = classes  # no others

    usual = _occurrences(favoured * classes + votes.label) / (_occurrences(favoured) + 1)
    situation = votes.person * (classes + 1) + favoured
    # The vote itself is left out, or every slip would vouch for itself.
    times_chosen, times_met = _occurrences(situation * classes + votes.label) - 1, _occurrences(situation) - 1
    expected = times_met * usual
    for_it = (times_chosen + _VOTES_BEHIND_NO_EFFECT) / (expected + _VOTES_BEHIND_NO_EFFECT)
    against_it = (times_met - times_chosen + _VOTES_BEHIND_NO_EFFECT) / (times_met - expected + _VOTES_BEHIND_NO_EFFECT)
    return for_it / against_it


def _occurrences(keys: Ints) -> Ints:
    """How often each entry's value occurs."""
    return pl.DataFrame({"key": keys}).select(pl.len().over("key")).to_series().to_numpy().astype(np.int64)
