"""The optimiser, and the defaults for how fast and how long it runs."""

import math
from collections.abc import Mapping
from typing import Any

import torch

from uneven.data.types import Ints
from uneven.models.heads import NameHead
from uneven.models.network import Network
from uneven.models.transformer import TransformerEncoder
from uneven.training.methods import Phase, Pool
from uneven.training.settings import Settings

_WARMUP = 0.1
_EPOCHS = {"transformer": 2, "from scratch": 30}
_FEWEST_STEPS, _FEWEST_STEPS_FOR_TAGS = 30, 60
_SCRATCH_RATE = 1e-3
_RATE_BY_WIDTH = ((384, 1e-4), (768, 3e-5), (math.inf, 1e-5))
_MEAN_HEAD_FACTOR = 30  # a mean over tokens is a short vector, so the head over it must grow large
_NAME_BIAS_RATE = 1e-2  # a logit must move by whole units, which the encoder's rate would never do


def new_optimiser(network: Network, settings: Settings) -> torch.optim.Optimizer:
    encoder, rate = network.encoder, _SCRATCH_RATE
    if isinstance(encoder, TransformerEncoder):
        usual = len(encoder.layers) // 3 if isinstance(network.head, NameHead) else 0
        layers = usual if settings.frozen_layers is None else settings.frozen_layers
        encoder.freeze(layers, word_embeddings=not settings.train_word_embeddings)
        rate = next(rate for width, rate in _RATE_BY_WIDTH if encoder.hidden_size <= width)
    rate = settings.learning_rate or rate

    head_rate = rate
    if isinstance(network.head, NameHead):
        head_rate = _NAME_BIAS_RATE
    elif isinstance(encoder, TransformerEncoder) and encoder.readout == "mean":
        head_rate = rate * _MEAN_HEAD_FACTOR

    head = set(network.head.parameters())
    groups: list[dict[str, Any]] = [
        {
            "params": [
                p for p in network.parameters() if p.requires_grad and (p in head, p.ndim > 1) == (in_head, is_matrix)
            ],
            "peak": head_rate if in_head else rate,
            "weight_decay": settings.weight_decay if is_matrix else 0.0,
        }
        for in_head in (False, True)
        for is_matrix in (False, True)
    ]
    network.zero_grad()  # an interrupted run may have left gradients behind
    return torch.optim.AdamW([group for group in groups if group["params"]], fused=True)


def set_learning_rate(optimiser: torch.optim.Optimizer, step: int, steps: int, schedule: str) -> None:
    warmup = math.ceil(_WARMUP * steps)
    factor = 1.0 if schedule == "constant" else min((step + 1) / warmup, (steps - step) / max(1, steps - warmup))
    for group in optimiser.param_groups:
        group["lr"] = group["peak"] * factor


def steps_of(phase: Phase, is_only: bool, pools: Mapping[Pool, Ints], network: Network, settings: Settings) -> int:
    stated = (settings.finetune_steps or (is_only and settings.steps)) if phase.is_finetuning else settings.steps
    if stated:
        return stated
    steps_per_epoch = max(len(pools[pool]) for pool in phase.pools if pool != "unlabelled") / settings.batch_size
    if settings.epochs:
        return math.ceil(settings.epochs * steps_per_epoch)
    epochs = _EPOCHS["transformer" if isinstance(network.encoder, TransformerEncoder) else "from scratch"]
    # Small data still needs some steps for a new head to settle; a later phase finds it settled.
    fewest = _FEWEST_STEPS_FOR_TAGS if isinstance(network.head, NameHead) else _FEWEST_STEPS
    fewest = fewest if is_only or not phase.is_finetuning else 1
    return max(math.ceil(epochs * steps_per_epoch), fewest)
