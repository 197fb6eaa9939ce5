"""Summing up traffic a chunk at a time, in bounded memory."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from uneven.analysis.monitoring.results import UnfamiliarItem
from uneven.data.annotations import Annotations
from uneven.data.clusters import independent_items
from uneven.data.hashes import Hashes, item_hashes, post_hashes
from uneven.data.predictions import Predictions
from uneven.data.types import Bools, Floats, Item
from uneven.predictor.model import Model
from uneven.scoring.drift import Profile

_MOST_UNFAMILIAR = 20
_MOST_HASHES = 200_000  # beyond so many distinct items, the traffic's own chance no longer matters


class Chunk(NamedTuple):
    """Some items with each question's predictions. The server's records come without their texts."""

    data: Annotations
    predictions: Mapping[str, Predictions]


class Traffic:
    """For one question. Items that the model was trained on are left out, as they were when the bound was set."""

    def __init__(self, model: Model[Any]) -> None:
        self._model = model
        self._sums = Profile(0.0, {}, {})
        self._hashes: Hashes = np.empty(0, np.uint64)
        self._repeats = 0
        self.seen = 0
        self.most_unfamiliar: list[UnfamiliarItem] = []

    @property
    def profile(self) -> Profile:
        distinct = self._sums.items - self._repeats
        return replace(self._sums, independent_items=min(self._sums.independent_items, distinct))

    def add(self, chunk: Chunk) -> None:
        data, predictions = chunk.data, chunk.predictions[self._model.name]
        if predictions.seen is not None and predictions.seen.any():
            self.seen += int(predictions.seen.sum())
            data, predictions = data[~predictions.seen], predictions[~predictions.seen]
        if not len(data):
            return
        novelties = np.full(len(data), np.nan)
        if not data.is_blank:
            items, familiarity = data.to_items(), self._model.output.familiarity
            assert familiarity, "it is stored with the reference"
            is_whole = predictions.reason != "cut"
            novelties[is_whole] = familiarity.novelties([items[at] for at in np.flatnonzero(is_whole)])
            self._count_repeats(post_hashes(items))
            self._note_unfamiliar(data.ids, items, np.where(predictions.reason == "unfamiliar", novelties, np.nan))
        worth = independent_items(data.clusters) if data.items["group"].count() else len(data)
        self._sums += Profile.of(predictions, novelties, worth)

    def _count_repeats(self, hashes: Hashes) -> None:
        if len(self._hashes) < _MOST_HASHES:
            known = len(self._hashes)
            self._hashes = np.union1d(self._hashes, hashes)
            self._repeats += known + len(hashes) - len(self._hashes)

    def _note_unfamiliar(self, ids: Sequence[str], items: Sequence[Item], novelties: Floats) -> None:
        by_text = {each.text: each for each in self.most_unfamiliar}
        for at in np.flatnonzero(~np.isnan(novelties)).tolist():
            text, novelty = " | ".join(items[at].texts), float(novelties[at])
            by_text.setdefault(text, UnfamiliarItem(ids[at], text, novelty if np.isfinite(novelty) else None))
        self.most_unfamiliar = heapq.nlargest(
            _MOST_UNFAMILIAR, by_text.values(), key=lambda each: np.inf if each.novelty is None else each.novelty
        )


class Drawn(NamedTuple):
    lot: float
    id: str
    item: Item
    probabilities: dict[str, Floats]  # for the questions on which it is decided


class DecidedSample:
    """Items that are decided on some question, drawn at random. Those decided on any one are a random sample too."""

    def __init__(self, size: int, seed: int, *, without: Hashes) -> None:
        self._size, self._rng, self._without = size, np.random.default_rng(seed), without
        self.rows: list[Drawn] = []

    def add(self, chunk: Chunk) -> None:
        data, lots = chunk.data, self._rng.random(len(chunk.data))
        decided = {name: are_decided_unseen(own) for name, own in chunk.predictions.items()}
        is_eligible = np.any(list(decided.values()), axis=0)
        if len(self._without):
            is_eligible &= ~np.isin(item_hashes(data.to_items()), self._without)
        if len(self.rows) == self._size:
            is_eligible &= lots < self.rows[-1].lot
        chosen = np.flatnonzero(is_eligible)
        chosen, ids = chosen[np.argsort(lots[chosen])[: self._size]], data.ids
        for at, item in zip(chosen, data.to_items(chosen), strict=True):
            shares = {name: chunk.predictions[name].probabilities[at].copy() for name in decided if decided[name][at]}
            self.rows.append(Drawn(lots[at], ids[at], item, shares))
        self.rows = sorted(self.rows, key=lambda row: row.lot)[: self._size]


def are_decided_unseen(predictions: Predictions) -> Bools:
    decided = np.asarray(predictions.decided, dtype=bool)
    return decided if predictions.seen is None else decided & ~predictions.seen


def as_data(rows: Sequence[Drawn]) -> Annotations:
    data = Annotations.from_items([row.item for row in rows])
    return replace(data, items=data.items.with_columns(id=pl.Series([row.id for row in rows], dtype=pl.String)))
