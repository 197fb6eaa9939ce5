"""Scoring predicted distributions against votes, beside the baselines."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.data.types import Floats, Ints
from uneven.scoring import baselines, metrics, slices
from uneven.scoring.annotator_effects import AnnotatorEffects
from uneven.scoring.error_bound import are_wrong
from uneven.scoring.intervals import Resampled, differences, estimates, intervals, resampled_means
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
    *,
    by: Sequence[str],
    seed: int,
) -> Evaluation:
    """All of `data` is labelled, and each model's predictions have its items and classes in its order."""
    values = _models_and_baselines(data, models)
    resampled = resampled_means(with_vote_scores(values, data, models, effects), seed)
    by_agreement = _slices(values, models, slices.by_agreement(data))
    by_class = _slices(values, models, slices.by_class(data))
    by_column = {column: _slices(values, models, slices.by_column(data, column)) for column in by}
    edges = entropy_edges(data)
    results: dict[str, AnyScores] = {}
    for name in values:
        results[name] = replace(
            _scores(len(data), resampled[name]),
            by_agreement=by_agreement[name],
            by_class=by_class[name],
            by_column={column: by_column[column][name] for column in by},
            confusion=_confusion(data, models[name].best) if name in models else {},
            entropy_histogram=entropy_histogram(values[name]["entropy"], edges),
        )
    for name, model in models.items():
        results[name] = replace(results[name], **_of_decided(model, data))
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
        changed_majorities=data.changed_majorities(),
    )


def _of_decided(model: Predictions, data: Annotations) -> dict[str, Any]:
    if model.decided is None:
        return {}
    wrong = are_wrong(model.best, data)[model.decided]
    return {"decided_share": float(model.decided.mean()), "decided_error": float(wrong.mean()) if len(wrong) else None}


def entropy_edges(data: Annotations) -> Floats:
    return np.linspace(0, np.log(max(2, len(data.classes))), _HISTOGRAM_BINS + 1)


def entropy_histogram(entropies: Floats, edges: Floats) -> tuple[int, ...]:
    return tuple(np.histogram(entropies.clip(0, edges[-1]), edges)[0].tolist())


def _models_and_baselines(data: Annotations, models: Mapping[str, Predictions]) -> dict[str, PerItem]:
    human, majorities, old = data.distributions(), data.majorities(), data.stored_labels("old_label")

    def per_item(predicted: Floats, best: Ints) -> PerItem:
        return _per_item(human, majorities, old, predicted, best, ordinal=data.ordinal)

    values = {name: per_item(model.probabilities, model.best) for name, model in models.items()}
    uniform, prior = baselines.uniform(data), baselines.prior(data)
    of_uniform = per_item(uniform, majorities)
    lucky = uniform.max(axis=1)  # the chance that a random guess is right
    values[baselines.UNIFORM] = of_uniform | {"accuracy": lucky, "accuracy_old": np.where(old >= 0, lucky, np.nan)}
    values[baselines.PRIOR] = per_item(prior, prior.argmax(axis=1))
    values[baselines.CHANCE] = of_uniform | {"accuracy": _is_commonest(majorities), "accuracy_old": _is_commonest(old)}
    return values


def _per_item(human: Floats, majorities: Ints, old: Ints, model: Floats, best: Ints, *, ordinal: bool) -> PerItem:
    return {
        "jsd": metrics.jsd(human, model),
        "kl": metrics.kl(human, model),
        "cross_entropy": SOFTMAX.cross_entropy(human, model),
        "accuracy": (best == majorities).astype(float),
        "accuracy_old": np.where(old >= 0, best == old, np.nan),
        "entropy": metrics.entropy(model),
        "total_variation": metrics.total_variation(human, model),
        "wasserstein": metrics.wasserstein(human, model) if ordinal else np.full(len(human), np.nan),
    }


def _is_commonest(labels: Ints) -> Floats:
    """NaN for the items whose label is -1."""
    has_label = labels >= 0
    commonest = np.bincount(labels[has_label], minlength=1).argmax()
    return np.where(has_label, labels == commonest, np.nan)


def _estimated_human(data: Annotations, seed: int) -> Scores:
    first, second, sizes = baselines.halves(data, seed)
    old = data.stored_labels("old_label")
    values = _per_item(second, second.argmax(axis=1), old, first, first.argmax(axis=1), ordinal=data.ordinal)
    scores = _scores(len(data), resampled_means({baselines.HUMAN: values}, seed)[baselines.HUMAN])
    return replace(scores, votes_per_half=(int(sizes.min()), int(sizes.max())))


def _scores(items: int, resampled: Resampled) -> Scores:
    means = estimates(resampled)
    return Scores(
        items=items,
        jsd=means["jsd"],
        kl=means["kl"],
        accuracy=means["accuracy"],
        accuracy_old=means.get("accuracy_old"),
        entropy=means["entropy"],
        total_variation=means["total_variation"],
        wasserstein=means.get("wasserstein"),
        intervals=intervals(resampled),
        cross_entropy=means["cross_entropy"],
        vote_log_loss=means.get("vote_log_loss"),
        vote_error=means.get("vote_error"),
    )


def _slices(
    values: Mapping[str, PerItem], models: Mapping[str, Predictions], parts: Iterable[slices.Part]
) -> dict[str, tuple[Slice, ...]]:
    """For each model and baseline, its scores on each part."""
    found: dict[str, tuple[Slice, ...]] = dict.fromkeys(values, ())
    for part in parts:
        if part.own_votes is None:
            of_part = {name: {score: own[score][part.members] for score in own} for name, own in values.items()}
        else:
            of_part = _models_and_baselines(part.own_votes, {name: models[name][part.members] for name in models})
        for name, own in of_part.items():
            jsd, kl, accuracy = (float(own[score].mean()) for score in ("jsd", "kl", "accuracy"))
            found[name] += (
                Slice(part.name, int(part.members.sum()), jsd, kl, accuracy, part.annotators, part.too_small),
            )
    return found


def _confusion(data: Annotations, best: Ints) -> dict[str, dict[str, int]]:
    majorities = data.majorities()
    pairs = Counter(zip(majorities.tolist(), best.tolist(), strict=True))
    occurring = np.union1d(majorities, best).tolist()
    return {data.classes[row]: {data.classes[column]: pairs[row, column] for column in occurring} for row in occurring}
