"""Lining predictions up with the items and classes that they are scored on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.classes import positions_in
from uneven.data.hashes import item_hashes
from uneven.data.predictions import Predictions
from uneven.support.errors import UnevenError, counted, did_you_mean, listing, quoted

_SAME_PREDICTION = 0.05  # one text in two batches differs by rounding, which in bf16 is coarse


def for_items(predictions: Predictions, data: Annotations, name: str) -> Predictions:
    """The prediction for each item, found by id. Predictions for other items are ignored."""
    found = _by_id(predictions, data, name)
    if found.hashes is not None and could_be_row_numbers(found.ids):
        has_text = (data.items["text"] != "").to_numpy()
        if (found.hashes != item_hashes(data.to_items()))[has_text].any():
            raise other_items(name)
    return found


def could_be_row_numbers(ids: Iterable[str]) -> bool:
    return all(map(str.isdigit, ids))


def other_items(name: str) -> UnevenError:
    return UnevenError(
        f"{name} has other texts under the same ids or row numbers. Was the file sorted or edited since? "
        "Predict on the file that you score."
    )


def _by_id(predictions: Predictions, data: Annotations, name: str) -> Predictions:
    ids = data.ids
    if predictions.ids == tuple(ids):
        return predictions
    rows = defaultdict(list)
    for row, item_id in enumerate(predictions.ids):
        rows[item_id].append(row)
    if missing := [item_id for item_id in ids if item_id not in rows]:
        raise UnevenError(
            f"{name} has no prediction for {counted(len(missing), 'item')} of {len(ids):,}, such as the id "
            f"{listing(missing, most=3)}. Predict on the file that you score, with the same --id."
        )
    matched: set[str] = set()
    for item_id in ids:
        # A file with a row per vote gives one item several rows of predictions, all alike.
        same = predictions.probabilities[rows[item_id]]
        if item_id in matched or np.ptp(same, axis=0).max(initial=0) > _SAME_PREDICTION:
            raise UnevenError(
                f"The id {quoted(item_id)} stands for several items, so {name} cannot be matched to them. "
                "Give the items distinct ids, or score one file at a time."
            )
        matched.add(item_id)
    return predictions[[rows[item_id][0] for item_id in ids]]


def check_classes(classes: Collection[str], data: Annotations, name: str) -> None:
    voted = [data.classes[label] for label in np.flatnonzero(data.class_totals())]
    positions = positions_in(list(classes), voted)
    if unknown := [label for label, at in zip(voted, positions, strict=True) if at is None]:
        raise UnevenError(
            f"The data has votes for {listing(unknown)}, which {name} does not know. Its classes are "
            f"{listing(classes)}.{did_you_mean(unknown[0], classes)} Map the data's classes with "
            "--rename OLD=NEW, or drop one with --missing."
        )


def with_common_classes(
    data: Annotations, models: Mapping[str, Predictions]
) -> tuple[Annotations, dict[str, Predictions]]:
    """One order of classes for all, matched by name. A class that only a model knows has no votes."""
    classes = list(data.classes)
    for predictions in models.values():
        known = positions_in(predictions.classes, classes)
        extra = [name for at, name in enumerate(predictions.classes) if at not in known]
        # On a scale, a class that nobody chose still has its place between the others.
        if data.ordinal and extra and known == sorted(at for at in known if at is not None):
            classes = list(predictions.classes)
        else:
            classes += extra
    data = data.with_classes(classes).with_question(levels=data.levels)
    return data, {name: _with_classes(predictions, data.classes) for name, predictions in models.items()}


def _with_classes(predictions: Predictions, classes: tuple[str, ...]) -> Predictions:
    if predictions.classes == classes:
        return predictions
    sources = positions_in(predictions.classes, classes)
    new_position = np.zeros(len(predictions.classes), np.int64)
    for position, source in enumerate(sources):
        if source is not None:
            new_position[source] = position
    return predictions.in_classes(classes, new_position)
