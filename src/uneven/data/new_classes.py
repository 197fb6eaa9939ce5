"""Classes that were added after some votes were cast. Such a vote counts only among the classes that were offered."""

import json
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.tables import USER_PREFIX

# The classes that a voter could not choose, as a JSON list. As a carried column, it survives a split.
UNOFFERED = USER_PREFIX + "uneven_unoffered"


def with_unoffered(data: Annotations, classes: Sequence[str]) -> Annotations:
    """None of these votes could choose those classes."""
    return replace(data, votes=data.votes.with_columns(pl.lit(json.dumps(list(classes))).alias(UNOFFERED)))


def is_early(data: Annotations) -> pl.Series:
    """Which votes were cast before some class was offered."""
    if UNOFFERED not in data.votes.columns:
        return pl.repeat(False, len(data.votes), eager=True)
    return data.votes[UNOFFERED].is_not_null()


def late_votes(data: Annotations) -> Annotations:
    """All items, with the votes that could choose any class."""
    return data.with_votes_kept(~is_early(data)) if is_early(data).any() else data


def before_and_after(data: Annotations) -> tuple[Annotations, Annotations]:
    """All items twice: as they were before the last classes were added, and with the late votes.

    An item with late votes loses its early ones, so that it can test what those of the other items teach.
    """
    after = late_votes(data)
    before = data.with_votes_kept(~pl.Series(after.labelled).gather(data.votes["item"]))
    unoffered = {mark: set(json.loads(mark)) for mark in data.votes[UNOFFERED].drop_nulls().unique()}
    last = set.intersection(*unoffered.values())
    left = {mark: json.dumps(sorted(classes - last)) if classes - last else None for mark, classes in unoffered.items()}
    before = replace(before, votes=before.votes.with_columns(pl.col(UNOFFERED).replace(left)))
    before = before.with_classes([name for name in data.classes if name not in last])
    is_before = pl.Series(before.labelled).gather(data.machine_answers["item"])
    return (
        replace(before, machine_answers=data.machine_answers.filter(is_before)),
        replace(after, machine_answers=data.machine_answers.filter(~is_before)),
    )
