"""A model's worth in votes: how many people's votes on an item predict one more person's as well as it does.

After the survey equivalence of Resnick et al. (2021). The votes are smoothed by Bayes' rule, under a prior over items'
distributions that is fitted to all the items: a Dirichlet distribution, or a mixture with one for each class.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.clusters import independent_items
from uneven.data.predictions import Predictions
from uneven.data.splits import draw_votes, whole_counts
from uneven.data.types import Floats, Ints
from uneven.scoring.intervals import resampled_means
from uneven.scoring.links import SOFTMAX, link_of
from uneven.scoring.results import FEWEST_FOR_A_VERDICT, AnyScores, Interval

_PANELS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_MOST_ITEMS, _MOST_CELLS = 3000, 200_000
_DRAWS_IN_ALL, _MOST_DRAWS = 8000, 16
_MOST_CLASSES_FOR_MIXTURE = 12
_ROUNDS = 60
_SMALLEST = 1e-3


class Worth(NamedTuple):
    """If it `is_more`, the model beats the largest panel that the votes at hand allow, which has so many `votes`."""

    votes: float
    interval: Interval
    is_more: bool


def with_worth(
    results: Mapping[str, AnyScores], data: Annotations, models: Mapping[str, Predictions], seed: int
) -> dict[str, AnyScores]:
    """An answer that ignores the text is worth no vote."""
    found = worths(data, {name: model.probabilities for name, model in models.items()}, seed)
    changed = dict(results)
    for name, scores in results.items():
        if found:
            votes, interval, is_more = found.get(name, Worth(0.0, (0.0, 0.0), False))
            intervals = scores.intervals | {"worth_votes": interval}
            changed[name] = scores.with_fields(worth_votes=votes, worth_is_more=is_more, intervals=intervals)
    return changed


def worths(data: Annotations, predicted: Mapping[str, Floats], seed: int) -> dict[str, Worth]:
    """Empty unless enough items have several votes."""
    votes, clusters = data.votes_per_item, data.clusters
    if not predicted or independent_items(clusters[votes >= 2]) < FEWEST_FOR_A_VERDICT:
        return {}
    rng, link = np.random.default_rng(seed), link_of(data)
    largest = _largest_panel(votes)
    panels = [size for size in _PANELS if size < largest] + [largest]
    most_items = min(_MOST_ITEMS, max(FEWEST_FOR_A_VERDICT, _MOST_CELLS // len(data.classes)))
    chosen = np.sort(rng.permutation(np.flatnonzero(votes > largest))[:most_items])
    data = data[chosen]

    outcomes = whole_counts(link.outcomes(data.counts.toarray(), data.totals), rng)
    questions = outcomes.reshape(len(data), -1, outcomes.shape[1]).swapaxes(0, 1)  # one, or one for each box
    draws = int(np.clip(_DRAWS_IN_ALL // (len(data) * len(questions)), 1, _MOST_DRAWS))
    of_panels = np.sum([_losses_by_panel(counts, panels, draws, rng) for counts in questions], axis=0)
    of_models = {name: link.cross_entropy(data.distributions(), shares[chosen]) for name, shares in predicted.items()}
    losses = {"panels": dict(zip(map(str, panels), of_panels, strict=True)), "models": of_models}
    resampled = resampled_means(losses, clusters[chosen], seed)
    curves = np.minimum.accumulate(np.array(list(resampled["panels"].values())).T, axis=1)  # more votes never hurt
    return {name: _worth(own, curves, panels) for name, own in resampled["models"].items()}


def _largest_panel(votes: Ints) -> int:
    """One that leaves a vote to predict on half of the multi items."""
    descending = np.sort(votes[votes >= 2])[::-1]
    return int(min(descending[max(FEWEST_FOR_A_VERDICT, len(descending) // 2) - 1] - 1, _PANELS[-1]))


def _worth(losses: Floats, curves: Floats, panels: list[int]) -> Worth:
    """The first of each is for all items, and the others for each resample."""
    # A panel's loss falls about in step with this, so it is the scale to interpolate on.
    scale = -1 / (1 + np.array(panels))
    found = [-1 / np.interp(-loss, -curve, scale) - 1 for loss, curve in zip(losses, curves, strict=True)]
    low, high = np.quantile(found[1:], [0.025, 0.975]).round(6).tolist()
    return Worth(round(float(found[0]), 6), (low, high), bool(losses[0] < curves[0, -1]))


def _losses_by_panel(counts: Ints, panels: list[int], draws: int, rng: np.random.Generator) -> Floats:
    """For each size of panel and each item: the log loss of so many of its votes on its other votes."""
    prior, repeated = _fitted_prior(counts), np.tile(counts, (draws, 1))
    losses = []
    for size in panels:
        panel = draw_votes(repeated, np.full(len(repeated), size), rng)
        others = (repeated - panel) / (repeated - panel).sum(axis=1, keepdims=True)
        losses.append(SOFTMAX.cross_entropy(others, prior.next_vote(panel)).reshape(draws, -1).mean(axis=0))
    return np.array(losses)


@dataclass(frozen=True)
class _Mixture:
    """`alphas` has the parameters of one Dirichlet distribution in each row."""

    weights: Floats
    alphas: Floats

    def log_joint(self, counts: Ints) -> Floats:
        from scipy.special import gammaln

        sums = self.alphas.sum(axis=1)
        by_class = (gammaln(counts[:, None] + self.alphas) - gammaln(self.alphas)).sum(axis=2)
        joint: Floats = np.log(self.weights) + by_class + gammaln(sums) - gammaln(counts.sum(axis=1)[:, None] + sums)
        return joint

    def next_vote(self, counts: Ints) -> Floats:
        posteriors = counts[:, None] + self.alphas
        means = posteriors / posteriors.sum(axis=2, keepdims=True)
        shares: Floats = np.einsum("ik,ikc->ic", SOFTMAX.shares(self.log_joint(counts)), means)
        return shares


def _fitted_prior(counts: Ints) -> _Mixture:
    """The mixture is taken only if it fits better by the Bayesian information criterion."""
    from scipy.special import logsumexp

    rows, times = np.unique(counts, axis=0, return_counts=True)
    classes, mean = counts.shape[1], counts.sum(axis=0) / counts.sum() + _SMALLEST
    starts = [_Mixture(np.ones(1), 2 * mean[None])]
    if classes <= _MOST_CLASSES_FOR_MIXTURE:
        starts.append(_Mixture(mean / mean.sum(), 2 * mean + 3 * np.eye(classes)))

    def criterion(mixture: _Mixture) -> float:
        fit = times @ logsumexp(mixture.log_joint(rows), axis=1)
        return float(fit - (mixture.alphas.size + len(mixture.weights)) * np.log(len(counts)) / 2)

    return max((_improved(start, rows, times) for start in starts), key=criterion)


def _improved(mixture: _Mixture, rows: Ints, times: Ints) -> _Mixture:
    """Expectation maximisation, with a fixed-point step for each Dirichlet distribution (Minka 2000)."""
    from scipy.special import digamma

    for _ in range(_ROUNDS):
        alphas, sums = mixture.alphas, mixture.alphas.sum(axis=1)
        members = SOFTMAX.shares(mixture.log_joint(rows)) * times[:, None] + 1e-9
        by_class = np.einsum("ik,ikc->kc", members, digamma(rows[:, None] + alphas) - digamma(alphas))
        in_all = (members * (digamma(rows.sum(axis=1)[:, None] + sums) - digamma(sums))).sum(axis=0)
        mixture = _Mixture(
            members.sum(axis=0) / members.sum(), np.maximum(alphas * by_class / in_all[:, None], _SMALLEST)
        )
    return mixture
