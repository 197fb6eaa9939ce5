"""What `monitor` is given: traffic, which is read a chunk at a time, and votes, which are joined to their items."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from uneven.analysis.monitoring.traffic import Chunk
from uneven.api.reading import read_with, recognised
from uneven.api.row_reading import read_row_by_row
from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions, PredictionsByQuestion
from uneven.data.reading import Reading
from uneven.data.types import Item
from uneven.io import decision_records, names
from uneven.io.apply import apply_by_row
from uneven.io.doubts import Doubt
from uneven.io.formats.sources import chunks_of
from uneven.io.formats.table import Table, header_key
from uneven.io.guessing.guess import guess
from uneven.io.open_files import distinct_sources
from uneven.io.options import NONE, ReadOptions
from uneven.io.saved_readings import load_readings
from uneven.io.source import Source
from uneven.predictor.model import Model, check_has_texts
from uneven.predictor.rubric import AnyModel, Rubric, models_in
from uneven.support.console import errors_only
from uneven.support.errors import UnevenError, listing


class Inputs:
    """Sorts the sources by their first rows. `watched` are the model's questions that have a bound."""

    def __init__(
        self, model: AnyModel, watched: Sequence[Model[Any]], sources: Sequence[Any], options: ReadOptions
    ) -> None:
        self._model, self._watched, self._options = model, watched, options
        self._questions = [each.name for each in models_in(model)]
        self._trained_on = watched[0].reading
        given = [each for each in sources if isinstance(each, Annotations)]
        others = [_as_records(each) for each in sources if not isinstance(each, Annotations)]
        self._unvoted = [each for each in given if not len(each.votes)]
        self._records: list[Any] = []
        self._texts: list[Any] = []
        with_votes: list[Any] = []
        for source in distinct_sources(others) if others or not given else ():
            self._kind_of(source, with_votes).append(source)
        if not with_votes and (named := [name for name in (*options.label, *options.counts) if name != NONE]):
            raise UnevenError(f"No file has the column {listing(named)}. Check --label and --counts.")
        voted = [each for each in given if len(each.votes)] + ([self._read(with_votes)] if with_votes else [])
        self.voted = self._joined(voted) if voted else None

    @property
    def has_traffic(self) -> bool:
        """Apart from the files of votes."""
        return bool(self._unvoted or self._records or self._texts)

    def traffic(self) -> Iterator[Chunk]:
        items = replace(self._options, machine=())
        rows = read_row_by_row(self._texts, items, self._trained_on) if self._texts else ()
        yield from map(self.predicted, chain(self._unvoted, (data for data, _ in rows)))
        rows_before = 0
        for source in self._records:
            for table in map(decision_records.with_row_per_record, chunks_of(source, self._options)):
                decisions = {each.name: decision_records.decisions_in(table, each) for each in self._watched}
                yield Chunk(self._items_of_records(table, rows_before), decisions)
                rows_before += len(table)

    def predicted(self, data: Annotations) -> Chunk:
        check_has_texts(data)
        found = self._model.predict(data)
        by_name = found if isinstance(found, PredictionsByQuestion) else {self._watched[0].name: found}
        return Chunk(data, {each.name: by_name[each.name] for each in self._watched})

    def _kind_of(self, source: Any, with_votes: list[Any]) -> list[Any]:
        options = self._options
        try:
            with errors_only():
                table = decision_records.with_row_per_record(next(chunks_of(source, options)))
                saved = load_readings(Path(options.reading)) if options.reading else []
                if table.found(*options.label, *options.counts, *chain(*(each.answer_columns for each in saved))):
                    return with_votes
                if decision_records.has_predictions(table, self._questions):
                    is_whole = decision_records.has_decisions(table, [each.name for each in self._watched])
                    return self._records if is_whole else self._texts
                return with_votes if options.label != (NONE,) and self._has_votes(table) else self._texts
        except Doubt:  # reading it whole says which options would settle that
            return self._texts if options.label == (NONE,) else with_votes

    def _has_votes(self, table: Table) -> bool:
        options = replace(self._options, label=(), counts=(), reading=None)
        asked = options.question or (self._questions if len(self._questions) > 1 or options.guideline else ())
        if any(f"_{header_key(name)}_" in f"_{header_key(column)}_" for name in asked for column in table.columns):
            return True
        (draft,) = guess([recognised(table, options, self._trained_on)], options, checks_columns=False)
        return bool(draft.reading.answers or draft.source.from_work_list)

    def _read(self, sources: list[Any]) -> Annotations:
        options = self._options
        if isinstance(self._model, Rubric) and not (options.question or options.guideline or options.reading):
            options = replace(options, question=tuple(each.name for each in self._watched))
        is_alone = not (self._texts or self._records) and options is self._options
        data = read_with(sources, options, checks_columns=is_alone, trained_on=self._trained_on)
        if data.is_blank and self._texts:  # the votes name their items by id
            sources, self._texts = [*self._texts, *sources], []
            return read_with(sources, options, trained_on=self._trained_on)
        return data

    def _joined(self, parts: Sequence[Annotations]) -> Annotations:
        """With the model's questions, those that it watches in its own classes."""
        if isinstance(self._model, Rubric):
            parts = [self._model.aligned(part) for part in parts]
        questions = []
        for model in self._watched:
            own = [model.own_question(part) for part in parts]
            for part in own:
                model.check_task(part)
            joined = reduce(Annotations.followed_by, map(model.in_own_classes, own))
            questions.append(joined.with_question(name=model.name))
        return Annotations.of_questions(questions)

    def _items_of_records(self, table: Table, rows_before: int) -> Annotations:
        """Texts are taken only from columns that are known to hold them: a log has many others."""
        table = decision_records.without_predictions(table, self._questions)
        options = replace(self._options, label=(NONE,), machine=(), reading=None)
        trained_on = self._trained_on or Reading()
        table = table.with_paths([*options.text, *trained_on.texts])
        if table.found(*options.text, *trained_on.texts, *names.ALL_TEXT):
            with errors_only():
                (draft,) = guess([recognised(table, options, trained_on)], options, checks_columns=False)
            return apply_by_row(Source(draft.table, draft.reading), rows_before)
        blank = Annotations.from_items([Item("")] * len(table))
        return replace(blank, items=blank.items.with_columns(id=table["id"].fill_null(pl.lit(""))))


def _as_records(source: Any) -> Any:
    if isinstance(source, Predictions | PredictionsByQuestion):
        return list(source.records())
    is_texts = isinstance(source, list | tuple) and source and all(isinstance(each, str) for each in source)
    return [{"text": text} for text in source] if is_texts else source
