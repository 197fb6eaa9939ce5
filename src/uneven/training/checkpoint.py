"""Checkpoints. A step depends on the seed and its number alone, so weights and optimiser are all there is to keep."""

import hashlib
import json
import time
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from uneven.data.annotations import Annotations
from uneven.data.hashes import exact_hashes
from uneven.networks import processes
from uneven.support.atomic import new_file
from uneven.support.console import log
from uneven.support.errors import UnevenError
from uneven.support.markers import CHECKPOINT


class Position(NamedTuple):
    """The next step of a run. Tuning label smoothing makes two runs, which differ in that number."""

    label_smoothing: float
    phase: int = 0
    step: int = 0


@dataclass
class Checkpoint:
    """`run` holds all that the result depends on. `stopped_at` is where the stored run stopped, if there is one."""

    folder: Path
    run: dict[str, Any]
    seconds: float

    def __post_init__(self) -> None:
        self._file, self._saved_at = self.folder / CHECKPOINT, time.monotonic()
        self.run = json.loads(json.dumps(self.run, default=float))
        stored = processes.from_first(self._read_header() if processes.rank() == 0 else None)
        self.stopped_at = Position(*stored["place"]) if stored else None
        if stored and (changed := [key for key in self.run if self.run[key] != stored["run"].get(key)]):
            raise UnevenError(
                f"The run in {self.folder} cannot go on, because this has changed: {', '.join(changed)}. "
                "Change it back, or delete that folder to start again."
            )

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.seconds

    def save(self, position: Position, network: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        """A failure costs only the checkpoint: the run goes on, and the last one stays."""
        if processes.rank() == 0:
            tensors = {
                f"{name}/{kind}": tensor.detach().cpu().contiguous()
                for name, parameter in _trained(network).items()
                for kind, tensor in ({"weights": parameter} | optimiser.state.get(parameter, {})).items()
            }
            try:
                with new_file(self._file) as scratch:
                    header = {"run": self.run, "place": position, "checksum": _checksum(tensors)}
                    save_file(tensors, scratch, {"uneven": json.dumps(header)})
            except UnevenError as error:
                log.warning("Going on without a new checkpoint in %s. %s", self.folder, error)
        self._saved_at = time.monotonic()

    def restore(self, network: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        parameters = _trained(network)
        for key, tensor in processes.from_first(load_file(self._file) if processes.rank() == 0 else {}).items():
            name, _, kind = key.rpartition("/")
            if name not in parameters or (tensor.ndim and tensor.shape != parameters[name].shape):
                raise UnevenError(f"The encoder has changed since {self._file} was written. Delete it to start again.")
            if kind == "weights":
                parameters[name].data.copy_(tensor)
            else:
                optimiser.state[parameters[name]][kind] = tensor.to(parameters[name].device, copy=True)

    def _read_header(self) -> Any:
        if not self._file.exists():
            return None
        damaged = f"The checkpoint {self._file} is damaged. Delete it to start again."
        try:
            with safe_open(self._file, "pt") as file:
                header = json.loads(file.metadata()["uneven"])
            checksum = _checksum(load_file(self._file))
        except (OSError, SafetensorError, ValueError, LookupError, TypeError) as error:
            raise UnevenError(damaged) from error
        if header.get("checksum") != checksum:
            raise UnevenError(damaged)
        return header


def fingerprint(data: Annotations | None) -> str | None:
    if data is None:
        return None
    digest = hashlib.sha256(exact_hashes(data.to_items()).tobytes())
    for embedding in data.items["embedding"].drop_nulls():
        digest.update(embedding)
    for array in (data.counts.indptr, data.counts.indices, data.counts.data, data.soft):
        digest.update(array.tobytes())
    described = [data.classes, data.task, data.ordinal, data.levels, data.items.select("group", "majority").rows()]
    digest.update(json.dumps(described).encode())
    for answer in data.machine_answers.iter_rows():
        digest.update(json.dumps(answer).encode())
    return digest.hexdigest()


def _trained(network: nn.Module) -> dict[str, nn.Parameter]:
    return {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}


def _checksum(tensors: dict[str, torch.Tensor]) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, checksum)
    return checksum
