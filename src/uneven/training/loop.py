"""The one loop that runs every method on every task and encoder."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch

from uneven.networks import processes
from uneven.networks.hardware import seeded
from uneven.support.console import log, progress
from uneven.support.errors import UnevenError, counted
from uneven.tasks import TASKS
from uneven.training.checkpoint import Checkpoint, Position
from uneven.training.methods import Method, Pool, runnable_phases
from uneven.training.objective import Objective
from uneven.training.optimiser import freeze, new_optimiser, set_learning_rate, steps_of
from uneven.training.sampler import Sampler, pools_of
from uneven.training.settings import Settings


class Loop:
    def __init__(
        self, objective: Objective, method: Method, seed: int, checkpoint: Checkpoint | None, *, has_floor: bool
    ) -> None:
        self.objective, self.seed, self.checkpoint = objective, seed, checkpoint
        self.network, self.settings = objective.network, objective.settings
        self.task = TASKS[objective.data.task]
        self.pools = pools_of(objective.data)
        self.phases = runnable_phases(method, set(self.pools))
        is_only = len(self.phases) == 1
        self.lengths = [
            steps_of(phase, is_only, self.pools, self.network, self.settings, self.task, has_floor=has_floor)
            for phase in self.phases
        ]
        self.beginning = Position(float(self.settings.label_smoothing))
        self.start = self._resumed_position() or self.beginning
        freeze(self.network, self.settings)

    @property
    def batches_left(self) -> int:
        return sum(len(steps) * len(self.phases[number].pools) for number, steps in self._steps_left().items())

    def run(self) -> None:
        with progress("Training", self.batches_left) as advance:
            for number, steps in self._steps_left().items():
                optimiser = self._run_phase(number, steps, advance)
        if self.checkpoint:  # what follows can still be interrupted, or fail to save
            optimiser.state.clear()
            end = self.start._replace(phase=len(self.phases) - 1, step=self.lengths[-1])
            self.checkpoint.save(end, self.network, optimiser)
        self.network.eval()

    def _steps_left(self) -> dict[int, range]:
        """By the number of their phase."""
        left = {number: range(self.lengths[number]) for number in range(self.start.phase, len(self.phases))}
        left[self.start.phase] = left[self.start.phase][self.start.step :]
        return left

    def _resumed_position(self) -> Position | None:
        if self.checkpoint is None or (position := self.checkpoint.stopped_at) is None:
            return None
        if position.label_smoothing != self.beginning.label_smoothing:
            return None
        self.checkpoint.stopped_at = None
        log.info("Going on from step %d of phase %d.", position.step + 1, position.phase + 1)
        return position

    def _run_phase(self, number: int, steps: range, advance: Callable[[int], None]) -> torch.optim.Optimizer:
        phase, checkpoint, settings = self.phases[number], self.checkpoint, self.settings
        sizes = ", ".join(counted(len(self.pools[pool]), f"{pool} item") for pool in phase.pools)
        log.info("Training for %s on %s.", counted(len(steps), "step"), sizes)
        samplers = {
            pool: Sampler(self.pools[pool], settings.batch_size, (self.seed, number, index))
            for index, pool in enumerate(phase.pools)
        }
        optimiser = new_optimiser(self.network, settings, self.task)
        if checkpoint and self.start != self.beginning and number == self.start.phase:
            checkpoint.restore(self.network, optimiser)
        for step in steps:
            position = self.start._replace(phase=number, step=step)
            try:
                if checkpoint and checkpoint.is_due and position != self.start:
                    checkpoint.save(position, self.network, optimiser)
                self._accumulate_gradients(position, samplers)
            except KeyboardInterrupt:  # the weights are still those that the last step left
                if checkpoint:
                    checkpoint.save(position, self.network, optimiser)
                raise
            set_learning_rate(optimiser, step, steps.stop, settings.schedule)
            _update(optimiser, settings, step)
            advance(len(phase.pools))
        return optimiser

    def _accumulate_gradients(self, position: Position, samplers: Mapping[Pool, Sampler]) -> None:
        phase, step = self.phases[position.phase], position.step
        for part in _micro_batches(self.settings):
            rows = part.stop - part.start
            # A lone item would have only itself to be mixed with, so the next one is encoded beside it.
            size = 2 if rows == 1 and phase.mixes_within_a_pool else rows
            drawn = {pool: sampler.items(step, part.start, size) for pool, sampler in samplers.items()}
            rng = np.random.default_rng((self.seed, position.phase, step, part.start, 1))
            with _naming_lack_of_memory(rows), seeded(int(rng.integers(2**63)), self.network.device):
                loss = self.objective.loss(phase, step, drawn, rows, rng)
                (loss * rows / self.settings.batch_size).backward()


@contextmanager
def _naming_lack_of_memory(rows: int) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not re.search("out of memory|can't allocate memory", str(error)):  # only CUDA has a class for it
            raise
        raise UnevenError(
            f"Out of memory with {rows} items of each kind at once. Lower --micro-batch-size, "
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
