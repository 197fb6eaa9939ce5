"""One run of a study: which votes it gets, and how its model is made from them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

import uneven
from uneven.api.options import METHODS, Settings
from uneven.api.research import layers_of
from uneven.data.annotations import Annotations
from uneven.data.types import Floats
from uneven.studies.corpora import NAMES, UFET, Corpora

if TYPE_CHECKING:
    from uneven.api.classifier import Classifier

SELECTIONS = ("random", "easy", "hard", "ambiguous")
FINETUNE_STEPS = 30  # the paper's, for a curriculum's phase on multi items

_MAP_EPOCHS = 3
_BACKWARD_PER_FORWARD = 2.2  # in a layer that is trained


@dataclass(frozen=True, kw_only=True)
class Run:
    """Everything that a result depends on, apart from the data.

    Attributes:
        method: None takes the encoder, a classifier, as it is.
        single: Items with one vote from the original corpus. A `semi` method gets the others unlabelled.
        multi: Items from ChaosNLI, each with `votes` of its 100. On UFET both kinds are cut from its training
            items, and with neither, all labels are kept.
        selection: How those are chosen. None draws them at random; a name ranks them by their data map.
        with_dev: Whether they may come from the dev items too.
        correction: A correction and its goal, fitted on the multi items in place of training on them.
    """

    corpus: str
    encoder: str
    method: str | None = None
    single: int = 0
    multi: int = 0
    votes: int = 10
    selection: str | None = None
    with_dev: bool = False
    correction: tuple[str, str] | None = None
    settings: Settings | None = None
    seed: int = 0

    def with_seed(self, seed: int) -> Run:
        return replace(self, seed=seed) if self.method or self.correction else self

    def shortfall(self, corpora: Corpora) -> str | None:
        """Why the data at hand is too small for this run, if it is."""
        if not self.single:
            return None
        found = int(corpora.original(self.corpus).labelled.sum())
        if self.single < found:
            return None
        return (
            f"It needs more than {self.single:,} {NAMES[self.corpus]} training items, and there are {found:,}. "
            f"Get the full corpus with: uneven download {self.corpus} --data {corpora.folder}"
        )

    def steps_to_see_every_item(self) -> int:
        """A curriculum's include those of its phase on multi items."""
        first, *later = METHODS[self.method or ""].phases
        items = self.single
        if "labelled" in first.pools:
            items = self.single + self.multi
        elif "upsampled" in first.pools:
            items = 2 * max(self.single, self.multi)
        return math.ceil(items / (self.settings or Settings()).batch_size) + len(later) * FINETUNE_STEPS

    def model(self, corpora: Corpora) -> Classifier:
        if self.correction:
            correction, goal = self.correction
            return uneven.calibrate(self.encoder, self.multi_items(corpora), correction=correction, goal=goal)
        if self.method is None:
            return uneven.load(self.encoder)
        model = uneven.Classifier(encoder=self.encoder, method=self.method, seed=self.seed, settings=self.settings)
        if self.corpus == UFET:
            return model.fit(self.typed_items(corpora))
        parts = [self._single_items(corpora)] if self.single else []
        parts += [self.multi_items(corpora)] if self.multi else []
        if self._tunes_smoothing:
            return model.fit(parts[0], dev=parts[1])
        return model.fit(parts[0].followed_by(parts[1]) if len(parts) > 1 else parts[0])

    def multi_items(self, corpora: Corpora) -> Annotations:
        pool = corpora.pool(self.corpus, with_dev=self.with_dev)
        if self.selection not in (None, "random"):
            confidence, variability = _data_map(replace(self, selection=None), corpora)
            ranks = {"easy": -confidence, "hard": confidence, "ambiguous": -variability}[self.selection or ""]
            pool = pool[np.argsort(ranks, kind="stable")[: self.multi]]
        if self.votes == 1:
            drawn = uneven.split(pool, test=0, single=self.multi, seed=self.seed).train
        else:
            drawn = uneven.split(pool, test=0, multi=self.multi, votes_per_item=self.votes, seed=self.seed).train
        return drawn[drawn.labelled]

    def typed_items(self, corpora: Corpora) -> Annotations:
        data, sizes = corpora.original(UFET), {"single": self.single, "multi": self.multi}
        return uneven.split(data, test=0, seed=self.seed, **sizes).train if self.single else data

    def forward_passes(self, corpora: Corpora) -> float:
        """The run's work, in items encoded without gradients."""
        passes = float(len(corpora.test(self.corpus)))
        if self.correction:
            passes += self.multi
        if self.method and (settings := self.settings):
            per_item = self._passes_to_train(settings.frozen_layers)
            sizes = {"single": self.single, "multi": self.multi}
            phases = METHODS[self.method].phases
            for phase in phases:
                pools = [pool for pool in phase.pools if sizes.get(pool) != 0]
                steps = (settings.finetune_steps if phase.is_finetuning else settings.steps) or 0
                passes += steps * settings.batch_size * len(pools) * per_item
                if "unlabelled" in pools:  # for the pseudo-labels
                    passes += steps * settings.batch_size
        if self.selection not in (None, "random"):  # one map serves the three rankings
            passes += len(corpora.pool(self.corpus)) * _MAP_EPOCHS * (_BACKWARD_PER_FORWARD + 2) / 3
        return passes * (2 if self._tunes_smoothing else 1)

    @property
    def _tunes_smoothing(self) -> bool:
        return self.settings is not None and self.settings.label_smoothing == "entropy"

    def _passes_to_train(self, frozen_layers: int | None) -> float:
        """What one item costs. Gradients stop at the frozen layers."""
        frozen_share = frozen_layers / layers_of(self.encoder) if frozen_layers else 0
        return 1 + _BACKWARD_PER_FORWARD * (1 - frozen_share)

    def _single_items(self, corpora: Corpora) -> Annotations:
        drawn = uneven.split(corpora.original(self.corpus), test=0, single=self.single, seed=self.seed).train
        return drawn if METHODS[self.method or ""].uses_unlabelled else drawn[drawn.labelled]


@lru_cache
def _data_map(run: Run, corpora: Corpora) -> tuple[Floats, Floats]:
    """Mean and spread over epochs of the probability of each pool item's one vote (Swayamdipta et al. 2020)."""
    pool = corpora.pool(run.corpus)
    data = uneven.split(pool, test=0, single=len(pool), seed=run.seed).train
    settings = replace(run.settings or Settings(), epochs=1, steps=None, finetune_steps=None, schedule="constant")
    model = uneven.Classifier(encoder=run.encoder, method="plain", settings=settings, warm_start=True)
    history = []
    for epoch in range(_MAP_EPOCHS):
        model.set_params(seed=run.seed * _MAP_EPOCHS + epoch).fit(data)
        history.append((model.predict_proba(data) * data.distributions()).sum(axis=1))
    return np.mean(history, axis=0), np.std(history, axis=0)
