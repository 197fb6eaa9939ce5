"""Frozen encoders' vectors, kept on disk under a hash of the encoder and the item. No text is stored."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import pooch

from uneven.data.types import Item, Vectors
from uneven.support.console import warn_once
from uneven.support.errors import UnevenError, quoted

_USUAL_MEGABYTES = 2000
_SECONDS_TO_WAIT = 30  # for another process's write
_SIZES = ("page_count", "freelist_count", "page_size")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, used REAL, vector BLOB);
CREATE INDEX IF NOT EXISTS by_use ON vectors (used);
"""


def cached(encoder: str, items: Sequence[Item], encode: Callable[[Sequence[Item]], Vectors]) -> Vectors:
    """The items' vectors, of which only the new ones are computed. `encoder` describes all that they depend on."""
    most_bytes = _most_bytes()
    if not most_bytes:
        return encode(items)
    folder = Path(os.environ.get("UNEVEN_CACHE") or pooch.os_cache("uneven")) / "vectors"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # a vector tells much about its text
        with closing(sqlite3.connect(folder / "vectors.sqlite", timeout=_SECONDS_TO_WAIT)) as database:
            database.executescript(_SCHEMA)
            return _through(database, encoder, items, encode, most_bytes)
    except (OSError, sqlite3.Error) as error:
        warn_once(f"Going on without the cache of vectors in {folder}: {error}. It is safe to delete that folder.")
        return encode(items)


def _through(
    database: sqlite3.Connection,
    encoder: str,
    items: Sequence[Item],
    encode: Callable[[Sequence[Item]], Vectors],
    most_bytes: int,
) -> Vectors:
    keys = [hashlib.sha256(ascii((encoder, item)).encode()).digest() for item in items]
    rows = (database.execute("SELECT key, vector FROM vectors WHERE key = ?", (key,)).fetchone() for key in keys)
    found = dict(row for row in rows if row)
    missing = {key: item for key, item in zip(keys, items, strict=True) if key not in found}
    new = dict(zip(missing, map(np.ndarray.tobytes, encode(list(missing.values()))), strict=True)) if missing else {}
    with database:
        now = time.time()
        database.executemany("UPDATE vectors SET used = ? WHERE key = ?", [(now, key) for key in found])
        database.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", [(key, now, new[key]) for key in new])
        while _bytes_in_use(database) > most_bytes:
            database.execute("DELETE FROM vectors WHERE used = (SELECT min(used) FROM vectors)")
    found |= new
    return np.stack([np.frombuffer(found[key], np.float32) for key in keys])


def _bytes_in_use(database: sqlite3.Connection) -> int:
    pages, free, size = (database.execute(f"PRAGMA {name}").fetchone()[0] for name in _SIZES)
    return int((pages - free) * size)


def _most_bytes() -> int:
    stated = os.environ.get("UNEVEN_CACHE_MB", str(_USUAL_MEGABYTES))
    if not stated.isdecimal():
        raise UnevenError(f"UNEVEN_CACHE_MB must be a whole number of megabytes, not {quoted(stated)}.")
    return int(stated) * 10**6
