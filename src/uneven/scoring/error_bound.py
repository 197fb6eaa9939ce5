"""Which items a model can decide alone, by Learn then Test (Angelopoulos et al. 2021).

Each candidate threshold gets an exact binomial test that the error among the items above it is within the bound.
They are tested from the strictest down. A few of them bring a share of the 10% risk, and a test that passes hands
its share on, so that one early slip does not end the search (the fallback procedure; Wiens 2003).

The promise is about the whole crowd's majority, of which an item's votes are a sample. Chance turns a narrow win into
a loss as often as a narrow loss into a win, so with ties split, few votes overstate the error of any model whose labels
narrowly win more often than they narrowly lose.
"""

import math
from dataclasses import dataclass

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.clusters import COUNTED_ONCE, independent_items
from uneven.data.majorities import majority_credit
from uneven.data.predictions import Predictions
from uneven.data.types import Bools, Floats, Ints
from uneven.scoring import sampling
from uneven.support.errors import UnevenError, counted

CONFIDENCE = 0.9

_CANDIDATES = 50
_ROUNDING = 1e-4  # by which an export may differ
_MOST_STARTS = 4
_ENOUGH_VOTES = 5
_FIRST_START = 2  # times the fewest items that could pass, which leaves room for an error


@dataclass(frozen=True)
class ErrorBound:
    """With 90% confidence, at most `max_error` of the items whose top probability reaches `threshold` are wrong.

    Attributes:
        items, decided_share, error: How many items it was set on, how many of them it decides, and their error.
        is_exact: Not if the model was rounded to int8 afterwards.
    """

    max_error: float
    threshold: float
    items: int
    decided_share: float
    error: float
    is_exact: bool = True

    def decides(self, probabilities: Floats) -> Bools:
        decided: Bools = probabilities.max(axis=1) >= self.threshold
        return decided

    def describe(self) -> str:
        return (
            f"with {CONFIDENCE:.0%} confidence, at most {100 * self.max_error:g}% of the decided items are wrong, "
            f"on items drawn like the {self.items:,} that it was set on; it decides {self.decided_share:.0%} of those"
        ) + ("" if self.is_exact else ". That was shown before rounding to int8, and now holds only roughly")


def errors_of(best: Ints, data: Annotations) -> Floats:
    """1 for an item whose predicted class is not the majority's, and a half where it is one of two that tie."""
    errors: Floats = 1 - majority_credit(data).toarray()[np.arange(len(data)), best]
    return errors


def error_by_share_decided(data: Annotations, predictions: Predictions) -> tuple[Floats, Floats]:
    """Shares of the items, and the error on them, when the least sure go to a person instead."""
    confidence = predictions.probabilities.max(axis=1)
    order = np.argsort(-confidence, kind="stable")
    wrong = np.cumsum(errors_of(predictions.best, data)[order])
    # No threshold can part items of which the model is equally sure.
    ends = np.flatnonzero(np.diff(confidence[order], append=-1.0))
    return (ends + 1) / len(data), wrong[ends] / (ends + 1)


def check_max_error(max_error: float) -> None:
    if not 0 < max_error < 1:
        raise UnevenError("--max-error is a share between 0 and 1, such as 0.05.")


def check_enough_items(data: Annotations, max_error: float) -> None:
    items = int(independent_items(data.clusters))
    if items < (needed := _fewest_items(max_error)):
        once = f" {COUNTED_ONCE}" if items < len(data) else ""
        raise UnevenError(
            f"Promising an error of at most {100 * max_error:g}% takes at least {needed:,} items with votes that the "
            f"model has not seen, all of them right, and there are {items:,}{once}. "
            f"About {10 * needed:,} are usually needed."
        )


def fit_error_bound(probabilities: Floats, data: Annotations, max_error: float) -> ErrorBound:
    """On the voted items that were drawn at random. Any others serve to check that."""
    sample = sampling.random_sample(data, data.labelled, np.c_[probabilities, probabilities.max(axis=1)], data.clusters)
    if sample.sum() < min(data.labelled.sum(), _fewest_items(max_error)):
        raise UnevenError(
            f"An error bound takes voted items that were drawn at random, and only {sample.sum():,} of these "
            f"{data.labelled.sum():,} were. {sampling.REMEDY}."
        )
    probabilities, data = probabilities[sample], data[sample]
    check_enough_items(data, max_error)
    confidence, wrong = probabilities.max(axis=1), errors_of(probabilities.argmax(axis=1), data)
    surest_first, clusters = np.sort(confidence)[::-1], data.clusters
    starts = _starts(len(data), _fewest_items(max_error) * len(data) / independent_items(clusters))
    sizes = np.union1d(starts, np.linspace(starts[0], len(data), _CANDIDATES).astype(int))
    risk, passed = 0.0, None
    for size in sizes:
        risk += (1 - CONFIDENCE) / len(starts) if size in starts else 0
        is_decided = confidence >= surest_first[size - 1]
        if risk and _p_value(wrong[is_decided].mean(), independent_items(clusters[is_decided]), max_error) <= risk:
            threshold = _just_below(surest_first[size - 1], confidence[~is_decided])
            passed = threshold, len(data), float(is_decided.mean()), float(wrong[is_decided].mean())
        else:
            risk = 0.0
    if passed is None:
        raise UnevenError(_why_no_bound(wrong[confidence >= surest_first[starts[0] - 1]], data, max_error))
    return ErrorBound(max_error, *passed)


def _p_value(error: float, items: float, max_error: float) -> float:
    """The binomial chance of so few errors if their rate were `max_error`. Neither count need be whole."""
    from scipy.special import betainc

    return float(betainc(items * (1 - error), items * error + 1, 1 - max_error)) if error < 1 else 1.0


def _just_below(lowest_decided: float, undecided: Floats) -> float:
    """On an item's own probability, another device's rounding would decide that item."""
    return float(max(lowest_decided - _ROUNDING, (lowest_decided + undecided.max(initial=0)) / 2))


def _fewest_items(max_error: float) -> int:
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-max_error))


def _starts(items: int, fewest: float) -> list[int]:
    """Numbers of surest items, each about twice the last. They depend on no label."""
    first = min(items, max(round(_FIRST_START * fewest), items // 2**_MOST_STARTS))
    return [first * 2**step for step in range(_MOST_STARTS) if step == 0 or first * 2**step <= 0.8 * items]


def _why_no_bound(wrong: Floats, data: Annotations, max_error: float) -> str:
    found = (
        f"No threshold can promise an error of at most {100 * max_error:g}%: of the model's surest "
        f"{counted(len(wrong), 'item')}, {wrong.mean():.1%} are wrong."
    )
    if wrong.mean() >= max_error:
        if 0 < np.median(data.votes_per_item) < _ENOUGH_VOTES:
            found += " With so few votes, chance dissent counts as error too, so more votes on each item would help."
        return f"{found} Allow a higher --max-error, or train a better model."
    # The size at which a one-sided test would tell that rate from the bound.
    needed = (2 * math.sqrt(max_error * (1 - max_error)) / (max_error - wrong.mean())) ** 2
    items = round(independent_items(data.clusters))
    in_all = math.ceil(items * max(1.5, needed * len(data) / items / len(wrong)) / 100) * 100
    once = f" {COUNTED_ONCE}" if items < len(data) else ""
    return (
        f"{found} Showing that this is no luck takes about {in_all:,} items with votes, and there are {items:,}{once}."
    )
