"""The table of items inside `Annotations`, and its way to and from Python values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from uneven.data.types import Item
from uneven.errors import UnevenError, listing, quoted

SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "text": pl.String(),
        "pair": pl.String(),
        "options": pl.List(pl.String()),
        "mention_start": pl.Int64(),
        "mention_stop": pl.Int64(),
        "group": pl.String(),
        "gold": pl.String(),  # the right answer to a control question
        "majority": pl.String(),  # a file's own majority label, which settles its ties
        "old_label": pl.String(),  # the label in the corpus that the item was taken from
        "soft": pl.Boolean(),  # the item has probabilities that came without counts
    }
)
CONTENT = ("text", "pair", "options", "mention_start", "mention_stop")
LABELS = ("gold", "majority", "old_label")
USER_PREFIX = "user:"  # keeps the user's own column names apart from ours

_KEYS = ("text", "text_pair", "options", "mention")


def completed(items: pl.DataFrame) -> pl.DataFrame:
    """The table with every column of the schema, followed by the user's own."""
    absent = [pl.lit(None, dtype).alias(name) for name, dtype in SCHEMA.items() if name not in items.columns]
    return (
        items.with_columns(absent)
        .select(*(pl.col(name).cast(dtype) for name, dtype in SCHEMA.items()), pl.exclude(SCHEMA.names()))
        .with_columns(
            pl.col("id").fill_null(pl.int_range(1, pl.len() + 1).cast(pl.String)),
            pl.col("text").fill_null(""),
            pl.col("soft").fill_null(False),
        )
    )


def to_items(items: pl.DataFrame) -> list[Item]:
    return [
        Item(text, pair, tuple(options or ()), None if start is None else (start, stop))
        for text, pair, options, start, stop in items.select(CONTENT).iter_rows()
    ]


def to_value(item: Item) -> str | tuple[str, str] | dict[str, Any]:
    if not (item.options or item.mention):
        return item.text if item.pair is None else (item.text, item.pair)
    values = (item.text, item.pair, list(item.options) or None, item.mention and item.text[slice(*item.mention)])
    return {key: value for key, value in zip(_KEYS, values, strict=True) if value is not None}


def from_values(values: Iterable[Any]) -> pl.DataFrame:
    """The table for texts, pairs of texts, or dicts with `text` and `text_pair`, `options` or `mention`."""
    if isinstance(values, str):
        raise UnevenError(f"Expected a list of texts, but found the one text {quoted(values)}. Put it in a list.")
    items = [_item(value, position) for position, value in enumerate(values)]
    if len({(item.pair is None, not item.options) for item in items}) > 1:
        raise UnevenError("The items are of different shapes. Give only texts, only pairs or only options.")
    rows = [(item.text, item.pair, list(item.options) or None, *(item.mention or (None, None))) for item in items]
    return completed(pl.DataFrame(rows, schema={name: SCHEMA[name] for name in CONTENT}, orient="row"))


def find_mention(text: str, mention: str) -> tuple[int, int] | None:
    """The first place where the mention stands as whole words, or failing that, anywhere."""
    first = start = text.find(mention) if mention else -1
    while start >= 0:
        stop = start + len(mention)
        if not (text[:start][-1:].isalnum() or text[stop : stop + 1].isalnum()):
            return start, stop
        start = text.find(mention, start + 1)
    return None if first < 0 else (first, first + len(mention))


def _item(value: Any, position: int) -> Item:
    if isinstance(value, Mapping):
        return _item_from_mapping(value, position)
    parts = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if len(parts) not in (1, 2) or not all(isinstance(part, str) for part in parts):
        raise UnevenError(f"Item {position} is {quoted(value)}. Expected a text or a pair of texts.")
    return Item(*map(str, parts))  # type: ignore[arg-type]


def _item_from_mapping(value: Mapping[str, Any], position: int) -> Item:
    text, pair, options, mention = (value.get(key) for key in _KEYS)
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
    return Item(text, pair, tuple(map(str, options or ())), span)
