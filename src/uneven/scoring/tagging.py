"""Scores for sets of labels, as Choi et al. (2018) define them, and the threshold that makes the sets."""

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.data.tag_predictions import TagSets, as_tags
from uneven.data.types import Bools, Floats, Level


def per_item(predictions: Predictions, data: Annotations, level: Level | None = None) -> dict[str, Floats]:
    """Precision, recall and reciprocal rank; NaN where an item has nothing predicted, or no labels."""
    tags = as_tags(predictions).tags
    _, start, stop = level or Level("all", 0, len(data.classes))
    is_in_set = np.arange(tags.candidates.shape[1]) < tags.sizes[:, None]
    predicted = is_in_set & (start <= tags.candidates) & (tags.candidates < stop)
    hits, labels = _hits(tags, data), (data.counts[:, start:stop] > 0).sum(axis=1)
    right = (predicted & hits).sum(axis=1)
    values = {"precision": _ratio(right, predicted.sum(axis=1)), "recall": _ratio(right, labels)}
    if level is None:
        values["mrr"] = _ratio(_summed_reciprocal_ranks(tags, hits, data), labels)
    return values


def mean_of_defined(values: Floats) -> Floats:
    """The mean along the last axis over the items that have a value; 0 if none has."""
    mean: Floats = np.nansum(values, axis=-1) / np.maximum((~np.isnan(values)).sum(axis=-1), 1)
    return mean


def f1(precision: Floats, recall: Floats) -> Floats:
    return np.nan_to_num(_ratio(2 * precision * recall, precision + recall))


def best_threshold(predictions: Predictions, data: Annotations) -> float:
    """The threshold with the best F1 on these fully labelled items."""
    predictions = as_tags(predictions)
    found = _hits(predictions.tags, data).cumsum(axis=1)
    labels = (data.counts > 0).sum(axis=1)

    def score(threshold: float) -> float:
        sizes = predictions.above(threshold).tags.sizes
        right = found[np.arange(len(data)), sizes - 1]
        return float(f1(np.mean(right / sizes), np.mean(right / labels)))

    sizes = np.geomspace(1, predictions.probabilities.shape[1], 120)
    return max((predictions.threshold_for(size) for size in sizes), key=score)


def _hits(tags: TagSets, data: Annotations) -> Bools:
    """Which candidates are among the item's labels. A candidate of -1 fills a short row."""
    classes = len(data.classes)
    item, label = (data.chosen_labels[name].to_numpy().astype(np.int64) for name in ("item", "label"))
    # One number for each pair of an item and a class.
    recorded = item * classes + label
    candidates = np.arange(len(data))[:, None] * classes + tags.candidates
    return np.isin(candidates, recorded) & (tags.candidates >= 0)


def _summed_reciprocal_ranks(tags: TagSets, hits: Bools, data: Annotations) -> Floats:
    """Over each item's labels. One that is no candidate adds nothing, unless its rank was noted."""
    listed = hits.shape[1]
    sums: Floats = (hits / np.arange(1, listed + 1)).sum(axis=1)
    if tags.known_ranks is None:
        return sums
    ranks = tags.known_ranks.multiply(data.counts > 0).tocoo()
    is_unlisted = (ranks.data > 0) & ~(tags.candidates[ranks.row] == ranks.col[:, None]).any(axis=1)
    return sums + np.bincount(ranks.row[is_unlisted], 1 / ranks.data[is_unlisted], len(data))


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.where(whole > 0, part / np.where(whole > 0, whole, 1), np.nan)
