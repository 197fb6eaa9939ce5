"""The report's table of items."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.data.types import Floats
from uneven.report.tables import SCORE_NAMES
from uneven.tasks import TASKS

MOST_ITEMS = 1000  # more would make the page slow to open

_LONGEST_TEXT = 1000
_THINNEST_SEGMENT, _MOST_SEGMENTS = 0.005, 12
_MOST_BOXES, _SMALLEST_BOX = 6, 0.1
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
    order = "those with most labels first" if data.joins_votes else "most disputed first"
    return _listing(data, {}, {}, data.entropies(), order)


def worst_misses_first(data: Annotations, models: Mapping[str, Predictions]) -> Listing:
    """In the order of the first model's misses."""
    if not models:
        return most_disputed_first(data)
    task = TASKS[data.task]
    scores = {name: task.item_scores(data, predictions) for name, predictions in models.items()}
    first = next(iter(scores.values()))
    return _listing(data, models, scores, -first if task.higher_is_better else first, "worst misses first")


def _listing(
    data: Annotations, models: Mapping[str, Predictions], scores: Mapping[str, Floats], priority: Floats, order: str
) -> Listing:
    task = TASKS[data.task]
    chosen = np.lexsort((-data.totals, -priority.round(12)))[:MOST_ITEMS]
    shown = data[chosen]
    answers = [_peoples_answers(shown)]
    answers += [_models_answers(models[name][chosen], scores[name][chosen]) for name in models]
    rows = [
        ItemRow(item_id, _shortened(str(item)), votes, own_answers)
        for item_id, item, votes, *own_answers in zip(
            shown.ids, shown.to_items(), shown.votes_per_item, *answers, strict=True
        )
    ]
    columns = [("people", "" if data.joins_votes else "entropy")]
    columns += [(name, SCORE_NAMES[task.main_score]) for name in models]
    has_legend = task.has_distribution and len(data.classes) <= _MOST_CLASSES_IN_LEGEND
    return Listing(order, len(data), data.classes if has_legend else (), columns, rows)


def _peoples_answers(data: Annotations) -> list[Answer]:
    if data.has_boxes:
        return [_boxes(data.classes, *row) for row in zip(data.distributions(), data.entropies(), strict=True)]
    counts = data.counts.tolil()
    if not TASKS[data.task].has_distribution:
        return [Answer([], ", ".join(data.classes[label] for label in labels), len(labels)) for labels in counts.rows]
    return [
        _answer(data.classes, labels, np.array(weights) / (sum(weights) or 1), entropy)
        for labels, weights, entropy in zip(counts.rows, counts.data, data.entropies(), strict=True)
    ]


def _models_answers(predictions: Predictions, scores: Floats) -> list[Answer]:
    if predictions.tags:
        return [Answer([], ", ".join(labels), score) for labels, score in zip(predictions.labels, scores, strict=True)]
    classes = predictions.classes
    rows = zip(predictions.probabilities, scores, strict=True)
    if predictions.boxes:
        return [_boxes(classes, shares, score) for shares, score in rows]
    return [_answer(classes, range(len(classes)), shares, score) for shares, score in rows]


def _boxes(names: Sequence[str], shares: Floats, figure: float) -> Answer:
    likeliest = [box for box in np.argsort(-shares, kind="stable")[:_MOST_BOXES] if shares[box] >= _SMALLEST_BOX]
    return Answer([], ", ".join(f"{names[box]} {shares[box]:.0%}" for box in likeliest), figure)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


def _answer(classes: Sequence[str], labels: Sequence[int], shares: Floats, figure: float) -> Answer:
    largest = np.sort(np.argsort(-shares, kind="stable")[:_MOST_SEGMENTS])
    bar = [Segment(labels[at], classes[labels[at]], shares[at]) for at in largest if shares[at] >= _THINNEST_SEGMENT]
    top = max(bar, key=lambda segment: segment.share, default=None)
    return Answer(bar, f"{top.name}: {top.share:.0%}" if top else "", figure)
