"""What a reader must know before believing the scores."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from uneven.data import draws
from uneven.data.annotations import Annotations
from uneven.data.clusters import COUNTED_ONCE
from uneven.data.predictions import Predictions
from uneven.scoring.baselines import PRIOR
from uneven.scoring.links import link_of
from uneven.scoring.results import FEWEST_FOR_A_VERDICT, Evaluation
from uneven.support.errors import counted, listing, quoted

Check = Callable[[str, Predictions, Annotations, Evaluation], Iterable[str]]

FEWEST_TO_MISS = 3  # items of a class, for it to matter that the class is never predicted
_NEARLY_ALL = 0.9


def cautions_for(
    evaluation: Evaluation,
    data: Annotations,
    models: Mapping[str, Predictions],
    checks: Sequence[Check],
) -> tuple[str, ...]:
    found = []
    if not evaluation.has_verdict:
        once = f" {COUNTED_ONCE}" if evaluation.independent_items < evaluation.items else ""
        found.append(
            f"Too few items for a verdict: {evaluation.independent_items:,}{once}, where it takes "
            f"{FEWEST_FOR_A_VERDICT}. The scores and their intervals cannot be trusted."
        )
    if chosen := int(draws.chosen(data).sum()):
        found.append(
            f"`plan` or an audit chose {chosen:,} of these items, so the scores are not those of typical items."
        )
    for name, predictions in models.items():
        if (seen := evaluation.results[name].seen) and not evaluation.seen_left_out:
            found.append(
                f"{name} was trained on {seen:,} of these {counted(len(data), 'item')}, so its scores are too good."
            )
        if evaluation.has_verdict:
            found += (caution for check in checks for caution in check(name, predictions, data, evaluation))
    return tuple(found)


def about_labels(name: str, predictions: Predictions, data: Annotations, evaluation: Evaluation) -> Iterator[str]:
    predicted, majorities = predictions.ticks.sum(axis=0), link_of(data).majorities(data).sum(axis=0)
    top = int(predicted.argmax())
    if predicted[top] >= _NEARLY_ALL * len(data) and len(data) - predicted[top] < (len(data) - majorities[top]) / 2:
        yield (
            f"{name} gives {predicted[top]:,} of {counted(len(data), 'item')} the same class, "
            f"{quoted(data.classes[top])}, which is the majority's on {majorities[top]:,.0f}."
        )
    if len(missed := np.flatnonzero((predicted == 0) & (majorities >= FEWEST_TO_MISS))):
        yield (
            f"{name} never predicts {listing((data.classes[at] for at in missed), most=5)}, "
            f"which the majority chose {majorities[missed].sum():,.0f} times."
        )


def about_accuracy(name: str, predictions: Predictions, data: Annotations, evaluation: Evaluation) -> Iterator[str]:
    gap = next(gap for gap in evaluation.differences if (gap.first, gap.second) == (name, PRIOR))
    scores: Any = evaluation.results[name]
    if gap.intervals["accuracy"][0] <= 0:
        own, blind = scores.accuracy, scores.accuracy - gap.scores["accuracy"]
        how = "no better" if own <= blind else "not clearly better"
        yield f"The accuracy of {name} is {how} than if it ignored the text: {own:.1%} against {blind:.1%}."
