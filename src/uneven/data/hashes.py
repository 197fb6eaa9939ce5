"""A number that stands for an item, where its text must not be kept."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from uneven.data.types import Item

Hashes = NDArray[np.uint64]

_SPACES, _BETWEEN_PARTS = re.compile(r"[^\S\x1c-\x1f]+"), re.compile(" ?\x1f ?")


def item_hashes(items: Iterable[Item]) -> Hashes:
    """The same for duplicates. They are stored, so this must never change."""
    return _hashes(map(_plain_form, items))


def exact_hashes(items: Iterable[Item]) -> Hashes:
    parts = ((item.text, item.pair or "", *item.more_texts, *item.options, *(item.mention or ())) for item in items)
    return _hashes("\x1f".join(map(str, of_item)) for of_item in parts)


def _plain_form(item: Item) -> str:
    if item.embedding and not item.text:
        return item.embedding.hex()
    place = (item.text[: item.mention[0]], item.mention_text) if item.mention else ()
    joined = unicodedata.normalize("NFKC", "\x1f".join([*item.texts, *item.options, *place])).lower()
    return _BETWEEN_PARTS.sub("\x1f", _SPACES.sub(" ", joined)).strip(" ")


def _hashes(texts: Iterable[str]) -> Hashes:
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<u8")
