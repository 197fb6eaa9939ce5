"""What can be refused before an encoder is loaded."""

from pathlib import Path

from uneven.data.annotations import Annotations
from uneven.predictor.hub import find_model
from uneven.predictor.linear_scorer import CHARACTERS, EMBEDDING, ENCODERS, NO_ENCODER
from uneven.predictor.model import check_has_texts
from uneven.predictor.shape import Shape
from uneven.support.errors import UnevenError, quoted, require_choice
from uneven.tasks import TASKS
from uneven.training.efforts import EFFORTS
from uneven.training.job import Job
from uneven.training.methods import METHODS
from uneven.training.settings import Settings

_BILSTM = "bilstm"


def check_trainable(job: Job) -> None:
    data, dev, method_name, settings = job.data, job.dev, job.method, job.settings
    require_choice("method", method_name, METHODS)
    require_choice("effort", job.effort, EFFORTS)
    _check_encoders(job)
    if data.labelled.any():
        TASKS[data.task].check_votes(data)
    else:
        _check_zero_shot(data, method_name, settings)
    if job.given_encoders != [NO_ENCODER]:
        check_has_texts(data)
    _check_method(data, method_name, settings)
    if dev is not None and not dev.labelled.any():
        raise UnevenError("The dev data has no votes. Give --dev a file with votes, or leave it out.")
    if settings.label_smoothing == "entropy":
        TASKS[data.task].require("smoothing")
        if not (data if dev is None else dev).multi.any():
            raise UnevenError("Tuning label smoothing needs multi items, and one answer per vote.")


def _check_encoders(job: Job) -> None:
    encoders, shape = job.given_encoders, Shape.of(job.data)
    if job.start is None and EMBEDDING in encoders and not shape.embedding:
        raise UnevenError("The items have no embeddings. Name their column with --embedding.")
    if job.start is None and not shape.texts and encoders != [EMBEDDING]:
        raise UnevenError("The items have embeddings and no texts. Leave --encoder out, or name the texts with --text.")
    for name in encoders if job.start is None and len(encoders) > 1 else ():
        if name in (_BILSTM, NO_ENCODER) or saved_model(name):
            raise UnevenError(f"{quoted(name)} cannot be a member of a blend. Give it as the only --encoder.")
    if len(encoders) < 2 and not shape.embedding and {CHARACTERS, NO_ENCODER}.isdisjoint(encoders):
        return
    if not (METHODS[job.method].calibrates and TASKS[job.data.task].has("frozen head")):
        raise UnevenError(
            "Blends, characters and embeddings need the method 'auto' or 'frozen', and the task 'classify' or 'tick'. "
            "Change those, or train one transformers model on texts."
        )
    if job.start is None and not (job.data.labelled.any() or len(job.data.machine_answers)):
        raise UnevenError("The data has no votes, which blends, characters and embeddings need. Check --label.")
    if encoders and encoders[0] in ENCODERS and (flags := job.settings.fine_tuning_flags()):
        raise UnevenError(f"The encoder {quoted(encoders[0])} takes no training steps. Leave out {', '.join(flags)}.")


def saved_model(name: str) -> Path | None:
    """The folder of the model that this encoder's name stands for, if it is one that uneven saved."""
    return None if name in (*ENCODERS, _BILSTM) else find_model(name)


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
