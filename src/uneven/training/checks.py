"""What can be refused before an encoder is loaded."""

from uneven.data.annotations import Annotations
from uneven.predictor.model import check_has_texts
from uneven.support.errors import UnevenError, require_choice
from uneven.tasks import TASKS
from uneven.training.methods import METHODS
from uneven.training.settings import Settings


def check_trainable(data: Annotations, dev: Annotations | None, method_name: str, settings: Settings) -> None:
    require_choice("method", method_name, METHODS)
    if data.labelled.any():
        TASKS[data.task].check_votes(data)
    else:
        _check_zero_shot(data, method_name, settings)
    check_has_texts(data)
    _check_method(data, method_name, settings)
    if dev is not None and not dev.labelled.any():
        raise UnevenError("The dev data has no votes. Give --dev a file with votes, or leave it out.")
    if settings.label_smoothing == "entropy":
        TASKS[data.task].require("smoothing")
        if not (data if dev is None else dev).multi.any():
            raise UnevenError("Tuning label smoothing needs multi items, and one answer per vote.")


def _check_zero_shot(data: Annotations, method_name: str, settings: Settings) -> None:
    no_votes = "The data has no votes to train on. Name the column that holds them with --label"
    TASKS[data.task].require("no votes")
    if not (METHODS[method_name].calibrates and len(data)):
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
    TASKS[data.task].require("frozen head")
    if flags := settings.fine_tuning_flags():
        raise UnevenError(f"The method 'frozen' takes no training steps. Leave out {', '.join(flags)}.")
