"""Scoring predicted distributions against votes, beside the baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.majorities import changed_majorities, majority_credit, predicted_credit, top_credit
from uneven.data.predictions import Predictions
from uneven.data.types import Floats, Ints
from uneven.scoring import baselines, metrics, slices
from uneven.scoring.annotator_effects import AnnotatorEffects
from uneven.scoring.error_bound import errors_of
from uneven.scoring.intervals import Resampled, differences, estimates, imagined_votes, intervals, resampled_means
from uneven.scoring.links import SOFTMAX
from uneven.scoring.results import AnyScores, Evaluation, Scores, Slice
from uneven.scoring.single_votes import with_vote_scores
from uneven.scoring.worth import with_worth

_HISTOGRAM_BINS = 20

PerItem = dict[str, Floats]  # each score's value on each item


def score_distributions(
    data: Annotations,
    models: Mapping[str, Predictions],
    effects: Mapping[str, AnnotatorEffects],
    by: Sequence[str],
    seed: int,
) -> Evaluation:
    """All of `data` is labelled, and each model's predictions have its items and classes in its order."""
    values = _models_and_baselines(data, models)
    clusters, imagined = data.clusters, _of_imagined_votes(data, models, seed)
    resampled = resampled_means(with_vote_scores(values, data, models, effects), clusters, seed, imagined)
    by_agreement, by_class = (slices.scored(parts(data), values) for parts in (slices.by_agreement, slices.by_class))
    by_column = {column: slices.scored_by_column(data, column, models, _models_and_baselines, Slice) for column in by}
    edges = entropy_edges(data)
    results: dict[str, AnyScores] = {}
    for name in values:
        results[name] = replace(
            _scores(len(data), resampled[name]),
            by_agreement=by_agreement[name],
            by_class=by_class[name],
            by_column={column: by_column[column][name] for column in by},
            confusion=_confusion(data, models[name]) if name in models else {},
            entropy_histogram=entropy_histogram(values[name]["entropy"], edges),
        )
    for name, model in models.items():
        results[name] = results[name].with_fields(**_of_decided(model, data))
    results = with_worth(results, data, models, seed)
    can_be_halved = data.votes_per_item >= baselines.FEWEST_VOTES_TO_HALVE
    if can_be_halved.any():
        results[baselines.HUMAN] = _estimated_human(data[can_be_halved], seed)
    human_entropies = metrics.entropy(data.distributions())
    return Evaluation(
        items=len(data),
        task=data.task,
        models=tuple(models),
        results=results,
        differences=differences({name: resampled[name] for name in (*models, baselines.PRIOR)}),
        human_entropy=float(human_entropies.mean()),
        entropy_edges=tuple(edges.tolist()),
        human_entropy_histogram=entropy_histogram(human_entropies, edges),
        changed_majorities=changed_majorities(data),
    )


def _of_decided(model: Predictions, data: Annotations) -> dict[str, Any]:
    if model.decided is None:
        return {}
    wrong = errors_of(model.best, data)[model.decided]
    return {"decided_share": float(model.decided.mean()), "decided_error": float(wrong.mean()) if len(wrong) else None}


def entropy_edges(data: Annotations) -> Floats:
    return np.linspace(0, np.log(max(2, len(data.classes))), _HISTOGRAM_BINS + 1)


def entropy_histogram(entropies: Floats, edges: Floats) -> tuple[int, ...]:
    return tuple(np.histogram(entropies.clip(0, edges[-1]), edges)[0].tolist())


def _models_and_baselines(
    data: Annotations, models: Mapping[str, Predictions], prior: Floats | None = None
) -> dict[str, PerItem]:
    human, majorities, old = data.distributions(), majority_credit(data).toarray(), data.stored_labels("old_label")

    def per_item(predicted: Floats, labels: Floats) -> PerItem:
        return _per_item(human, majorities, old, predicted, labels, ordinal=data.ordinal)

    values = {name: per_item(model.probabilities, predicted_credit(model)) for name, model in models.items()}
    uniform, prior = baselines.uniform(data), baselines.prior(data) if prior is None else prior
    values[baselines.UNIFORM] = per_item(uniform, uniform)
    values[baselines.PRIOR] = per_item(prior, top_credit(prior))
    commonest_old = np.bincount(old[old >= 0], minlength=len(data.classes)).astype(float)
    values[baselines.CHANCE] = values[baselines.UNIFORM] | {
        "accuracy": majorities @ top_credit(majorities.sum(axis=0, keepdims=True))[0],
        "accuracy_old": np.where(old >= 0, top_credit(commonest_old[None])[0, old], np.nan),
    }
    return values


def _of_imagined_votes(data: Annotations, models: Mapping[str, Predictions], seed: int) -> dict[str, PerItem]:
    positions, shares = imagined_votes(data, seed)
    imagined = data[positions].with_distributions(shares)
    prior = baselines.prior_allowing_any_class(data)[positions]
    return _models_and_baselines(imagined, {name: model[positions] for name, model in models.items()}, prior)


def _per_item(human: Floats, majorities: Floats, old: Ints, model: Floats, labels: Floats, *, ordinal: bool) -> PerItem:
    """`majorities` and `labels` give each class its credit for being the people's label and the model's."""
    return {
        "jsd": metrics.jsd(human, model),
        "kl": metrics.kl(human, model),
        "cross_entropy": SOFTMAX.cross_entropy(human, model),
        "accuracy": (labels * majorities).sum(axis=1),
        "accuracy_old": np.where(old >= 0, labels[np.arange(len(old)), old], np.nan),
        "entropy": metrics.entropy(model),
        "total_variation": metrics.total_variation(human, model),
        "wasserstein": metrics.wasserstein(human, model) if ordinal else np.full(len(human), np.nan),
    }


def _estimated_human(data: Annotations, seed: int) -> Scores:
    first, second, sizes = baselines.halves(data, seed)
    old = data.stored_labels("old_label")
    values = _per_item(second, top_credit(second), old, first, top_credit(first), ordinal=data.ordinal)
    resampled = resampled_means({baselines.HUMAN: values}, data.clusters, seed)
    return replace(_scores(len(data), resampled[baselines.HUMAN]), votes_per_half=(int(sizes.min()), int(sizes.max())))


def _scores(items: int, resampled: Resampled) -> Scores:
    means: dict[str, Any] = {"accuracy_old": None, "wasserstein": None, **estimates(resampled)}
    return Scores(items=items, intervals=intervals(resampled), **means)


def _confusion(data: Annotations, model: Predictions) -> dict[str, dict[str, float]]:
    majorities, predicted = majority_credit(data), predicted_credit(model)
    occurring = np.flatnonzero(majorities.sum(axis=0) + predicted.sum(axis=0))
    names, cells = [data.classes[label] for label in occurring], majorities[:, occurring].T @ predicted[:, occurring]
    rows = ([int(cell) if cell.is_integer() else cell for cell in row] for row in cells.round(6).tolist())
    return {name: dict(zip(names, row, strict=True)) for name, row in zip(names, rows, strict=True)}
