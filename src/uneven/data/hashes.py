"""A number that stands for an item, where its text must not be kept."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uneven.data.types import Item

Hashes = NDArray[np.uint64]

_SPACES, _BETWEEN_PARTS = re.compile(r"[^\S\x1c-\x1f]+"), re.compile(" ?\x1f ?")
_TRIMMINGS = r"^(rt )?(@\w+:? )+|( (https?://[^ \x1f]+|[#@]\w+))+$"
_SHORTEST_POST = 20  # characters; anyone may write the same few words


def item_hashes(items: Iterable[Item]) -> Hashes:
    """The same for duplicates. They are stored, so this must never change."""
    return _hashes(map(_plain_form, items))


def post_hashes(items: Iterable[Item]) -> Hashes:
    """The same for a post and its reposts. For any other item, it is the item's own hash."""
    forms = pl.DataFrame({"form": list(map(_plain_form, items))}, {"form": pl.String})
    return _hashes(forms.select(as_first_posted(pl.col("form"))).to_series())


def as_first_posted(plain: pl.Expr) -> pl.Expr:
    """Without what a repost adds: `RT` and names in front, and links, names and hashtags at the end."""
    post = plain.str.replace_all(_TRIMMINGS, "")
    return pl.when(post.str.len_chars() >= _SHORTEST_POST).then(post).otherwise(plain)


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
