"""The report's table of items."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.data.types import Floats
from uneven.report.tables import SCORE_NAMES
from uneven.support.errors import shortened
from uneven.tasks import TASKS, Task

MOST_ITEMS = 1000  # more would make the page slow to open

_LONGEST_TEXT = 1000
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
    return _listing(data, {}, {}, data.entropies(), TASKS[data.task].most_disputed)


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
    counts = shown.counts.tolil()
    voted = zip(
        counts.rows,
        (np.array(row) / (total or 1) for row, total in zip(counts.data, shown.totals, strict=True)),
        strict=True,
    )
    answers = [_answers(task, data.classes, voted, task.disagreement(shown))]
    answers += [_answers(task, data.classes, models[name][chosen].shown(), scores[name][chosen]) for name in models]
    rows = [
        ItemRow(item_id, shortened(str(item), _LONGEST_TEXT), votes, own_answers)
        for item_id, item, votes, *own_answers in zip(
            shown.ids, shown.to_items(), shown.votes_per_item, *answers, strict=True
        )
    ]
    columns = [("people", task.disagreement_name)]
    columns += [(name, SCORE_NAMES[task.main_score]) for name in models]
    has_legend = any(answer.bar for answer in answers[0]) and len(data.classes) <= _MOST_CLASSES_IN_LEGEND
    return Listing(order, len(data), data.classes if has_legend else (), columns, rows)


def _answers(
    task: Task, classes: Sequence[str], rows: Iterable[tuple[Sequence[int], Floats]], figures: Floats
) -> list[Answer]:
    """Each row has the positions of some classes, and their shares."""
    answers = []
    for (labels, shares), figure in zip(rows, figures, strict=True):
        names = [classes[label] for label in labels]
        bar = [Segment(labels[at], names[at], shares[at]) for at in task.bar(shares)]
        answers.append(Answer(bar, task.caption(names, shares), figure))
    return answers
