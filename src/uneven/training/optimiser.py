"""The optimiser, and the defaults for how fast and how long it runs."""

import math
from collections import defaultdict
from collections.abc import Mapping

import torch

from uneven.data.types import Ints
from uneven.networks.heads import NameHead
from uneven.networks.network import Network
from uneven.networks.transformer import TransformerEncoder
from uneven.tasks import Task
from uneven.training.methods import Phase, Pool
from uneven.training.settings import Settings

_WARMUP = 0.1
_SCRATCH_EPOCHS = 30
_FEWEST_STEPS, _FEWEST_STEPS_FOR_TAGS = 30, 60
_SCRATCH_RATE = 1e-3
_RATE_BY_WIDTH = ((384, 1e-4), (768, 3e-5), (math.inf, 1e-5))
_MEAN_HEAD_FACTOR = 30  # a mean over tokens is a short vector, so the head over it must grow large
_NAME_BIAS_RATE = 1e-2  # a logit must move by whole units, which the encoder's rate would never do


def new_optimiser(network: Network, settings: Settings, task: Task) -> torch.optim.Optimizer:
    encoder_rate = settings.learning_rate or task.rate_factor * _usual_rate(network)
    head = set(network.head.parameters())
    groups: dict[tuple[float, float], list[torch.nn.Parameter]] = defaultdict(list)
    for parameter in network.parameters():
        if parameter.requires_grad:
            rate = _head_rate(network, encoder_rate) if parameter in head else encoder_rate
            decay = settings.weight_decay if parameter.ndim > 1 else 0.0
            groups[rate, decay].append(parameter)
    network.zero_grad()  # an interrupted run may have left gradients behind
    described = [{"params": own, "peak": rate, "weight_decay": decay} for (rate, decay), own in groups.items()]
    return torch.optim.AdamW(described, fused=True)


def set_learning_rate(optimiser: torch.optim.Optimizer, step: int, steps: int, schedule: str) -> None:
    warmup = math.ceil(_WARMUP * steps)
    factor = 1.0 if schedule == "constant" else min((step + 1) / warmup, (steps - step) / max(1, steps - warmup))
    for group in optimiser.param_groups:
        group["lr"] = group["peak"] * factor


def steps_of(
    phase: Phase,
    is_only: bool,
    pools: Mapping[Pool, Ints],
    network: Network,
    settings: Settings,
    task: Task,
    *,
    has_floor: bool,
) -> int:
    if not phase.is_finetuning:
        stated = settings.steps
    elif is_only:
        stated = settings.finetune_steps or settings.steps
    else:
        stated = settings.finetune_steps
    if stated:
        return stated
    steps_per_epoch = max(len(pools[pool]) for pool in phase.pools if pool != "unlabelled") / settings.batch_size
    usual_epochs = task.usual_epochs if isinstance(network.encoder, TransformerEncoder) else _SCRATCH_EPOCHS
    steps = math.ceil((settings.epochs or usual_epochs) * steps_per_epoch)
    head_has_settled = phase.is_finetuning and not is_only
    if not has_floor or head_has_settled:
        return steps
    # Small data still needs some steps for a new head to settle.
    return max(steps, _FEWEST_STEPS_FOR_TAGS if isinstance(network.head, NameHead) else _FEWEST_STEPS)


def freeze(network: Network, settings: Settings) -> None:
    encoder = network.encoder
    if isinstance(encoder, TransformerEncoder):
        usual = len(encoder.layers) // 3 if isinstance(network.head, NameHead) else 0
        layers = usual if settings.frozen_layers is None else settings.frozen_layers
        encoder.freeze(layers, word_embeddings=not settings.train_word_embeddings)


def _usual_rate(network: Network) -> float:
    if not isinstance(network.encoder, TransformerEncoder):
        return _SCRATCH_RATE
    return next(rate for width, rate in _RATE_BY_WIDTH if network.encoder.hidden_size <= width)


def _head_rate(network: Network, encoder_rate: float) -> float:
    if isinstance(network.head, NameHead):
        return _NAME_BIAS_RATE
    if isinstance(network.encoder, TransformerEncoder) and network.encoder.readout == "mean":
        return encoder_rate * _MEAN_HEAD_FACTOR
    return encoder_rate
