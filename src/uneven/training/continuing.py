"""Going on from a model that is already trained."""

from dataclasses import replace

from uneven.data.annotations import Annotations
from uneven.errors import UnevenError, as_flag
from uneven.models.model import Model
from uneven.models.transformer import TransformerEncoder
from uneven.training.settings import Settings

_BUILT_IN = ("prompt", "class_words", "vectors")
_INHERITED = (*_BUILT_IN, "max_length", "precision")


def prepare(model: Model, data: Annotations, settings: Settings) -> tuple[Annotations, Settings]:
    """The data in the model's classes, and the settings with how it reads items, unless they state otherwise."""
    model.check_fits(data)
    if model.task != data.task:
        raise UnevenError(f"The model's task is '{model.task}', but the data's is '{data.task}'. Set --task.")
    if settings.label_smoothing == "entropy":
        raise UnevenError("Tuning label smoothing trains twice, so it cannot go on from a model. Give it a number.")
    earlier, usual = settings_of(model) or Settings(), Settings()
    for name in _BUILT_IN:
        if getattr(settings, name) not in (None, getattr(earlier, name)):
            raise UnevenError(f"{as_flag(name)} cannot change when training goes on from a model. Leave it out.")
    unstated = (name for name in _INHERITED if getattr(settings, name) == getattr(usual, name))
    settings = replace(settings, **{name: getattr(earlier, name) for name in unstated})
    if isinstance(model.network.encoder, TransformerEncoder):
        model.network.encoder.set_limits(settings.max_length, settings.precision)
    data = data.with_classes(model.classes_for(data), owner="the model's classes")
    return replace(data, levels=model.levels), settings


def keeps_head(model: Model) -> bool:
    """Whether its head came with a checkpoint, or the user chose to leave its encoder frozen."""
    encoder = model.network.encoder
    is_own = isinstance(encoder, TransformerEncoder) and encoder.readout == "classifier"
    return is_own or model.card.get("method") == "frozen"


def settings_of(model: Model) -> Settings | None:
    """Those that it was trained with, less any that only a later release has."""
    stored = model.card.get("settings")
    return stored and Settings(**{name: stored[name] for name in stored if name in Settings.__dataclass_fields__})
