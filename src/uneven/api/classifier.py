"""`Classifier`, the estimator that users hold, and the functions that make one without training."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import ClassifierTags

from uneven.api import labels
from uneven.api.applying import predictions_for
from uneven.api.loading import open_model
from uneven.data.annotations import Annotations
from uneven.data.items import from_value
from uneven.data.predictions import Predictions
from uneven.data.task_names import TaskName
from uneven.data.types import Item
from uneven.predictor import folder
from uneven.predictor.blend import Blend
from uneven.predictor.model import Model, report_cut
from uneven.predictor.rubric import AnyModel, Rubric, models_in, of_one_question
from uneven.predictor.shape import NO_TEXTS
from uneven.support.errors import UnevenError, require_choice, require_whole
from uneven.tasks import TASKS
from uneven.training.checks import saved_model
from uneven.training.efforts import USUAL_EFFORT
from uneven.training.job import Job
from uneven.training.settings import Settings, settings_in

Items = Annotations | Iterable[Any]
Name = str | os.PathLike[str]

_FEW_ITEMS = 64


class _NotFitted(UnevenError, NotFittedError):  # type: ignore[misc]
    pass


class Classifier(BaseEstimator):  # type: ignore[misc]
    """Predicts how people would split on a text. Follows scikit-learn's conventions.

    `X` is `Annotations`, or a list of texts, of tuples of texts, or of dicts with `text` and `options` or `mention`;
    or an array with your own vector for each item, which a dict can hold as `embedding`.
    Then each entry of `y` is one label, a list of votes, or `[]` for an unlabelled item.
    After fitting on `Annotations` with several questions, `predict`, `predict_proba` and `predictions` give a dict with
    each question's result under its name.

    Args:
        encoder: A transformers model by hub name or folder, a saved model to go on training, `characters` or `bilstm`;
            or a list of the members of a blend. The default may improve from release to release, as may `auto`.
        method: `auto`, `frozen` for a first look in seconds, or one of the methods of Zhang et al.
        effort: `quick`, `normal` or `best`. It chooses the encoders and their settings, where you state none.
        task: Needed only to read `y` as sets of labels (`tag`) or of boxes (`tick`); `Annotations` know their task.
        seed: The same seed gives the same model on the same machine.
        settings: Training's other knobs.
        warm_start: Whether fitting again goes on from the current weights.

    >>> texts = ["a great film", "an awful day", "the film was fine", "a poor film"]
    >>> votes = ["pos", "neg", ["pos", "neg", "pos"], []]
    >>> model = uneven.Classifier(method="frozen").fit(texts, votes)
    >>> model.classes_.tolist(), model.predict_proba(["a good day"]).shape
    (['neg', 'pos'], (1, 2))
    """

    _model: AnyModel

    def __init__(
        self,
        *,
        encoder: Name | Sequence[Name] | None = None,
        method: str = "auto",
        effort: str = USUAL_EFFORT,
        task: TaskName | None = None,
        seed: int = 0,
        settings: Settings | None = None,
        warm_start: bool = False,
    ) -> None:
        self.encoder = encoder
        self.method = method
        self.effort = effort
        self.task = task
        self.seed = seed
        self.settings = settings
        self.warm_start = warm_start

    @property
    def classes_(self) -> NDArray[Any]:
        """The columns of `predict_proba`: the labels of `y` in sorted order, or else the data's classes in theirs."""
        return labels.sorted_classes(fitted_model(self))

    @property
    def card_(self) -> dict[str, Any]:
        """How the model was made and how it did on held-out items, with the keys of `uneven train --json`."""
        return deepcopy(any_model(self).description)

    def question(self, name: str) -> Classifier:
        """The model for one of the questions, on the same encoders. It can be used and saved like any other.

        >>> rows = [{"text": "great", "food": "pos", "noise": "low"}, {"text": "awful", "food": "neg", "noise": "high"}]
        >>> model = uneven.Classifier(method="frozen").fit(uneven.read(rows, question=["food", "noise"]))
        >>> model.question("food").classes_.tolist()
        ['neg', 'pos']
        """
        models = {model.name: model for model in models_in(any_model(self))}
        require_choice("question", name, models)
        return from_model(models[name])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array = True, True
        # Before that, scikit-learn would stratify the folds of a classifier, which fails on lists of votes.
        if self.__sklearn_is_fitted__():
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def set_params(self, **params: Any) -> Classifier:
        """Also takes one setting at a time, as in `settings__epochs=3`, so that a grid search can vary it."""
        changes = {key.removeprefix("settings__"): params.pop(key) for key in list(params) if "settings__" in key}
        super().set_params(**params)
        for name in changes:
            require_choice("setting", name, [field.name for field in fields(Settings)])
        if changes:
            self.settings = replace(self.settings or Settings(), **changes)
        return self

    def fit(
        self,
        X: Items,
        y: Iterable[Any] | None = None,
        *,
        dev: Annotations | None = None,
        checkpoints: str | os.PathLike[str] | None = None,
    ) -> Classifier:
        """Train.

        Args:
            dev: Items to calibrate and score on, or to set the tag threshold on. They are never trained on.
            checkpoints: A folder to keep the run's progress in. If it holds this run already, that goes on.

        >>> data = uneven.Annotations.from_counts(["great", "awful"], [[1, 9], [5, 0]], classes=["neg", "pos"])
        >>> uneven.Classifier(method="frozen").fit(data).card_["data"]["votes"]
        15
        """
        from uneven.training import stages  # here, so that a model that only predicts starts sooner

        require_whole("seed", self.seed)
        y = None if y is None else list(np.asarray(y) if hasattr(y, "columns") or not isinstance(y, Iterable) else y)
        data = _annotations(X, y, self.task)
        encoders = _names_of(self.encoder)
        # A copy, because a calibrated model shares its network, and a failed fit must leave this one as it was.
        start = deepcopy(getattr(self, "_model", None)) if self.warm_start else None
        if start is None and len(encoders) == 1 and saved_model(encoders[0]):
            start = open_model(encoders[0], "cpu")
        kept_in = None if checkpoints is None else Path(checkpoints)
        settings = self.settings or Settings()
        job = Job(data, dev, encoders, self.method, self.effort, settings, int(self.seed), checkpoints_in=kept_in)
        if y is not None and start is not None:
            of_one_question(start)
        self._model = stages.fit(job, start)
        readings = [account.reading.of_items() for account in data.accounts]
        with_content = [each for each in readings if each.texts] + [each for each in readings if each.embedding]
        for model in models_in(self._model):
            model.reading = next(iter(with_content), model.reading)
            if model.reading and model.shape and not model.shape.texts:  # a split has that column even if it is empty
                model.reading = model.reading.but(texts=())
        if y is not None:
            fitted_model(self).labels = labels.labels_of(fitted_model(self), y)
        return self

    def predictions(
        self, X: Items, *, with_votes: bool = False, machine: str | Sequence[str] = (), as_: str | None = None
    ) -> Any:
        """Ids, labels and probabilities together, as `Predictions`.

        Args:
            with_votes: Take each item's own votes in, and add intervals.
            machine: Machines whose answers are taken in, where the items have them.
            as_: Predict one annotator by name, or a group as `COLUMN=VALUE`, and not the crowd.

        >>> model = uneven.Classifier(method="frozen").fit(["great", "awful"], ["pos", "neg"])
        >>> voted = uneven.Annotations.from_votes(["sick!"], [["neg"] * 20])
        >>> model.predictions(voted, with_votes=True).labels
        ['neg']
        """
        model: Any = any_model(self)
        reads_texts = models_in(model)[0].shape != NO_TEXTS
        if reads_texts and not (with_votes or machine) and as_ is None and (items := _few_items(X)):
            predictions = model.predict_items(items)
            report_cut(int(model.scorer.are_cut(items).sum()))
            return predictions
        named = [machine] if isinstance(machine, str) else machine
        return predictions_for(model, _annotations(X), named, as_, with_votes=with_votes)

    def predict(self, X: Items, *, machine: str | Sequence[str] = (), as_: str | None = None) -> Any:
        """Each item's likeliest class, or for the tasks `tag` and `tick` its list of classes.

        >>> model = uneven.Classifier(method="frozen").fit(["great", "awful"], ["pos", "neg"])
        >>> model.predict(["awful"]).tolist()
        ['neg']
        """
        return _of_each(labels.predicted_labels, any_model(self), self.predictions(X, machine=machine, as_=as_))

    def predict_proba(self, X: Items, *, machine: str | Sequence[str] = (), as_: str | None = None) -> Any:
        """A row per item, with columns in the order of `classes_`.

        For the task `tag` only each item's likeliest classes are above zero; `predictions` gives
        them without the zeros.

        >>> model = uneven.Classifier(method="frozen").fit(["great", "awful"], ["pos", "neg"])
        >>> model.predict_proba(["great", "not bad"]).sum(axis=1).round(6)
        array([1., 1.])
        """
        return _of_each(labels.sorted_shares, any_model(self), self.predictions(X, machine=machine, as_=as_))

    def score(self, X: Items, y: Iterable[Any] | None = None) -> float:
        """Minus the mean KL on the labelled items, for `tick` minus cross entropy, and for `tag` F1. Higher is better.

        With several questions it is the mean over those that have votes.

        >>> model = uneven.Classifier(method="frozen").fit(["great", "awful"], ["pos", "neg"])
        >>> model.score(["great"], ["pos"]) > model.score(["great"], ["neg"])
        True
        """
        if isinstance(rubric := any_model(self), Rubric):
            data = rubric.aligned(_annotations(X, y))
            voted = [name for name in rubric.models if data.question(name).labelled.any()] or list(rubric.models)
            return float(np.mean([self.question(name).score(data.question(name)) for name in voted]))
        model = fitted_model(self)
        data = labelled_for(model, _annotations(X, y, model.task))
        return TASKS[model.task].score(data, self.predictions(data))

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write a self-contained folder. Without `force` it replaces only an earlier model that is unchanged.

        >>> model = uneven.Classifier(method="frozen").fit(["great", "awful"], ["pos", "neg"])
        >>> model.save("my-model")
        """
        folder.save_model(any_model(self), Path(path), force=force)


def fitted_model(classifier: Classifier) -> Model[Any]:
    """Refuses one of several questions."""
    return of_one_question(any_model(classifier))


def model_for(classifier: Classifier, question: str, *, is_one_of_several: bool) -> Model[Any]:
    """The part that answers this question. Where both model and data have just one, its name does not matter."""
    model = any_model(classifier)
    if isinstance(model, Rubric):
        return fitted_model(classifier.question(question))
    if is_one_of_several:
        raise UnevenError("The model answers one question, but the data has several. Choose one with --question.")
    return model


def any_model(classifier: Classifier) -> AnyModel:
    if not hasattr(classifier, "_model"):
        raise _NotFitted("This Classifier is not fitted yet. Call fit, or get a saved one with uneven.load.")
    return classifier._model


def load(name: str | os.PathLike[str], *, device: str = "auto") -> Classifier:
    """Open a saved model or an ONNX export, or take a transformers classifier as it is; either by hub name or folder.

    >>> uneven.Classifier(method="frozen").fit(["great", "awful"], ["pos", "neg"]).save("my-model")
    >>> uneven.load("my-model").predict(["great"]).tolist()
    ['pos']
    """
    return from_model(open_model(os.fspath(name), device))


def any_model_from(source: Classifier | str | os.PathLike[str], device: str) -> AnyModel:
    return any_model(source) if isinstance(source, Classifier) else open_model(os.fspath(source), device)


def from_model(whole: AnyModel) -> Classifier:
    model = models_in(whole)[0]
    training = model.training
    members = [member.encoder for member in model.scorer.members] if isinstance(model.scorer, Blend) else None
    classifier = Classifier(
        encoder=members or training.get("encoder"),
        method=training.get("method", "auto"),
        effort=training.get("effort") or USUAL_EFFORT,
        task=model.task if model is whole and TASKS[model.task].takes_sets else None,
        seed=training.get("seed", 0),
        settings=settings_in(training),
    )
    classifier._model = whole
    return classifier


def _of_each(convert: Callable[[Model[Any], Predictions], Any], model: AnyModel, predictions: Any) -> Any:
    if isinstance(model, Rubric):
        return {name: convert(own, predictions[name]) for name, own in model.models.items()}
    return convert(model, predictions)


def _names_of(encoder: Name | Sequence[Name] | None) -> tuple[str, ...]:
    if isinstance(encoder, str | os.PathLike):
        return (os.fspath(encoder),)
    return tuple(os.fspath(name) for name in encoder or ())


def _annotations(X: Items, y: Iterable[Any] | None = None, task: TaskName | None = None) -> Annotations:
    if isinstance(X, Annotations):
        if y is not None or (task is not None and task != X.task):
            raise UnevenError("Annotations carry their own votes and task. Leave y and task out.")
        return X
    if hasattr(X, "columns") or hasattr(X, "column_names"):
        raise UnevenError("X is a table. Pass uneven.read(table), or its column of texts.")
    return Annotations.from_votes(X, y, task=task)


def _few_items(X: Items) -> list[Item]:
    """Those of a short list in which there is some text, and otherwise none."""
    if not isinstance(X, list) or len(X) > _FEW_ITEMS:
        return []
    items = [from_value(value, position) for position, value in enumerate(X)]
    return items if any(item.text or item.embedding for item in items) else []


def labelled_for(model: Model[Any], data: Annotations) -> Annotations:
    if not data.labelled.any():
        raise UnevenError("The data has no votes to score against.")
    model.check_fits(data)
    return model.in_own_classes(data[data.labelled])
