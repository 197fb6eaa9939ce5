"""What can be refused before an encoder is loaded."""

import numpy as np

from uneven.data.annotations import Annotations
from uneven.predictor.model import check_has_texts
from uneven.support.errors import UnevenError, quoted, require_choice
from uneven.tasks import TASKS
from uneven.training.methods import METHODS
from uneven.training.settings import Settings

_TOO_MANY_FOR_CHANCE = 10  # first items can all be of one class


def check_trainable(data: Annotations, dev: Annotations | None, method_name: str, settings: Settings) -> None:
    require_choice("method", method_name, METHODS)
    if data.labelled.any():
        _check_votes(data)
    else:
        _check_zero_shot(data, method_name, settings)
    check_has_texts(data)
    _check_method(data, method_name, settings)
    if dev is not None and not dev.labelled.any():
        raise UnevenError("The dev data has no votes. Give --dev a file with votes, or leave it out.")
    has_multi = (data if dev is None else dev).multi.any()
    if settings.label_smoothing == "entropy" and not (has_multi and TASKS[data.task].has_distribution):
        raise UnevenError("Tuning label smoothing needs multi items, and one answer per vote.")


def _check_votes(data: Annotations) -> None:
    voted = np.flatnonzero(data.class_totals())
    if data.has_boxes:
        if not len(voted):
            raise UnevenError("No vote ticks any box, so there is nothing to learn. Check --label.")
        return
    # Among options, always the first can still teach what makes it the best.
    is_early = len(data.classes) > 1 and data.labelled.sum() < _TOO_MANY_FOR_CHANCE
    if len(voted) < 2 and not (data.most_options or is_early):
        raise UnevenError(
            f"Every vote is for one class, {quoted(data.classes[voted[0]])}, so there is nothing to learn. "
            "Check --label, or add items of another class."
        )


def _check_zero_shot(data: Annotations, method_name: str, settings: Settings) -> None:
    no_votes = "The data has no votes to train on. Name the column that holds them with --label"
    if not (TASKS[data.task].can_freeze and METHODS[method_name].calibrates and len(data)):
        raise UnevenError(f"{no_votes}.")
    if len(data.classes) < 2:
        raise UnevenError(f"{no_votes}, or give --classes to start from their names.")
    if not len(data.machine_answers) and (flags := settings.fine_tuning_flags()):
        raise UnevenError(f"{no_votes}. To start from the classes' names, leave out {', '.join(flags)}.")


def _check_method(data: Annotations, name: str, settings: Settings) -> None:
    if METHODS[name].uses_unlabelled and data.labelled.all():
        raise UnevenError(
            f"The method '{name}' needs unlabelled items, and the data has none. "
            "Add a file of texts without votes, or use the method 'mixup'."
        )
    if name != "frozen":
        return
    if not TASKS[data.task].can_freeze:
        raise UnevenError(
            f"The method 'frozen' is for 'classify' and 'tick', not '{data.task}'. Use the method 'auto'."
        )
    if flags := settings.fine_tuning_flags():
        raise UnevenError(f"The method 'frozen' takes no training steps. Leave out {', '.join(flags)}.")
