"""An audit: decided items drawn at random, as a work list or as sheets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from uneven.analysis.monitoring.traffic import Drawn, as_data
from uneven.api.files import work_output
from uneven.data.annotations import Annotations
from uneven.io.writers import sheets, work_list
from uneven.predictor.model import Model
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted

_MOST_VOTES = 5


@dataclass(frozen=True)
class Audit:
    """The drawn items with the model's questions, and how many votes each is to get."""

    data: Annotations
    votes: int
    mark: str
    people: tuple[str, ...]

    @classmethod
    def of(
        cls, rows: Sequence[Drawn], size: int, watched: Sequence[Model[Any]], mark: str, people: tuple[str, ...]
    ) -> Self:
        if len(rows) < size:
            log.warning("The traffic has only %s to audit.", counted(len(rows), "decided item"))
        data = as_data(rows[:size])
        if data.most_options or (len(data) and (data.items["text"] == "").any()):
            raise UnevenError(
                "An audit lists texts for people to read, and these items have none, or have options. "
                "Keep each text beside its record, or name its column with --text."
            )
        if data.items["embedding"].count():
            raise UnevenError(
                "An audit cannot hold the items' embeddings, which this model needs to check it. "
                "Get votes on a random draw of the traffic, and give them with their embeddings."
            )
        # The server numbers each request's items from 1, and rows with one id would be read back as one item.
        name, copy = pl.col("id"), pl.int_range(pl.len()).over("id")
        data = replace(
            data,
            items=data.items.with_columns(
                id=pl.when(copy > 0).then(pl.format("{} #{}", name, copy + 1)).otherwise(name)
            ),
        )
        # As many as the bound was set with, since chance dissent among fewer counts as error.
        votes = max(own.votes_per_item or _MOST_VOTES for each in watched if (own := each.output.reference))
        parts = [replace(data, questions=(each.question,)) for each in watched]
        return cls(Annotations.of_questions(parts), min(votes, len(people) or votes, _MOST_VOTES), mark, people)

    def write(self, path: Path, *, xlsx: bool, force: bool) -> None:
        if not len(self.data):
            raise UnevenError("No item was drawn for an audit. Give audit=N, and traffic that has decided items.")
        work = pl.DataFrame({"position": np.arange(len(self.data))})
        work = work.with_columns(votes=pl.lit(self.votes), drawn=pl.lit(self.mark))
        if work_output(path, self.people, xlsx=xlsx) == "sheets":
            sheets.write(self.data, work, self.people, path, xlsx=xlsx, force=force)
        else:
            work_list.check_target(path, force=force)
            work_list.write(self.data, work, path, force=force)
