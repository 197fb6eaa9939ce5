"""The user's own vectors. An item keeps its vector as bytes, which are compact and can be compared."""

from typing import Any

import numpy as np

from uneven.data.types import Vectors

_STORED = np.dtype("<f4")


def packed(value: Any) -> bytes | None:
    """None unless the value is a list of finite numbers."""
    try:
        vector = np.asarray(value)
    except ValueError:  # lists of unequal lengths
        return None
    if vector.ndim != 1 or not len(vector) or vector.dtype.kind not in "fiu":
        return None
    return vector.astype(_STORED).tobytes() if (np.abs(vector) <= np.finfo(_STORED).max).all() else None


def unpacked(embedding: bytes) -> Vectors:
    return np.frombuffer(embedding, _STORED)


def width_of(embedding: bytes | None) -> int:
    return len(embedding or b"") // _STORED.itemsize
