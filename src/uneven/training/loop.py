"""The one loop that runs every method on every task and encoder."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch

from uneven.console import log, progress
from uneven.data.annotations import Annotations
from uneven.data.types import Ints
from uneven.errors import UnevenError, counted
from uneven.models.hardware import seeded
from uneven.models.model import Model
from uneven.training.methods import Method, Phase, Pool, runnable_phases
from uneven.training.objective import Objective
from uneven.training.optimising import new_optimiser, set_learning_rate, steps_of
from uneven.training.sampling import Sampler, pools_of
from uneven.training.settings import Settings


def train(model: Model, data: Annotations, method: Method, settings: Settings, seed: int) -> None:
    pools = pools_of(data)
    phases = runnable_phases(method, set(pools))
    objective = Objective(model, data, settings)
    lengths = [steps_of(phase, len(phases) == 1, pools, model.network, settings) for phase in phases]
    with progress(
        "Training", sum(steps * len(phase.pools) for phase, steps in zip(phases, lengths, strict=True))
    ) as advance:
        for number, (phase, steps) in enumerate(zip(phases, lengths, strict=True)):
            sizes = ", ".join(counted(len(pools[pool]), f"{pool} item") for pool in phase.pools)
            log.info("Training for %s on %s.", counted(steps, "step"), sizes)
            samplers = {
                pool: Sampler(pools[pool], settings.batch_size, (seed, number, place))
                for place, pool in enumerate(phase.pools)
            }
            optimiser = new_optimiser(model.network, settings)
            for step in range(steps):
                set_learning_rate(optimiser, step, steps, settings.schedule)
                drawn = {pool: sampler.batch(step) for pool, sampler in samplers.items()}
                _accumulate_gradients(objective, phase, step, drawn, (seed, number, step))
                _update(optimiser, settings, step)
                advance(len(phase.pools))
    model.network.eval()


def _accumulate_gradients(
    objective: Objective, phase: Phase, step: int, drawn: Mapping[Pool, Ints], seed: tuple[int, ...]
) -> None:
    settings = objective.settings
    for part in _micro_batches(settings):
        rng = np.random.default_rng((*seed, part.start, 1))
        try:
            with seeded(int(rng.integers(2**63)), objective.model.network.device):
                loss = objective.loss(phase, step, {pool: at[part] for pool, at in drawn.items()}, rng)
                (loss * (part.stop - part.start) / settings.batch_size).backward()
        except torch.OutOfMemoryError as error:
            raise UnevenError(
                f"Out of memory with {part.stop - part.start} items of each kind at once. Lower --micro-batch-size, "
                "which keeps the batch size, or --max-length."
            ) from error


def _micro_batches(settings: Settings) -> Iterator[slice]:
    size = settings.micro_batch_size or settings.batch_size
    return (slice(start, min(start + size, settings.batch_size)) for start in range(0, settings.batch_size, size))


def _update(optimiser: torch.optim.Optimizer, settings: Settings, step: int) -> None:
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    norm = torch.nn.utils.get_total_norm([p.grad for p in parameters if p.grad is not None], foreach=None)
    if not norm.isfinite():
        raise UnevenError(
            f"The loss or its gradient is not finite at step {step + 1}. "
            "Lower --learning-rate, or use --precision fp32."
        )
    if settings.max_gradient_norm and norm > settings.max_gradient_norm:
        torch.nn.utils.clip_grads_with_norm_(parameters, settings.max_gradient_norm, norm)
    optimiser.step()
    optimiser.zero_grad()
