"""Joining the processes that a launcher started, without importing torch where there are none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def as_one_of_all(device: str) -> Iterator[bool]:
    """Yields whether this is the first process, which alone writes."""
    if os.environ.get("WORLD_SIZE", "1") == "1":
        yield True
        return
    from uneven.networks import hardware, processes

    with processes.joined(hardware.choose_device(device)):
        yield processes.rank() == 0
