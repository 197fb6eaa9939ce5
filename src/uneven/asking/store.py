"""The replies that were paid for, and the items and requests of one run. SQLite keeps both out of memory."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from uneven.asking.prompts import Prompts, Request
from uneven.asking.replies import TOO_LONG, Answer, Reply
from uneven.data.types import Item
from uneven.support.errors import UnevenError, quoted

TRIES = 2

# The exclusive lock keeps a second run from buying the same replies. In WAL mode a commit needs no flush.
_STORE = """
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, tries INT, has_gap INT, answers TEXT, model TEXT);
"""
_WORK = """
    CREATE TABLE items (id TEXT, item TEXT UNIQUE);
    CREATE TABLE requests (key TEXT UNIQUE, message TEXT, options INT, is_wanted INT);
"""


class Stored(NamedTuple):
    tries: int
    answers: list[Answer]
    model: str

    @property
    def is_settled(self) -> bool:
        gaps = {answer for answer in self.answers if isinstance(answer, str)}
        return not gaps or self.tries >= (1 if gaps == {TOO_LONG} else TRIES)


class Store:
    """Each reply is on disk once `add` returns. Without a path, nothing is kept."""

    def __init__(self, path: Path | None, settings: Mapping[str, str]) -> None:
        self._path, self._settings = path, settings
        self._db = sqlite3.connect(path or "", isolation_level=None, timeout=0)
        self._db.executescript(_STORE)
        self._earlier = dict(self._db.execute("SELECT * FROM settings"))

    @property
    def is_proven(self) -> bool:
        """Whether the settings of this run have given a usable reply."""
        return self._earlier == self._settings

    def changed_setting(self) -> str | None:
        return next((name for name, value in self._settings.items() if self._earlier.get(name, value) != value), None)

    def get(self, key: str) -> Stored | None:
        row = self._db.execute("SELECT tries, answers, model FROM replies WHERE key = ?", [key]).fetchone()
        return Stored(row[0], json.loads(row[1]), row[2]) if row else None

    def tries(self, key: str) -> int:
        return stored.tries if (stored := self.get(key)) else 0

    def is_open(self, key: str) -> bool:
        return not ((stored := self.get(key)) and stored.is_settled)

    def add(self, key: str, reply: Reply, tries: int) -> Stored:
        """A second try only fills the gaps of the first."""
        first = stored.answers if (stored := self.get(key)) else reply.answers
        answers = [new if isinstance(old, str) else old for old, new in zip(first, reply.answers, strict=True)]
        are_gaps = [isinstance(answer, str) for answer in answers]
        if not (all(are_gaps) or self.is_proven):
            self.adopt_settings()
        row = [key, tries, any(are_gaps), json.dumps(answers), reply.model or (stored.model if stored else "")]
        self._db.execute("REPLACE INTO replies VALUES (?, ?, ?, ?, ?)", row)
        return Stored(tries, answers, reply.model)

    def adopt_settings(self) -> None:
        self._db.executemany("REPLACE INTO settings VALUES (?, ?)", self._settings.items())
        self._earlier = dict(self._settings)

    def reopen_gaps(self) -> None:
        self._db.execute("UPDATE replies SET tries = 0 WHERE has_gap")

    def close(self) -> None:
        is_empty = not self._db.execute("SELECT 1 FROM replies").fetchone()
        self._db.close()
        if self._path and is_empty:
            self._path.unlink(missing_ok=True)


class Work:
    """The distinct items of a run in their order, and their distinct requests."""

    def __init__(self, items: Iterable[tuple[str | None, Item]], prompts: Prompts, limit: int | None) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(_WORK)
        self.item_count = 0
        for item_id, item in items:
            row = _row(item_id, item.texts, item.options)
            if self._db.execute("INSERT OR IGNORE INTO items VALUES (?, ?)", [item_id, row]).rowcount:
                self.item_count += 1
                is_wanted = limit is None or self.item_count <= limit
                rows = ((*request, is_wanted) for own in prompts.requests(item).values() for request in own)
                self._db.executemany("INSERT OR IGNORE INTO requests VALUES (?, ?, ?, ?)", rows)
        if not self.item_count:
            raise UnevenError("There is no text to ask about. Name its column with --text.")
        for (item_id,) in self._db.execute("SELECT id FROM items GROUP BY id HAVING count(id) > 1 LIMIT 1"):
            raise UnevenError(
                f"The id {quoted(item_id)} has two texts, so their answers could not be told apart. "
                "Name the items' own ids with --id, or ask about one file at a time."
            )

    def items(self) -> Iterator[tuple[str | None, Item]]:
        for (row,) in self._db.execute("SELECT item FROM items ORDER BY rowid"):
            item_id, (text, *others), options = json.loads(row)
            yield item_id, Item(text, others[0] if others else None, tuple(options), more_texts=tuple(others[1:]))

    def has(self, item_id: str | None, texts: Sequence[str], options: Sequence[str]) -> bool:
        row = _row(item_id, texts, options)
        return bool(self._db.execute("SELECT 1 FROM items WHERE item = ?", [row]).fetchone())

    def requests(self) -> Iterator[Request]:
        """Those within the limit."""
        rows = self._db.execute("SELECT key, message, options FROM requests WHERE is_wanted ORDER BY rowid")
        return map(Request._make, rows)

    def request(self, key: str) -> Request | None:
        row = self._db.execute("SELECT key, message, options FROM requests WHERE key = ?", [key]).fetchone()
        return Request(*row) if row else None

    def close(self) -> None:
        self._db.close()


def _row(item_id: str | None, texts: Sequence[str], options: Sequence[str]) -> str:
    return json.dumps([item_id, texts, options])
