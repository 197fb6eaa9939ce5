"""What can be refused before an encoder is loaded."""

import numpy as np

from uneven.data.annotations import Annotations
from uneven.errors import UnevenError, quoted, require_choice
from uneven.predictor.model import check_has_texts
from uneven.tasks import TASKS, require_models
from uneven.training.methods import METHODS
from uneven.training.settings import Settings


def check_trainable(data: Annotations, dev: Annotations | None, method_name: str, settings: Settings) -> None:
    require_choice("method", method_name, METHODS)
    require_models(data.task)
    _check_votes(data)
    check_has_texts(data)
    _check_method(data, method_name, settings)
    if dev is not None and not dev.labelled.any():
        raise UnevenError("The dev data has no votes. Give --dev a file with votes, or leave it out.")
    has_multi = (data if dev is None else dev).multi.any()
    if settings.label_smoothing == "entropy" and not (has_multi and TASKS[data.task].has_distribution):
        raise UnevenError("Tuning label smoothing needs multi items, and is not for the task 'tag'.")


def _check_votes(data: Annotations) -> None:
    if not data.labelled.any():
        raise UnevenError("The data has no votes to train on. Name the column that holds them with --label.")
    voted = np.flatnonzero(data.class_totals())
    # Among options, always the first can still teach what makes it the best.
    if len(voted) < 2 and not data.most_options:
        raise UnevenError(
            f"Every vote is for one class, {quoted(data.classes[voted[0]])}, so there is nothing to learn. "
            "Check --label, or add items of another class."
        )


def _check_method(data: Annotations, name: str, settings: Settings) -> None:
    if METHODS[name].uses_unlabelled and data.labelled.all():
        raise UnevenError(
            f"The method '{name}' needs unlabelled items, and the data has none. "
            "Add a file of texts without votes, or use the method 'mixup'."
        )
    if name != "frozen":
        return
    if not TASKS[data.task].can_freeze:
        raise UnevenError(f"The method 'frozen' is for the task 'classify', not '{data.task}'. Use the method 'auto'.")
    if flags := settings.fine_tuning_flags():
        raise UnevenError(f"The method 'frozen' takes no training steps. Leave out {', '.join(flags)}.")
