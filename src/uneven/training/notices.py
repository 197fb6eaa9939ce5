"""What a run says before it starts: its choices, its download and its time."""

import logging
import time
from collections.abc import Sequence

import numpy as np
import torch

from uneven.data.annotations import Annotations
from uneven.networks import processes
from uneven.networks.network import Network
from uneven.networks.new_models import BILSTM
from uneven.predictor import linear_scorer
from uneven.predictor.hub import bytes_to_download
from uneven.support.console import duration, log

_ITEMS_TO_TIME = 8
_BACKWARD_PER_FORWARD = 3.0  # measured, with dropout and the optimiser's step
_SECONDS_WORTH_SAYING = 5


def announce_choice(effort: str | None, encoders: Sequence[str], *, frozen: bool) -> None:
    """`effort` is None if it had no say. All but the first encoder are frozen."""
    first, *others = encoders
    chosen_by = f" (--effort {effort})" if effort else ""
    log.info("The encoder is %s, %s%s.", first, "kept frozen" if frozen else "fine-tuned", chosen_by)
    if others:
        log.info("It is blended with whichever of these help, all frozen: %s.", ", ".join(others))
    if log.isEnabledFor(logging.INFO):
        sizes = {name: bytes_to_download(name) for name in encoders if name not in (*linear_scorer.ENCODERS, BILSTM)}
        for name in filter(sizes.get, sizes):
            log.info("Downloading %s MB for %s, which are kept for next time.", f"{sizes[name] / 1e6:,.0f}", name)


def announce_time(
    networks: Sequence[Network], data: Annotations, *, to_train: int = 0, to_encode: int = 0, what: str = "This"
) -> None:
    """The time for so many items like those of `data`, from that of a few."""
    if not log.isEnabledFor(logging.INFO):
        return
    seconds = 0.0
    for network in networks:
        forward = _seconds_to_encode_one(network, data)
        backward = forward * _BACKWARD_PER_FORWARD * _share_that_is_trained(network)
        seconds += (to_train * (forward + backward) + to_encode * forward) / processes.count()
    if seconds >= _SECONDS_WORTH_SAYING:
        log.info("%s will take about %s.", what, duration(seconds))


@torch.no_grad()
def _seconds_to_encode_one(network: Network, data: Annotations) -> float:
    items = data.to_items(np.random.default_rng(0).permutation(len(data))[:_ITEMS_TO_TIME])
    network.eval()
    times = []
    for _ in range(2):  # the first pass also sets the device up
        start = time.perf_counter()
        network.vectors(items, len(data.classes)).cpu()
        times.append(time.perf_counter() - start)
    return min(times) / len(items)


def _share_that_is_trained(network: Network) -> float:
    """Of the weights that multiply; an embedding is only looked up."""
    looked_up = {module.weight for module in network.modules() if isinstance(module, torch.nn.Embedding)}
    weights = [each for each in network.parameters() if each not in looked_up]
    return sum(each.numel() for each in weights if each.requires_grad) / sum(each.numel() for each in weights)
