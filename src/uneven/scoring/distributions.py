"""Scoring predicted distributions against votes, beside the baselines."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.inspection import changed_majorities
from uneven.data.predictions import Predictions
from uneven.data.types import Floats, Ints
from uneven.scoring import baselines, metrics, slices
from uneven.scoring.intervals import Resampled, differences, estimates, intervals, resampled_means
from uneven.scoring.results import Evaluation, Scores, Slice, TagScores

_HISTOGRAM_BINS = 20

PerItem = dict[str, Floats]


def score_distributions(
    data: Annotations, models: Mapping[str, Predictions], *, by: Sequence[str] = (), seed: int = 0
) -> Evaluation:
    """All of `data` is labelled, and each model's predictions have its items and classes in its order."""
    human, majorities, old = data.distributions(), data.majorities(), data.stored_labels("old_label")

    def per_item(model: Floats, best: Ints) -> PerItem:
        return _per_item(human, majorities, old, model, best, ordinal=data.ordinal)

    values = {name: per_item(model.probabilities, model.best) for name, model in models.items()}
    uniform, prior = baselines.uniform(data), baselines.prior(data)
    blind = per_item(uniform, majorities)
    guess = uniform.max(axis=1)
    values[baselines.UNIFORM] = blind | {"accuracy": guess, "accuracy_old": np.where(old >= 0, guess, np.nan)}
    values[baselines.PRIOR] = per_item(prior, prior.argmax(axis=1))
    values[baselines.CHANCE] = blind | {"accuracy": _is_commonest(majorities), "accuracy_old": _is_commonest(old)}

    edges = entropy_edges(data)
    agreement, classes = slices.by_agreement(data), slices.by_class(data)
    columns = {column: slices.by_column(data, column) for column in by}
    resampled = resampled_means(values, seed)
    results: dict[str, Scores | TagScores] = {
        name: replace(
            _scores(len(data), resampled[name]),
            by_agreement=_slices(own, agreement),
            by_class=_slices(own, classes),
            by_column={column: _slices(own, parts) for column, parts in columns.items()},
            confusion=_confusion(data.classes, majorities, models[name].best) if name in models else {},
            entropy_histogram=entropy_histogram(own["entropy"], edges),
        )
        for name, own in values.items()
    }
    if (deep := data.votes_per_item >= baselines.FEWEST_VOTES_TO_HALVE).any():
        results[baselines.HUMAN] = _estimated_human(data[deep], seed)
    return Evaluation(
        items=len(data),
        task=data.task,
        models=tuple(models),
        results=results,
        differences=differences({name: resampled[name] for name in (*models, baselines.PRIOR)}),
        human_entropy=float(metrics.entropy(human).mean()),
        entropy_edges=tuple(edges.tolist()),
        human_entropy_histogram=entropy_histogram(metrics.entropy(human), edges),
        changed_majorities=changed_majorities(data),
    )


def accuracy_by_share_kept(data: Annotations, predictions: Predictions) -> tuple[Floats, Floats]:
    """Shares of the items, and the accuracy on them, when the least sure go to a person instead."""
    sureness = predictions.probabilities.max(axis=1)
    order = np.argsort(-sureness, kind="stable")
    right = np.cumsum((predictions.best == data.majorities())[order])
    # No threshold can part items of which the model is equally sure.
    ends = np.flatnonzero(np.diff(sureness[order], append=-1.0))
    return (ends + 1) / len(data), right[ends] / (ends + 1)


def _per_item(human: Floats, majorities: Ints, old: Ints, model: Floats, best: Ints, *, ordinal: bool) -> PerItem:
    return {
        "jsd": metrics.jsd(human, model),
        "kl": metrics.kl(human, model),
        "accuracy": (best == majorities).astype(float),
        "accuracy_old": np.where(old >= 0, best == old, np.nan),
        "entropy": metrics.entropy(model),
        "total_variation": metrics.total_variation(human, model),
        "wasserstein": metrics.wasserstein(human, model) if ordinal else np.full(len(human), np.nan),
    }


def _is_commonest(labels: Ints) -> Floats:
    return np.where(labels >= 0, labels == np.bincount(labels[labels >= 0], minlength=1).argmax(), np.nan)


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
    )


def _slices(values: PerItem, parts: slices.Parts) -> tuple[Slice, ...]:
    return tuple(
        Slice(name, int(members.sum()), *(float(values[score][members].mean()) for score in ("jsd", "kl", "accuracy")))
        for name, members in parts.items()
    )


def _confusion(classes: Sequence[str], majorities: Ints, best: Ints) -> dict[str, dict[str, int]]:
    pairs, met = (Counter(zip(majorities.tolist(), best.tolist(), strict=True)), np.union1d(majorities, best).tolist())
    return {classes[row]: {classes[column]: pairs[row, column] for column in met} for row in met}


def entropy_edges(data: Annotations) -> Floats:
    return np.linspace(0, np.log(max(2, len(data.classes))), _HISTOGRAM_BINS + 1)


def entropy_histogram(entropies: Floats, edges: Floats) -> tuple[int, ...]:
    return tuple(np.histogram(entropies.clip(0, edges[-1]), edges)[0].tolist())
