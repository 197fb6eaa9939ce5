"""The table of items inside `Annotations`, and its way to and from Python values."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from uneven.data import embeddings
from uneven.data.tables import ITEMS
from uneven.data.types import Item
from uneven.support.errors import UnevenError, listing, quoted

CONTENT = ("text", "pair", "more_texts", "options", "mention_start", "mention_stop")
STORED_LABELS = ("gold", "majority", "old_label")

_KEYS = ("text", "text_pair", "options", "mention", "embedding")
_SURROGATE = re.compile("[\ud800-\udfff]")


def completed(items: pl.DataFrame) -> pl.DataFrame:
    """The table with every column of the schema, followed by the user's own."""
    absent = [pl.lit(None, dtype).alias(name) for name, dtype in ITEMS.items() if name not in items.columns]
    return (
        items.with_columns(absent)
        .select(*(pl.col(name).cast(dtype) for name, dtype in ITEMS.items()), pl.exclude(ITEMS.names()))
        .with_columns(
            pl.col("id").fill_null(pl.int_range(1, pl.len() + 1).cast(pl.String)),
            pl.col("text").fill_null(""),
            pl.col("soft").fill_null(False),
        )
    )


def to_items(items: pl.DataFrame) -> list[Item]:
    return [
        Item(text, pair, tuple(options or ()), None if start is None else (start, stop), tuple(more or ()), embedding)
        for text, pair, more, options, start, stop, embedding in items.select(*CONTENT, "embedding").iter_rows()
    ]


def to_value(item: Item) -> str | tuple[str, ...] | dict[str, Any]:
    """The item as `from_values` takes it."""
    if not (item.options or item.mention or item.embedding):
        return item.text if item.pair is None else item.texts
    value: dict[str, Any] = {"text": item.text}
    if item.pair is not None:
        value["text_pair"] = item.pair
    if item.options:
        value["options"] = list(item.options)
    if item.mention:
        value["mention"] = item.mention_text
    if item.embedding:
        value["embedding"] = embeddings.unpacked(item.embedding).tolist()
    return value


def from_values(values: Iterable[Any]) -> pl.DataFrame:
    """The table for texts, tuples of texts, vectors, or dicts with some of `_KEYS`."""
    if isinstance(values, str):
        raise UnevenError(f"Expected a list of texts, but found the one text {quoted(values)}. Put it in a list.")
    return from_items([from_value(value, position) for position, value in enumerate(values)])


def from_items(items: Sequence[Item]) -> pl.DataFrame:
    check_one_shape(items)
    schema = {name: ITEMS[name] for name in (*CONTENT, "embedding")}
    return completed(pl.DataFrame(list(map(_row, items)), schema=schema, orient="row"))


def check_one_shape(items: Sequence[Item]) -> None:
    if len({(len(item.texts), bool(item.options)) for item in items}) > 1:
        raise UnevenError("The items are of different shapes. Give each as many texts, and all or none options.")
    if len({embeddings.width_of(item.embedding) for item in items}) > 1:
        raise UnevenError("The items' embeddings differ in length, or some have none. Give all the same length.")


def shape_name(texts: int, *, has_mentions: bool) -> str:
    """What items of this kind are called in messages."""
    if has_mentions:
        return "mentions"
    return {1: "texts", 2: "text pairs"}.get(texts, f"sets of {texts} texts")


def text_column_name(position: int) -> str:
    """What the files that uneven writes call an item's first, second or later text."""
    return ("text", "text_pair")[position] if position < 2 else f"text_{position + 1}"


def text_columns(items: pl.DataFrame) -> pl.DataFrame:
    """A column for each of the items' texts."""
    texts = [items["text"]]
    if items["pair"].count():
        later = items["more_texts"].list
        texts += [
            items["pair"],
            *(later.get(position) for position in range(later.len().fill_null(0).to_numpy().max())),
        ]
    return pl.DataFrame({text_column_name(position): column for position, column in enumerate(texts)})


def find_mention(text: str, mention: str) -> tuple[int, int] | None:
    """The first place where the mention stands as whole words, or failing that, anywhere."""
    first = start = text.find(mention) if mention else -1
    while start >= 0:
        stop = start + len(mention)
        if not (text[:start][-1:].isalnum() or text[stop : stop + 1].isalnum()):
            return start, stop
        start = text.find(mention, start + 1)
    return None if first < 0 else (first, first + len(mention))


def duplicate_key() -> pl.Expr:
    """A text that is the same for duplicates: items that differ only in letter case, spacing or Unicode form."""
    text, start, stop = pl.col("text"), pl.col("mention_start"), pl.col("mention_stop")
    parts = [
        text,
        pl.col("pair"),
        pl.col("more_texts").list.join("\x1f"),
        pl.col("options").list.join("\x1f"),
        pl.when(start.is_not_null()).then(text.str.slice(0, start)),
        pl.when(start.is_not_null()).then(text.str.slice(start, stop - start)),
        pl.when(text == "").then(pl.col("embedding").bin.encode("hex")),
    ]
    key = pl.concat_str(parts, separator="\x1f", ignore_nulls=True).str.normalize("NFKC").str.to_lowercase()
    return key.str.replace_all(r"\s+", " ").str.replace_all(" ?\x1f ?", "\x1f").str.strip_chars(" ")


def _row(item: Item) -> tuple[Any, ...]:
    start, stop = item.mention or (None, None)
    return item.text, item.pair, list(item.more_texts) or None, list(item.options) or None, start, stop, item.embedding


def from_value(value: Any, position: int) -> Item:
    item = _item_from_mapping(value, position) if isinstance(value, Mapping) else _item_from_texts(value, position)
    if _SURROGATE.search("".join([*item.texts, *item.options])):
        raise UnevenError(f"Item {position} has half of a surrogate pair, which is no character. Was its text cut?")
    return item


def _item_from_texts(value: Any, position: int) -> Item:
    if not isinstance(value, str) and (embedding := embeddings.packed(value)):
        return Item("", embedding=embedding)
    parts = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not parts or not all(isinstance(part, str) for part in parts):
        raise UnevenError(f"Item {position} is {quoted(value)}. Expected a text, several texts, or finite numbers.")
    text, *others = map(str, parts)
    if not others:
        return Item(text)
    return Item(text, others[0], more_texts=tuple(others[1:]))


def _item_from_mapping(value: Mapping[str, Any], position: int) -> Item:
    text, pair, options, mention, vector = (value.get(key) for key in _KEYS)
    embedding = None if vector is None else embeddings.packed(vector)
    if vector is not None and embedding is None:
        raise UnevenError(f"Item {position}: the embedding must be a list of finite numbers, not {quoted(vector)}.")
    text = "" if text is None and embedding else text
    if not isinstance(text, str) or not set(value) <= set(_KEYS):
        raise UnevenError(
            f"Item {position} has the keys {listing(value)}. Expected a text under 'text', "
            f"and at most {listing(_KEYS[1:])} beside it."
        )
    if options is not None and (isinstance(options, str) or not isinstance(options, Sequence) or len(options) < 2):
        raise UnevenError(f"Item {position} needs a list of at least two options.")
    span = None if mention is None else find_mention(text, mention)
    if mention is not None and span is None:
        raise UnevenError(f"Item {position}: the mention {quoted(mention)} is not in its text.")
    return Item(text, pair, tuple(map(str, options or ())), span, embedding=embedding)
