"""`evaluate`: models and prediction files against real votes. Torch is loaded only if a model is."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from uneven.api.results import ByQuestion, Evaluation
from uneven.data.annotations import Annotations
from uneven.data.clusters import independent_items
from uneven.data.new_classes import late_votes
from uneven.data.predictions import Predictions
from uneven.data.types import Bools
from uneven.io.prediction_files import read_predictions
from uneven.scoring import matching, slices
from uneven.scoring.annotator_effects import AnnotatorEffects
from uneven.scoring.baselines import BASELINES
from uneven.scoring.cautions import cautions_for
from uneven.scoring.results import Scored
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, require_whole
from uneven.tasks import TASKS

if TYPE_CHECKING:
    from uneven.api.classifier import Classifier
    from uneven.predictor.model import Model

Scorable: TypeAlias = "Classifier | Predictions | str | os.PathLike[str]"


def evaluate(
    models: Scorable | Sequence[Scorable] | Mapping[str, Scorable],
    data: Annotations,
    *,
    by: str | Sequence[str] = (),
    machine: str | Sequence[str] = (),
    include_seen: bool = False,
    seed: int = 0,
) -> Evaluation | Any:
    """Score one model or several on the labelled items, beside the baselines.

    With several questions, the result has an evaluation for each under `questions`.

    Args:
        models: Each a `Classifier`, `Predictions`, a model's folder or hub name, or a prediction file.
            A dict names them; otherwise an object is called `model`, and a path by its own name.
        by: Columns of the data by whose values the scores are broken down.
        machine: Machines whose answers the models take in, as in `Classifier.predictions`.
        include_seen: Also score the items that a model was trained on, on which it looks too good.
        seed: For the bootstrap, and for halving the votes in the estimated-human row.

    >>> data = uneven.Annotations.from_counts(["fine", "sick!"], [[1, 9], [4, 6]], classes=["neg", "pos"])
    >>> guesses = uneven.Predictions(data.ids, data.classes, [[0.2, 0.8], [0.4, 0.6]])
    >>> round(uneven.evaluate(guesses, data).results["model"].kl, 3)
    0.018
    """
    comparison = Scoreboard(data, [by] if isinstance(by, str) else by, machine=machine, include_seen=include_seen)
    if isinstance(models, Mapping) and not comparison.is_by_question(models):
        for name, model in models.items():
            comparison.add(model, str(name))
    else:
        for model in models if isinstance(models, Sequence) and not isinstance(models, str) else [models]:
            comparison.add(model)
    return comparison.score(seed)


class Scoreboard:
    """Gathers predictions one model at a time, so that no two models are in memory together."""

    def __init__(
        self,
        data: Annotations,
        by: Sequence[str],
        *,
        machine: str | Sequence[str],
        include_seen: bool,
        device: str = "auto",
    ) -> None:
        if not isinstance(data, Annotations):
            raise UnevenError("Give the model first, and then the data as uneven.read returns it.")
        parts = {name: late_votes(part) for name, part in data.by_question().items()}
        if not (voted := {name: part for name, part in parts.items() if part.labelled.any()}):
            raise UnevenError("The data has no votes to score against. Name the column that holds them with --label.")
        self.data, self.machine, self.device = data, machine, device
        self.parts = {name: _Scores(part, by, include_seen) for name, part in voted.items()}

    def is_by_question(self, model: object) -> bool:
        """Whether it is what `Classifier.predictions` gives for several questions."""
        return isinstance(model, Mapping) and len(self.data.questions) > 1 and set(model) >= set(self.parts)

    def add(self, model: Any, name: str | None = None) -> None:
        if self.is_by_question(model):
            for question, part in self.parts.items():
                part.add_predictions(model[question], name or "model")
        elif isinstance(model, Predictions):
            self.parts[self.data.asked.name].add_predictions(model, name or "model")
        elif not isinstance(model, str | os.PathLike):
            self.add_model(model, name or "model")
        elif Path(model).is_file():
            self.add_file(Path(model), name or os.fspath(model))
        else:
            self.add_model(model, name or os.fspath(model))

    def add_file(self, path: Path, name: str, encoding: str | None = None) -> None:
        for part in self.parts.values():
            found = read_predictions(path, part.data, encoding, among_several=len(self.data.questions) > 1)
            for own_name, predictions in found.items():
                part.add_predictions(predictions, own_name or name)

    def add_model(self, source: Classifier | str | os.PathLike[str], name: str) -> None:
        from uneven.api.classifier import Classifier, any_model, load, model_for
        from uneven.predictor.rubric import Rubric

        if not isinstance(source, Classifier | str | os.PathLike):
            raise UnevenError(f"Cannot score a {type(source).__name__}. Give a Classifier, Predictions or a path.")
        classifier = source if isinstance(source, Classifier) else load(source, device=self.device)
        models = {key: model_for(classifier, key, is_one_of_several=len(self.parts) > 1) for key in self.parts}
        for question, part in self.parts.items():
            part.check_fits(models[question], name)
        if not all(model.knows_its_texts for model in models.values()):
            log.warning("%s cannot leave its training items out, unless the model behind it lies beside it.", name)
        if isinstance(any_model(classifier), Rubric):
            found = classifier.predictions(self.data, machine=self.machine)
        else:
            found = {key: classifier.predictions(part.data, machine=self.machine) for key, part in self.parts.items()}
        for question, part in self.parts.items():
            part.add_predictions(found[question], name, models[question].effects)

    def score(self, seed: int = 0) -> Evaluation | ByQuestion[Evaluation]:
        require_whole("seed", seed)
        return ByQuestion.or_one({name: part.score(seed) for name, part in self.parts.items()})


@dataclass
class _Scores:
    """The predictions for one question."""

    data: Annotations
    by: Sequence[str]
    include_seen: bool = False
    _predictions: dict[str, Predictions] = field(default_factory=dict)
    _seen: dict[str, Bools] = field(default_factory=dict)
    _effects: dict[str, AnnotatorEffects] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._all_ids = tuple(self.data.ids)
        self._labelled = self.data.labelled
        if not self._labelled.all():
            log.info("Not scoring %s.", counted(int((~self._labelled).sum()), "unlabelled item"))
            self.data = self.data[self._labelled]
        for column in self.by:  # a wrong column is named now, not after the models have run
            slices.column_values(self.data, column)

    def check_fits(self, model: Model[Any], name: str) -> None:
        self._check_task(TASKS[model.task].predicts, name)
        model.check_fits(self.data)
        matching.check_classes(model.classes_for(self.data), self.data, name)
        if model.levels and not self.data.levels:
            self.data = self.data.with_classes(model.classes).with_question(levels=model.levels)

    def add_predictions(self, predictions: Predictions, name: str, effects: AnnotatorEffects | None = None) -> None:
        """The name is numbered if another row has it."""
        self._check_task(predictions.kind, name)
        TASKS[self.data.task].check_classes(predictions, self.data, name)
        if predictions.ids == self._all_ids:
            predictions = predictions[self._labelled]
        numbered = (f"{name} ({copy})" for copy in count(2))
        distinct = next(each for each in chain([name], numbered) if each not in (*BASELINES, *self._predictions))
        self._predictions[distinct] = matching.for_items(predictions, self.data, name)
        if (seen := self._predictions[distinct].seen) is not None:
            self._seen[distinct] = seen
        if effects and self.data.votes["annotator"].count():
            self._effects[distinct] = effects

    def score(self, seed: int) -> Evaluation:
        data, predictions = matching.with_common_classes(self.data, self._predictions)
        is_left_out = self._left_out()
        if is_left_out.any():
            data, predictions = data[~is_left_out], {name: own[~is_left_out] for name, own in predictions.items()}
        evaluation = TASKS[data.task].evaluate(data, predictions, self._effects, self.by, seed)
        seen = {name: int(is_seen.sum()) for name, is_seen in self._seen.items()}
        results = {name: scores.with_fields(seen=seen.get(name)) for name, scores in evaluation.results.items()}
        voters = data.annotators["name"].gather(data.votes["annotator"].drop_nulls().unique())
        for name, effects in self._effects.items():
            results[name] = results[name].with_fields(known_annotators=sum(map(effects.knows, voters)))
        evaluation = replace(
            evaluation,
            results=results,
            independent_items=int(independent_items(data.clusters)),
            seen_left_out=int(is_left_out.sum()),
        )
        cautions = cautions_for(evaluation, data, predictions, TASKS[data.task].cautions)
        return Evaluation.of(replace(evaluation, cautions=cautions), Scored(data, predictions))

    def _left_out(self) -> Bools:
        """The items that any of the models has seen, so that all are scored on the same ones."""
        is_seen = np.zeros(len(self.data), dtype=bool)
        for name, own in () if self.include_seen else self._seen.items():
            is_seen |= own
            if is_seen.all():
                which = "all of these items" if own.all() else "all the other items"
                raise UnevenError(
                    f"Nothing is left to score: {name} has seen {which} in training, "
                    "and would look too good on them. Hold some out with `uneven split`, or add --include-seen."
                )
        return is_seen

    def _check_task(self, predicts: str, name: str) -> None:
        if predicts != TASKS[self.data.task].predicts:
            fitting = next(task.name for task in TASKS.values() if task.predicts == predicts)
            raise UnevenError(
                f"{name} predicts {predicts}, but the data was read for the task '{self.data.task}'. "
                f"Add --task {fitting}."
            )
