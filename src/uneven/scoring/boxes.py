"""Scoring the predicted share of people who tick each box, beside the prior and an estimated human."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.majorities import box_credit
from uneven.data.predictions import MAJORITY, Predictions
from uneven.data.types import Bools, Floats, Ints
from uneven.scoring import baselines, slices
from uneven.scoring.annotator_effects import AnnotatorEffects
from uneven.scoring.intervals import Resampled, differences, estimates, imagined_votes, intervals, resampled_means
from uneven.scoring.links import SIGMOID
from uneven.scoring.posterior import USUAL_CONCENTRATION, concentration_for
from uneven.scoring.results import AnyScores, Box, BoxScores, BoxSlice, Evaluation
from uneven.scoring.single_votes import with_vote_scores
from uneven.scoring.worth import with_worth

FEWEST_VOTES_TO_HALVE = 4

_FEWEST_FOR_OWN_THRESHOLD = 30  # items on which the majority ticks the box
_BY_BOX = ("cross_entropy", "error", "hits", "positives")


class _Answer(NamedTuple):
    """What a model or baseline says, and the people's shares that it is held against."""

    human: Floats
    shares: Floats
    ticked: Bools

    def of_items(self, members: Bools | Ints) -> "_Answer":
        return _Answer(self.human[members], self.shares[members], self.ticked[members])


def score_boxes(
    data: Annotations,
    models: Mapping[str, Predictions],
    effects: Mapping[str, AnnotatorEffects],
    by: Sequence[str],
    seed: int,
) -> Evaluation:
    """All of `data` is labelled, and each model's predictions have its items and boxes in its order."""
    answers, values = _answers(data, models), _models_and_prior(data, models)
    by_column = {column: slices.scored_by_column(data, column, models, _models_and_prior, BoxSlice) for column in by}
    values = with_vote_scores(values, data, models, effects)
    means = resampled_means(values, data.clusters, seed, _of_imagined_votes(data, answers, seed))
    resampled = {name: _with_f1(own, data) for name, own in means.items()}
    results: dict[str, AnyScores] = {
        name: replace(_scores(data, own), by_column={column: by_column[column][name] for column in by})
        for name, own in resampled.items()
    }
    results = with_worth(results, data, models, seed)
    if (can_be_halved := data.votes_per_item >= FEWEST_VOTES_TO_HALVE).any():
        results[baselines.HUMAN] = _estimated_human(data[can_be_halved], seed)
    compared = {name: _of_all_boxes(own) for name, own in resampled.items()}
    return Evaluation(len(data), data.task, tuple(models), results, differences(compared))


def best_thresholds(shares: Floats, data: Annotations) -> Floats:
    """For each box, the share above which ticking it has the best F1. Rare boxes have one threshold between them."""
    is_majority = box_credit(data.distributions())
    is_rare = is_majority.sum(axis=0) < _FEWEST_FOR_OWN_THRESHOLD
    common = _best_threshold(shares.ravel(), is_majority.ravel())
    own = [_best_threshold(*of_box) for of_box in zip(shares.T, is_majority.T, strict=True)]
    return np.where(is_rare, common, own)


def _best_threshold(shares: Floats, is_majority: Floats) -> float:
    if not is_majority.any():
        return MAJORITY
    order = np.argsort(-shares, kind="stable")
    f1 = 2 * is_majority[order].cumsum() / (np.arange(1, len(order) + 1) + is_majority.sum())
    last_ticked = f1.argmax()
    return float(np.append(shares[order], 0)[last_ticked : last_ticked + 2].mean())


def _answers(data: Annotations, models: Mapping[str, Predictions]) -> dict[str, _Answer]:
    human, prior = data.distributions(), baselines.prior(data)
    answers = {name: _Answer(human, model.probabilities, model.ticks) for name, model in models.items()}
    return answers | {baselines.PRIOR: _Answer(human, prior, prior > MAJORITY)}


def _models_and_prior(data: Annotations, models: Mapping[str, Predictions]) -> dict[str, dict[str, Floats]]:
    return {name: _per_item(answer) for name, answer in _answers(data, models).items()}


