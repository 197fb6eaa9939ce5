"""Training's knobs, in one object."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from uneven.support.errors import UnevenError, as_flag, require_choice

_PAPER = {"steps": 3500, "finetune_steps": 30, "schedule": "constant", "weight_decay": 0.0, "max_gradient_norm": None}
PRESETS: dict[str, dict[str, Any]] = {
    "paper": _PAPER | {"batch_size": 128, "learning_rate": 1e-5, "train_word_embeddings": True},
    "paper-typing": _PAPER | {"steps": 10_000, "batch_size": 1000, "learning_rate": 1e-3},
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Every field has a flag of the same name on `uneven train`. `None` lets the data and the encoder decide.

    Attributes:
        epochs: Passes over each phase's labelled items.
        steps: Steps of the main phase, in place of `epochs`.
        finetune_steps: Steps of a curriculum's phase on multi items, in place of `epochs`.
        batch_size: Items of each kind in a step.
        micro_batch_size: Items of each kind encoded at once; lower it to save memory.
        learning_rate: By default it falls with the encoder's size.
        schedule: `linear` warms up over a tenth of each phase and then decays to zero.
        weight_decay: AdamW's decay, on weight matrices only.
        max_gradient_norm: Gradients are clipped to this norm.
        train_word_embeddings: Whether a transformer's word embeddings are trained too.
        frozen_layers: A transformer's lowest layers that are not trained: a third for the task `tag`, or else none.
        max_length: Tokens that a transformer reads of a text: 8,192 in windows of 256, or as the model to go on from.
        targets: What a multi item teaches: its `distribution`, or its `majority`.
        label_smoothing: The share of each target spread over all classes; `entropy` tunes it on held-out items.
        mixup_beta: Mixing shares are drawn from Beta(mixup_beta, mixup_beta).
        mixup_weight: The final weight of terms that mix two kinds of item.
        ramp_steps: Steps over which that weight rises from zero.
        pseudo_labels: What an unlabelled item teaches: the model's `argmax`, or its `soft` prediction.
        holdout: The share that `auto` keeps from the encoder for the head: of multi items, or if few, of all labelled.
        vectors: Word vectors in GloVe's text format, for the encoder `bilstm`.
        prompt: Wording with {text}, {mask} and perhaps {pair} or {mention}; or `none`.
        class_words: What fills the mask in place of a class's name, as CLASS=WORD,CLASS=WORD.
        labels_per_item: For the task `tag`: how many labels an item really has on average.
        threshold: Predict the boxes above this share, or the tags above this share of the best one (bilstm: above it).
        checkpoint_seconds: The time between checkpoints.
        device: `auto`, `cpu`, `cuda`, `cuda:1` or `mps`.
        precision: `auto` is bf16 where the hardware has it, and otherwise fp32. A CPU then still predicts in fp32.

    >>> uneven.Settings(epochs=3, learning_rate=2e-5).batch_size
    16
    """

    epochs: float | None = None
    steps: int | None = None
    finetune_steps: int | None = None
    batch_size: int = 16
    micro_batch_size: int | None = None
    learning_rate: float | None = None
    schedule: Literal["linear", "constant"] = "linear"
    weight_decay: float = 0.01
    max_gradient_norm: float | None = 1.0
    train_word_embeddings: bool = False
    frozen_layers: int | None = None
    max_length: int | None = None
    targets: Literal["distribution", "majority"] = "distribution"
    label_smoothing: float | Literal["entropy"] = 0.0
    mixup_beta: float = 1.0
    mixup_weight: float = 2.0
    ramp_steps: int = 100
    pseudo_labels: Literal["argmax", "soft"] = "argmax"
    holdout: float | None = None
    vectors: str | None = None
    prompt: str | None = None
    class_words: str | None = None
    labels_per_item: float | None = None
    threshold: float | None = None
    checkpoint_seconds: float = 120
    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Settings:
        """Appendix A of Zhang et al.: `paper` for NLI and `paper-typing` for entity typing. Both want a GPU.

        >>> uneven.Settings.preset("paper", batch_size=32).steps
        3500
        """
        require_choice("preset", name, PRESETS)
        replaced: dict[str, Any] = {"steps": None, "finetune_steps": None} if changes.get("epochs") else {}
        return cls(**PRESETS[name] | replaced | changes)

    def items_at_once(self, processes: int) -> int:
        """The size of a micro-batch: as stated, or each process's share of the batch."""
        return self.micro_batch_size or math.ceil(self.batch_size / processes)

    def changed(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]

    def fine_tuning_flags(self) -> list[str]:
        """The settings that were changed and that mean something only if the encoder is trained."""
        return [as_flag(name) for name in self.changed() if name not in _FOR_ANY_METHOD]

    def __post_init__(self) -> None:
        if self.vectors is not None:
            object.__setattr__(self, "vectors", str(self.vectors))
        object.__setattr__(self, "train_word_embeddings", bool(self.train_word_embeddings))
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in _CHOICES:
                require_choice(field.name, value, _CHOICES[field.name])
            elif field.name in _RANGES and value is not field.default and (field.name, value) not in _SPECIAL_VALUES:
                whole = str(field.type).startswith("int")
                object.__setattr__(self, field.name, _plain_number(field.name, value, whole=whole))


def settings_in(training: Mapping[str, Any]) -> Settings | None:
    """Those that a model was trained with, less any that only a later release has."""
    if "settings" not in training:
        return None
    known = {field.name for field in fields(Settings)}
    return Settings(**{name: value for name, value in training["settings"].items() if name in known})


_ABOUT_THE_MACHINE = ("micro_batch_size", "checkpoint_seconds", "device", "precision")
_FOR_ANY_METHOD = ("max_length", "vectors", "prompt", "class_words", "threshold", *_ABOUT_THE_MACHINE)
_CHOICES = {
    "schedule": ("linear", "constant"),
    "targets": ("distribution", "majority"),
    "pseudo_labels": ("argmax", "soft"),
    "precision": ("auto", "fp32", "bf16"),
}
_SPECIAL_VALUES = (("label_smoothing", "entropy"), ("max_gradient_norm", None))
_POSITIVE = ("above 0", lambda value: value > 0)
_NOT_NEGATIVE = ("of 0 or more", lambda value: value >= 0)
_SHARE = ("from 0 up to 1", lambda value: 0 <= value < 1)
_RANGES: dict[str, tuple[str, Any]] = {
    **dict.fromkeys(("epochs", "steps", "finetune_steps", "batch_size", "micro_batch_size"), _POSITIVE),
    **dict.fromkeys(("learning_rate", "max_gradient_norm", "mixup_beta"), _POSITIVE),
    **dict.fromkeys(
        ("weight_decay", "mixup_weight", "ramp_steps", "checkpoint_seconds", "frozen_layers"), _NOT_NEGATIVE
    ),
    **dict.fromkeys(("label_smoothing", "holdout", "threshold"), _SHARE),
    "max_length": ("of 8 or more", lambda value: value >= 8),
    "labels_per_item": ("of 1 or more", lambda value: value >= 1),
}


def _plain_number(name: str, value: Any, *, whole: bool) -> float:
    """A grid search gives NumPy's numbers, which JSON cannot store."""
    wanted, holds = _RANGES[name]
    is_number = hasattr(value, "__index__" if whole else "__float__") and math.isfinite(value)
    if not (is_number and holds(value)):
        number = "a whole number" if whole else "a number"
        raise UnevenError(f"{name} ({as_flag(name)}) must be {number} {wanted}, not {value!r}.")
    return int(value) if whole else float(value)
