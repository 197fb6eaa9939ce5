"""Which items make up each step. A batch depends on the seed and the step alone."""

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.types import Ints
from uneven.training.methods import Pool


def pools_of(data: Annotations) -> dict[Pool, Ints]:
    """The positions of each pool's items, for the pools that have any."""
    single, multi = np.flatnonzero(data.single), np.flatnonzero(data.multi)
    larger = max(len(single), len(multi))
    pools: dict[Pool, Ints] = {
        "single": single,
        "multi": multi,
        "unlabelled": np.flatnonzero(~data.labelled),
        "labelled": np.flatnonzero(data.labelled),
        "upsampled": np.concatenate([np.resize(kind, larger if len(kind) else 0) for kind in (single, multi)]),
    }
    return {name: positions for name, positions in pools.items() if len(positions)}


class Sampler:
    """Goes through a pool again and again, in a new order each time."""

    def __init__(self, pool: Ints, batch_size: int, seed: tuple[int, ...]) -> None:
        self._pool, self._batch_size, self._seed = pool, batch_size, seed
        self._epoch, self._order = -1, pool

    def items(self, step: int, start: int, size: int) -> Ints:
        """So many items of a step's batch, from its `start`-th. Past its end they are the next step's."""
        epochs, offsets = np.divmod(step * self._batch_size + start + np.arange(size), len(self._pool))
        return np.concatenate([self._order_in(epoch)[offsets[epochs == epoch]] for epoch in np.unique(epochs)])

    def _order_in(self, epoch: int) -> Ints:
        if epoch != self._epoch:
            self._epoch, self._order = (epoch, np.random.default_rng((*self._seed, epoch)).permutation(self._pool))
        return self._order
