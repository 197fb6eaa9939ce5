"""Working as one of several processes, as `torchrun` and `accelerate launch` start them, or as the only one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed, nn

from uneven.support.errors import UnevenError

T = TypeVar("T")

_PATIENCE = timedelta(hours=1)  # the others wait while the first one writes
# Not torch's own state: a program that has a process group for other work may call us from one process alone.
_count = ContextVar("processes", default=1)


def count() -> int:
    return _count.get()


def rank() -> int:
    return distributed.get_rank() if count() > 1 else 0


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Join the other processes that a launcher started, if it started any."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or count() > 1:
        yield
        return
    backend = backend_for(device)
    if device.type == "cuda":  # NCCL passes objects through the current device
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    # Imported later, as transformers would, this keeps the group in its default arguments for good.
    # The group's threads then run into the interpreter's exit, and now and then abort it.
    import torch.distributed.nn as _  # noqa: F401

    distributed.init_process_group(backend, timeout=_PATIENCE)
    earlier = _count.set(distributed.get_world_size())
    try:
        yield
        distributed.barrier()  # no process may exit while another is still in their last exchange
    finally:
        _count.reset(earlier)
        distributed.destroy_process_group()


def backend_for(device: torch.device) -> str:
    """With gloo alone, all exchanges stay on the CPU, also on a machine that has GPUs."""
    if device.type == "mps" or (device.type == "cuda" and device.index is not None):
        raise UnevenError(f"Several processes cannot share the device {device}. Use --device cuda or --device cpu.")
    return "nccl" if device.type == "cuda" else "gloo"


def gathered(own: T) -> list[T]:
    """Each process's value, in the order of their ranks."""
    if count() == 1:
        return [own]
    values: list[Any] = [None] * count()
    distributed.all_gather_object(values, own)
    return values


def from_first(own: T) -> T:
    values = [own]
    if count() > 1:
        distributed.broadcast_object_list(values)
    return values[0]


def sum_gradients(parameters: Iterable[nn.Parameter]) -> None:
    """A parameter that no process used stays without a gradient, so that it is not decayed, as with one process."""
    if count() == 1:
        return
    parameters = list(parameters)
    users = torch.tensor([float(each.grad is not None) for each in parameters], device=parameters[0].device)
    distributed.all_reduce(users)
    pending = []
    for parameter in (parameter for parameter, used in zip(parameters, users.tolist(), strict=True) if used):
        parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad.contiguous()
        pending.append(distributed.all_reduce(parameter.grad, async_op=True))
    for work in pending:
        work.wait()
