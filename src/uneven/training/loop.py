"""The one loop that runs every method on every task and encoder."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import torch

from uneven.console import log, progress
from uneven.data.annotations import Annotations
from uneven.data.types import Ints
from uneven.errors import UnevenError, counted
from uneven.models import processes
from uneven.models.hardware import seeded
from uneven.models.model import Model
from uneven.training.methods import Method, Phase, Pool, runnable_phases
from uneven.training.objective import Objective
from uneven.training.optimising import new_optimiser, set_learning_rate, steps_of
from uneven.training.resuming import Checkpoint, Place
from uneven.training.sampling import Sampler, pools_of
from uneven.training.settings import Settings


def train(
    model: Model, data: Annotations, method: Method, settings: Settings, seed: int, checkpoint: Checkpoint | None = None
) -> None:
    pools, network = pools_of(data), model.network
    phases = runnable_phases(method, set(pools))
    objective = Objective(model, data, settings)
    lengths = [steps_of(phase, len(phases) == 1, pools, network, settings) for phase in phases]
    start = first = Place(float(settings.label_smoothing))
    if checkpoint and checkpoint.place and checkpoint.place.label_smoothing == start.label_smoothing:
        start, checkpoint.place = checkpoint.place, None
        log.info("Going on from step %d of phase %d.", start.step + 1, start.phase + 1)
    todo = {
        number: range(start.step * (number == start.phase), lengths[number])
        for number in range(start.phase, len(phases))
    }
    with progress("Training", sum(len(steps) * len(phases[number].pools) for number, steps in todo.items())) as advance:
        for number, steps in todo.items():
            phase = phases[number]
            sizes = ", ".join(counted(len(pools[pool]), f"{pool} item") for pool in phase.pools)
            log.info("Training for %s on %s.", counted(len(steps), "step"), sizes)
            samplers = {
                pool: Sampler(pools[pool], settings.batch_size, (seed, number, place))
                for place, pool in enumerate(phase.pools)
            }
            optimiser = new_optimiser(network, settings)
            if checkpoint and start != first and number == start.phase:
                checkpoint.restore(network, optimiser)
            for step in steps:
                place = start._replace(phase=number, step=step)
                try:
                    if checkpoint and checkpoint.is_due and place != start:
                        checkpoint.save(place, network, optimiser)
                    drawn = {pool: sampler.batch(step) for pool, sampler in samplers.items()}
                    _accumulate_gradients(objective, phase, step, drawn, (seed, number, step))
                except KeyboardInterrupt:  # the weights are still those that the last step left
                    if checkpoint:
                        checkpoint.save(place, network, optimiser)
                    raise
                set_learning_rate(optimiser, step, steps.stop, settings.schedule)
                _update(optimiser, settings, step)
                advance(len(phase.pools))
    if checkpoint:  # what follows can still be interrupted, or fail to save
        optimiser.state.clear()
        checkpoint.save(start._replace(phase=len(phases) - 1, step=lengths[-1]), network, optimiser)
    network.eval()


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
        except RuntimeError as error:
            if not re.search("out of memory|can't allocate memory", str(error)):  # only CUDA has a class for it
                raise
            raise UnevenError(
                f"Out of memory with {part.stop - part.start} items of each kind at once. Lower --micro-batch-size, "
                "which keeps the batch size, or --max-length."
            ) from error


def _micro_batches(settings: Settings) -> Iterator[slice]:
    """This process's share."""
    size = settings.items_at_once(processes.count())
    starts = range(0, settings.batch_size, size)[processes.rank() :: processes.count()]
    return (slice(start, min(start + size, settings.batch_size)) for start in starts)


def _update(optimiser: torch.optim.Optimizer, settings: Settings, step: int) -> None:
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    processes.sum_gradients(parameters)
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
