"""What a run will do for each member, settled from the options and the data before any weights are loaded."""

from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from uneven.data.annotations import Annotations
from uneven.data.classes import NLI_CLASSES
from uneven.networks import hypotheses, new_models, pretrained
from uneven.networks.network import Network
from uneven.networks.transformer import TransformerEncoder
from uneven.predictor import linear_scorer
from uneven.predictor.model import Model
from uneven.predictor.shape import PAIRS, Shape
from uneven.support.console import log
from uneven.support.errors import UnevenError
from uneven.tasks import TASKS
from uneven.training.efforts import EFFORTS, FEWEST_TO_FINE_TUNE, MULTILINGUAL_EFFORTS, USUAL_EFFORT, Effort
from uneven.training.job import Job
from uneven.training.language import is_english
from uneven.training.methods import METHODS, Method
from uneven.training.settings import Settings

_MOST_FOR_A_KEPT_HEAD = 1500
_FEWEST_TO_BLEND, _MOST_TO_BLEND = 30, 5000  # beyond that, a fine-tuned encoder alone is worth its lower cost
# Each class costs a pass of each item through the encoder.
_MOST_CLASSES_TO_START_FROM_NAMES, _MOST_PASSES_FROM_NAMES = 10, 3000


@dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        effort: None if it had no say.
        freezes: Whether the votes fit only the head.
        ends_with_head: Whether the last step fits a head on the encoder's vectors.
        may_fine_tune: Whether pseudo-labelled items may train a frozen encoder.
        settings: Those for fine-tuning, with the effort's choices filled in.
        start: The model to go on from, with this member as its scorer.
    """

    encoder: str
    effort: str | None
    method: Method
    freezes: bool
    ends_with_head: bool
    may_fine_tune: bool
    settings: Settings
    start: Model[Any] | None

    @property
    def tunes_smoothing(self) -> bool:
        return self.settings.label_smoothing == "entropy"


def recipes_for(job: Job) -> list[Recipe]:
    """Only the first member is ever fine-tuned."""
    effort_name, effort = _effort_in_force(job)
    encoders = job.given_encoders or job.with_embedding(_default_encoders(job, effort or EFFORTS[job.effort]))
    starts = [start for _, start in zip_longest(encoders, job.starts)]

    is_quick = bool(effort and effort.stays_frozen) and (len(job.encoders) != 1 or job.start is not None)
    may_fine_tune = job.method == "auto" and not is_quick and encoders[0] not in linear_scorer.ENCODERS
    freezes = job.method == "frozen" or (job.method == "auto" and _freezes(job, encoders[0], starts[0], may_fine_tune))
    fine_tuned_by = TASKS[job.data.task].auto_method if job.method == "auto" else job.method
    method = METHODS["frozen" if freezes else fine_tuned_by]
    settings = _with_efforts_settings(job, effort, encoders[0]) if effort and job.method != "frozen" else job.settings
    ends_with_head = method.calibrates and TASKS[job.data.task].has("frozen head")
    first = Recipe(encoders[0], effort_name, method, freezes, ends_with_head, may_fine_tune, settings, starts[0])
    return [first] + [
        Recipe(encoder, effort_name, METHODS["frozen"], True, True, False, job.settings, start)
        for encoder, start in zip(encoders[1:], starts[1:], strict=True)
    ]


def _default_encoders(job: Job, effort: Effort) -> list[str]:
    data, labelled = job.data, int(job.data.labelled.sum())
    if not labelled and not len(data.machine_answers):
        if effort.zero_shot_encoder is None:
            raise UnevenError(
                "The data has no votes, and starting from the classes' names works only in English. Collect some "
                "votes first (uneven plan says which), or name an NLI model for this language with --encoder."
            )
        return [effort.zero_shot_encoder]
    if job.method == "frozen":
        return [effort.frozen_encoder]
    if job.method != "auto" or not TASKS[data.task].has("frozen head"):
        return [effort.encoder]

    must_fine_tune = bool(job.settings.fine_tuning_flags())
    from_names = [effort.zero_shot_encoder] if effort.zero_shot_encoder and _names_help(job, labelled) else []
    if effort.nli_checkpoints and _is_nli(data) and not (must_fine_tune or job.settings.prompt):
        encoders = list(effort.nli_checkpoints)
    elif must_fine_tune or (labelled >= FEWEST_TO_FINE_TUNE and not effort.stays_frozen):
        encoders = [effort.encoder, *from_names, *effort.views]
    elif effort.stays_frozen:
        encoders = [*from_names, *effort.views]
    else:  # with few votes, the classes' names teach more than the votes do
        encoders = [*(from_names or [effort.encoder]), *effort.views]
    blends = labelled >= _FEWEST_TO_BLEND and (labelled <= _MOST_TO_BLEND or effort.stays_frozen)
    return encoders if blends else encoders[:1]


def _names_help(job: Job, labelled: int) -> bool:
    if job.data.asked.parts:  # several questions share one pass of each item
        return False
    classes = len(job.data.classes)
    is_cheap = classes <= _MOST_CLASSES_TO_START_FROM_NAMES and labelled * classes <= _MOST_PASSES_FROM_NAMES
    return is_cheap and bool(hypotheses.for_classes(job.data, job.settings.prompt, job.settings.class_words))


def _is_nli(data: Annotations) -> bool:
    return set(data.classes) == set(NLI_CLASSES) and Shape.of(data) == PAIRS


def _freezes(job: Job, encoder: str, start: Model[Any] | None, may_fine_tune: bool) -> bool:
    """A head that already predicts these classes needs only correcting, and a few items can teach no more than that."""
    labelled = int(job.data.labelled.sum())
    if not TASKS[job.data.task].has("frozen head") or encoder == new_models.BILSTM:
        return False
    if not labelled or encoder in linear_scorer.ENCODERS:
        return True
    if job.settings.fine_tuning_flags():
        return False
    if labelled < FEWEST_TO_FINE_TUNE or not may_fine_tune:
        return True
    if labelled > _MOST_FOR_A_KEPT_HEAD:
        return False
    if start:
        return _has_own_head(start.scorer)
    return bool(new_models.rows_in_own_head(pretrained.read_config(encoder), job.data))


def _has_own_head(network: Network) -> bool:
    """Whether its head came with a checkpoint."""
    return isinstance(network.encoder, TransformerEncoder) and network.encoder.readout == "classifier"


def _effort_in_force(job: Job) -> tuple[str | None, Effort | None]:
    """A model to go on from keeps the effort that it was made with."""
    if job.start is None and not job.encoders:
        if is_english(job.data):
            return job.effort, EFFORTS[job.effort]
        if TASKS[job.data.task].has("frozen head"):
            log.info("The texts are not all in English, so the encoders are multilingual.")
            return job.effort, MULTILINGUAL_EFFORTS[job.effort]
        log.warning("The texts are not all in English, but the encoder is. Name one for their language with --encoder.")
        return job.effort, EFFORTS[job.effort]
    name: str | None = None
    if job.start is not None and job.start.training.get("effort") in EFFORTS:
        name = job.start.training["effort"]
    elif job.start is None and (len(job.encoders) > 1 or job.encoders[0] in EFFORTS[job.effort].encoders):
        name = job.effort
    if job.effort not in (USUAL_EFFORT, name):
        log.warning("--effort %s has no effect, because it chooses the encoder, and that is given.", job.effort)
    return name, EFFORTS[name] if name else None


def _with_efforts_settings(job: Job, effort: Effort, encoder: str) -> Settings:
    """They fill in only what the user left open, and only for the encoder that they suit."""
    if job.start is not None:
        chosen: dict[str, Any] = {name: job.start.training["settings"].get(name) for name in effort.settings}
    else:
        chosen = dict(effort.settings) if encoder == effort.encoder else {}
    left_open = {name: value for name, value in chosen.items() if getattr(job.settings, name) is None}
    return replace(job.settings, **left_open)
