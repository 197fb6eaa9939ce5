"""The report's table of items."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.inspection import item_entropies
from uneven.data.predictions import Predictions
from uneven.data.types import Floats
from uneven.scoring import metrics, tagging

MOST_ITEMS = 3000  # a browser sorts this many at once

_LONGEST_TEXT = 1000
_THINNEST_SEGMENT = 0.005
_MOST_CLASSES_IN_LEGEND = 12  # past that, colours repeat


class Segment(NamedTuple):
    position: int
    name: str
    share: float


class Answer(NamedTuple):
    """A distribution as a bar, or a set of tags as its `caption` alone. `figure` is the column's measure."""

    bar: list[Segment]
    caption: str
    figure: float


class ItemRow(NamedTuple):
    id: str
    text: str
    votes: int
    answers: list[Answer]


class Listing(NamedTuple):
    """`columns` names each answer and its measure."""

    order: str
    total: int
    legend: Sequence[str]
    columns: list[tuple[str, str]]
    rows: list[ItemRow]


def most_disputed_first(data: Annotations) -> Listing:
    order = "those with most labels first" if data.task == "tag" else "most disputed first"
    return _listing(data, {}, {}, item_entropies(data), order)


def worst_misses_first(data: Annotations, models: Mapping[str, Predictions]) -> Listing:
    """In the order of the first model's misses."""
    if not models:
        return most_disputed_first(data)
    if data.task == "tag":
        values = {name: tagging.per_item(predictions, data) for name, predictions in models.items()}
        scores = {name: tagging.f1(each["precision"], each["recall"]) for name, each in values.items()}
    else:
        scores = {name: metrics.kl(data.distributions(), each.probabilities) for name, each in models.items()}
    first = next(iter(scores.values()))
    return _listing(data, models, scores, -first if data.task == "tag" else first, "worst misses first")


def _listing(
    data: Annotations, models: Mapping[str, Predictions], scores: Mapping[str, Floats], priority: Floats, order: str
) -> Listing:
    chosen = np.lexsort((-data.totals, -priority.round(12)))[:MOST_ITEMS]
    shown, is_tag = data[chosen], data.task == "tag"
    counts, entropies, votes = shown.counts.tolil(), item_entropies(shown), shown.votes_per_item
    picked = {name: predictions[chosen] for name, predictions in models.items()}
    labels = {name: predictions.labels for name, predictions in picked.items()}
    rows = []
    for row, (item_id, item) in enumerate(zip(shown.ids, shown.to_items(), strict=True)):
        voted, weights = counts.rows[row], np.array(counts.data[row])
        if is_tag:
            answers = [Answer([], ", ".join(data.classes[label] for label in voted), len(voted))]
        else:
            answers = [_answer(data.classes, voted, weights / weights.sum(), entropies[row])]
        for name, predictions in picked.items():
            score = scores[name][chosen[row]]
            if is_tag:
                answers.append(Answer([], ", ".join(labels[name][row]), score))
            else:
                answers.append(_answer(data.classes, range(len(data.classes)), predictions.probabilities[row], score))
        text = str(item)
        rows.append(ItemRow(item_id, text[:_LONGEST_TEXT] + "..." * (len(text) > _LONGEST_TEXT), votes[row], answers))
    columns = [("people", "" if is_tag else "entropy"), *((name, "F1" if is_tag else "KL") for name in models)]
    legend = () if is_tag or len(data.classes) > _MOST_CLASSES_IN_LEGEND else data.classes
    return Listing(order, len(data), legend, columns, rows)


def _answer(classes: Sequence[str], labels: Sequence[int], shares: Floats, figure: float) -> Answer:
    bar = [
        Segment(at, classes[at], share) for at, share in zip(labels, shares, strict=True) if share >= _THINNEST_SEGMENT
    ]
    top = max(bar, key=lambda segment: segment.share, default=None)
    return Answer(bar, f"{top.name}: {top.share:.0%}" if top else "", figure)
