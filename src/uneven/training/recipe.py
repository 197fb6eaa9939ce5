"""What a run will do, settled from the user's options and the size of the data before any weights are loaded."""

from dataclasses import dataclass, replace
from typing import Any

from uneven.data.annotations import Annotations
from uneven.networks import hypotheses, new_models, pretrained
from uneven.networks.network import Network
from uneven.predictor.model import Model
from uneven.support.console import log
from uneven.tasks import TASKS
from uneven.training import warm_start
from uneven.training.efforts import EFFORTS, USUAL_EFFORT, Effort
from uneven.training.methods import METHODS, Method
from uneven.training.settings import Settings

FEWEST_TO_FINE_TUNE = 300  # about where fine-tuning catches up with a frozen encoder
_MOST_FOR_A_KEPT_HEAD = 1500
_MOST_CLASSES_TO_START_FROM_NAMES = 10  # each costs a pass through the encoder


@dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        effort: None if it had no say.
        freezes: Whether the votes fit only the head.
        ends_with_head: Whether the last step fits a head on the encoder's vectors.
        settings: Those for fine-tuning, with the effort's choices filled in.
        start: The model to go on from.
    """

    encoder: str
    effort: str | None
    method_name: str
    method: Method
    freezes: bool
    ends_with_head: bool
    settings: Settings
    start: Model[Network] | None

    @property
    def tunes_smoothing(self) -> bool:
        return self.settings.label_smoothing == "entropy"


def default_encoder(data: Annotations, method_name: str, effort_name: str, settings: Settings) -> str:
    effort = EFFORTS[effort_name]
    if _starts_from_names(data, method_name, settings):
        return effort.zero_shot_encoder
    return effort.encoder_for(method_name)


def recipe_for(
    data: Annotations,
    encoder: str,
    method_name: str,
    effort_name: str,
    settings: Settings,
    start: Model[Network] | None,
) -> Recipe:
    freezes = method_name == "frozen" or (method_name == "auto" and _should_freeze(data, encoder, start, settings))
    fine_tuned_by = TASKS[data.task].auto_method if method_name == "auto" else method_name
    method = METHODS["frozen" if freezes else fine_tuned_by]
    effort = _effort_in_force(effort_name, encoder, start)
    if effort and method_name != "frozen":
        settings = _with_efforts_settings(settings, EFFORTS[effort], encoder, start)
    ends_with_head = method.calibrates and TASKS[data.task].can_freeze
    return Recipe(encoder, effort, method_name, method, freezes, ends_with_head, settings, start)


def _starts_from_names(data: Annotations, method_name: str, settings: Settings) -> bool:
    """With few votes or none, the classes' names teach more than the votes do."""
    labelled = int(data.labelled.sum())
    if not labelled and not len(data.machine_answers):
        return True
    if method_name != "auto" or labelled >= FEWEST_TO_FINE_TUNE or settings.fine_tuning_flags():
        return False
    has_few_classes = len(data.classes) <= _MOST_CLASSES_TO_START_FROM_NAMES
    return has_few_classes and bool(hypotheses.for_classes(data, settings.prompt, settings.class_words))


def _should_freeze(data: Annotations, encoder: str, start: Model[Network] | None, settings: Settings) -> bool:
    """A head that already predicts these classes needs only correcting, and a few items can teach no more than that."""
    if not TASKS[data.task].can_freeze or encoder == new_models.BILSTM:
        return False
    labelled = int(data.labelled.sum())
    if not labelled:
        return True
    if settings.fine_tuning_flags() or labelled > _MOST_FOR_A_KEPT_HEAD:
        return False
    if labelled < FEWEST_TO_FINE_TUNE:
        return True
    if start:
        return warm_start.has_own_head(start.scorer)
    return bool(new_models.rows_in_own_head(pretrained.read_config(encoder), data))


def _effort_in_force(name: str, encoder: str, start: Model[Network] | None) -> str | None:
    """A model to go on from keeps the effort that it was made with."""
    in_force: str | None = None
    if start is not None and start.training.get("effort") in EFFORTS:
        in_force = start.training["effort"]
    elif start is None and encoder in EFFORTS[name].encoders:
        in_force = name
    if name not in (USUAL_EFFORT, in_force):
        log.warning("--effort %s has no effect, because it chooses the encoder, and that is given.", name)
    return in_force


def _with_efforts_settings(stated: Settings, effort: Effort, encoder: str, start: Model[Network] | None) -> Settings:
    """They fill in only what the user left open, and only for the encoder that they suit."""
    if start is not None:
        chosen: dict[str, Any] = {name: start.training["settings"].get(name) for name in effort.settings}
    else:
        chosen = dict(effort.settings) if encoder == effort.encoder else {}
    return replace(stated, **{name: value for name, value in chosen.items() if getattr(stated, name) is None})
