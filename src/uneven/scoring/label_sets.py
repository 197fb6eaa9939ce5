"""Scoring predicted sets of labels, beside a text-blind answer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.data.tag_predictions import TagPredictions, TagSets, as_tags
from uneven.data.types import Floats
from uneven.scoring import baselines, slices, tagging
from uneven.scoring.intervals import differences, estimates, intervals, resampled_means
from uneven.scoring.results import AnyScores, Evaluation, TagScores, TagSlice

_MOST_BLIND_LABELS = 50


def score_label_sets(
    data: Annotations, models: Mapping[str, Predictions], effects: object, by: Sequence[str], seed: int
) -> Evaluation:
    """All of `data` is labelled, and each model's predictions have its items and classes in its order."""
    everyone = {**models, baselines.PRIOR: commonest_labels(data)}
    values = {name: tagging.per_item(predictions, data) for name, predictions in everyone.items()}
    resampled = resampled_means(values, data.clusters, seed)
    columns = {column: list(slices.by_column(data, column)) for column in by}
    results: dict[str, AnyScores] = {}
    for name, predictions in everyone.items():
        own = resampled[name]
        own["precision"] = np.nan_to_num(own.get("precision", np.zeros_like(own["recall"])))
        own["f1"] = tagging.f1(own["precision"], own["recall"])
        means = estimates(own)
        results[name] = TagScores(
            items=len(data),
            precision=means["precision"],
            recall=means["recall"],
            f1=means["f1"],
            mrr=means["mrr"],
            labels_per_item=float(as_tags(predictions).tags.sizes.mean()),
            intervals=intervals(own),
            by_level=tuple(_slice(level.name, tagging.per_item(predictions, data, level)) for level in data.levels),
            by_column={
                column: tuple(_slice_of_part(part, predictions, values[name]) for part in parts)
                for column, parts in columns.items()
            },
        )
    return Evaluation(len(data), data.task, tuple(models), results, differences(resampled))


def commonest_labels(data: Annotations, size: int | None = None) -> Predictions:
    """The same set for every item: `size` of the commonest labels, or as many as give the best F1."""
    shares = data.class_totals() / len(data)
    order = np.argsort(-shares, kind="stable")
    top = order[:_MOST_BLIND_LABELS]
    if size is None:
        precision = np.cumsum(shares[top]) / np.arange(1, len(top) + 1)
        recall = np.cumsum((data.counts.T @ (1 / data.totals))[top]) / len(data)
        size = int(tagging.f1(precision, recall).argmax()) + 1
    known_ranks = data.counts.copy()
    known_ranks.data = order.argsort()[known_ranks.indices] + 1.0
    tags = TagSets(np.tile(top[:size], (len(data), 1)), np.full(len(data), size), known_ranks)
    return TagPredictions(tuple(data.ids), data.classes, np.tile(shares[top[:size]], (len(data), 1)), tags=tags)


def _slice_of_part(part: slices.Part, predictions: Predictions, values: Mapping[str, Floats]) -> TagSlice:
    if part.own_votes is None:
        return _slice(part.name, {score: values[score][part.members] for score in values})
    scores = _slice(part.name, tagging.per_item(predictions[part.members], part.own_votes))
    return replace(scores, annotators=part.annotators, too_small=part.too_small)


def _slice(name: str, values: Mapping[str, Floats]) -> TagSlice:
    precision, recall = tagging.mean_of_defined(values["precision"]), tagging.mean_of_defined(values["recall"])
    items = int((~np.isnan(values["recall"])).sum())
    return TagSlice(name, items, float(precision), float(recall), float(tagging.f1(precision, recall)))