def _of_imagined_votes(data: Annotations, answers: Mapping[str, _Answer], seed: int) -> dict[str, dict[str, Floats]]:
    """For the losses alone. One imagined tick would outweigh the few real ones in a rare box's F1."""
    positions, human = imagined_votes(data, seed)
    prior = answers[baselines.PRIOR]._replace(shares=baselines.prior_allowing_any_class(data))
    values = {
        name: _per_item(answer.of_items(positions)._replace(human=human))
        for name, answer in {**answers, baselines.PRIOR: prior}.items()
    }
    return {name: _of_all_boxes(own) for name, own in values.items()}


def _per_item(answer: _Answer) -> dict[str, Floats]:
    """A score of one box has that box's position after its name."""
    human, shares, ticked = answer
    is_majority = box_credit(human)
    losses, errors = SIGMOID.cross_entropy_by_box(human, shares), np.abs(human - shares)
    values = {
        "cross_entropy": losses.sum(axis=1),
        "kl": SIGMOID.kl(human, shares),
        "mean_absolute_error": errors.mean(axis=1),
    }
    by_box = losses, errors, ticked * is_majority, ticked + is_majority
    for name, matrix in zip(_BY_BOX, by_box, strict=True):
        values |= {f"{name} {box}": column for box, column in enumerate(matrix.T)}
    return values


def _with_f1(resampled: Resampled, data: Annotations) -> Resampled:
    """A box that neither the majority nor the model ever ticks has no F1, and is left out of the macro mean."""
    boxes = range(len(data.classes))
    hits, positives = (np.array([resampled[f"{name} {box}"] for box in boxes]) for name in ("hits", "positives"))
    f1 = 2 * hits / np.where(positives > 0, positives, 1)
    return resampled | {
        "macro_f1": f1.sum(axis=0) / np.maximum((positives > 0).sum(axis=0), 1),
        "micro_f1": 2 * hits.sum(axis=0) / np.maximum(positives.sum(axis=0), 1e-12),
        **{f"f1 {box}": f1[box] for box in boxes},
    }


def _of_all_boxes(resampled: Resampled) -> Resampled:
    return {score: values for score, values in resampled.items() if " " not in score}


def _scores(data: Annotations, resampled: Resampled) -> BoxScores:
    means, bounds = estimates(resampled), intervals(resampled)
    boxes = []
    for box, (name, share) in enumerate(zip(data.classes, data.distributions().mean(axis=0).tolist(), strict=True)):
        keys = {"cross_entropy": f"cross_entropy {box}", "mean_absolute_error": f"error {box}", "f1": f"f1 {box}"}
        own = {score: means[key] for score, key in keys.items()}
        boxes.append(Box(name, share, **own, intervals={score: bounds[key] for score, key in keys.items()}))
    overall: dict[str, Any] = estimates(_of_all_boxes(resampled))
    return BoxScores(items=len(data), intervals=intervals(_of_all_boxes(resampled)), by_box=tuple(boxes), **overall)


def _estimated_human(data: Annotations, seed: int) -> BoxScores:
    """One half of each item's votes, smoothed towards the prior, against the other half."""
    rng, sizes, prior = np.random.default_rng(seed), data.votes_per_item // 2, baselines.prior(data)
    ticks, votes = data.counts.toarray(), data.votes_per_item
    first = SIGMOID.drawn(ticks, votes, sizes, rng)
    second = SIGMOID.drawn(ticks - first, votes - sizes, sizes, rng)
    weight = concentration_for(prior, data) or USUAL_CONCENTRATION
    shares = (first + weight * prior) / (sizes[:, None] + weight)
    answer = _Answer(second / sizes[:, None], shares, first / sizes[:, None] > MAJORITY)
    resampled = resampled_means({baselines.HUMAN: _per_item(answer)}, data.clusters, seed)[baselines.HUMAN]
    return replace(_scores(data, _with_f1(resampled, data)), votes_per_half=(int(sizes.min()), int(sizes.max())))
