"""Several questions as one, whose classes are theirs side by side. That is how an encoder sees them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from uneven.data import tables
from uneven.data.annotations import Annotations
from uneven.data.question import Question


def columns_of(questions: Sequence[Question]) -> list[slice]:
    """Where each question's classes stand."""
    starts = accumulate((len(question.classes) for question in questions), initial=0)
    return [slice(start, stop) for start, stop in pairwise(starts)]


def joined(parts: Sequence[Annotations]) -> Annotations:
    """The same items with one question each, as one. An item has as many votes as on its most answered question."""
    if len(parts) == 1:
        return parts[0]
    questions = [part.asked for part in parts]
    starts = [own.start for own in columns_of(questions)]
    votes = tables.rows_of_questions([_shifted(part.votes, start) for part, start in zip(parts, starts, strict=True)])
    totals = np.array([part.totals for part in parts])[:, votes["item"].to_numpy()]
    votes = votes.with_columns(
        annotator=pl.lit(None, pl.UInt32), weight=votes["weight"] * totals.max(0) / totals.sum(0)
    )
    items = parts[0].items.with_columns(
        soft=np.any([part.soft for part in parts], axis=0), majority=pl.lit(None, pl.String)
    )
    classes = tuple(f"{question.name} {name}" for question in questions for name in question.classes)
    machine_answers = pl.concat([part.machine_answers for part in parts])
    return Annotations(
        items, votes, (Question(classes=classes, parts=tuple(questions)),), machine_answers=machine_answers
    )


def parts_of(joint: Annotations) -> list[Annotations]:
    """Each question with its shares of votes. The numbers of votes do not come back."""
    questions = joint.asked.parts
    return [
        replace(joint, votes=_shifted(tables.rows_of_question(joint.votes, at), -own.start), questions=(questions[at],))
        for at, own in enumerate(columns_of(questions))
    ]


def _shifted(votes: pl.DataFrame, by: int) -> pl.DataFrame:
    return votes.with_columns(pl.col("labels").list.eval((pl.element().cast(pl.Int64) + by).cast(pl.UInt32)))
