"""A model for several questions: a one-question model for each, on encoders that they share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from uneven.data.annotations import Annotations
from uneven.data.joint import columns_of
from uneven.data.predictions import PredictionsByQuestion
from uneven.data.types import Floats, Item
from uneven.predictor import columns
from uneven.predictor.model import Model
from uneven.predictor.scorer import Scorer
from uneven.support.console import log
from uneven.support.errors import UnevenError, listing, quoted


@dataclass(frozen=True)
class Rubric:
    """The `scorer` gives the logits of all the `models`, in their order."""

    scorer: Scorer
    models: dict[str, Model[Any]]

    @classmethod
    def of(cls, scorer: Scorer, models: Sequence[Model[Any]]) -> Rubric:
        """Each model gets its part of the scorer, in place of the one that it has."""
        return cls(scorer, _with_scorers(models, columns.apart, scorer))

    @property
    def first(self) -> Model[Any]:
        """For what all the models have in common, such as the shape of their items."""
        return next(iter(self.models.values()))

    @property
    def description(self) -> dict[str, Any]:
        described = {name: {"classes": list(model.classes)} | model.description for name, model in self.models.items()}
        return {"questions": described}

    def sharing(self) -> dict[str, Model[Any]]:
        """The models for one batch of items, each of which they encode once between them."""
        return _with_scorers(list(self.models.values()), columns.sharing, self.scorer)

    def aligned(self, data: Annotations) -> Annotations:
        """The same items with the model's questions. One that the data lacks has no votes and no answers."""
        names = [question.name for question in data.questions]
        if set(names).isdisjoint(self.models) and (len(data.votes) or len(data.machine_answers)):
            raise UnevenError(
                f"The model has the questions {listing(self.models)}, but the data answers {listing(names)}. "
                "Name its questions with --question or --question-column."
            )
        blank = data.question(names[0])
        blank = replace(blank, votes=blank.votes.clear(), machine_answers=blank.machine_answers.clear())
        parts = [
            data.question(name) if name in names else replace(blank, questions=(model.question,))
            for name, model in self.models.items()
        ]
        return Annotations.of_questions(parts)

    def effect_of(self, who: str | None) -> dict[str, Floats]:
        """By question. Someone may have answered only some of them."""
        effects, refusals = {}, {}
        for name, model in self.models.items() if who is not None else ():
            try:
                effects[name] = model.effect_of(who)
            except UnevenError as error:
                refusals[name] = error
        if refusals and not effects:
            raise next(iter(refusals.values()))
        if refusals:
            log.warning(
                "Predicting the crowd for %s, on which the model does not know %s.", listing(refusals), quoted(who)
            )
        return {name: effect for name, effect in effects.items() if effect is not None}

    def predict(
        self, data: Annotations, machines: Sequence[str] = (), effect: Mapping[str, Floats] | None = None
    ) -> PredictionsByQuestion:
        data, effects = self.aligned(data), effect or {}
        return PredictionsByQuestion(
            (name, model.predict(data, [each for each in machines if each in model.output.machines], effects.get(name)))
            for name, model in self.sharing().items()
        )

    def predict_items(self, items: Sequence[Item]) -> PredictionsByQuestion:
        return PredictionsByQuestion((name, model.predict_items(items)) for name, model in self.sharing().items())

    def count_cut(self, data: Annotations) -> int:
        return self.first.count_cut(data)


AnyModel = Model[Any] | Rubric


def models_in(model: AnyModel) -> list[Model[Any]]:
    return list(model.models.values()) if isinstance(model, Rubric) else [model]


def of_one_question(model: AnyModel) -> Model[Any]:
    """For whatever takes only such a model."""
    if isinstance(model, Rubric):
        raise UnevenError(
            f"This takes a model of one question, but the model has {listing(model.models)}. "
            "In Python, choose one with uneven.load(MODEL).question(NAME), which can also be saved."
        )
    return model


def _with_scorers(
    models: Sequence[Model[Any]], divide: Callable[[Scorer, Sequence[slice]], list[Scorer]], whole: Scorer
) -> dict[str, Model[Any]]:
    scorers = divide(whole, columns_of([model.question for model in models]))
    return {model.name: replace(model, scorer=own) for model, own in zip(models, scorers, strict=True)}
