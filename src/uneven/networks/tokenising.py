"""Turning items into token ids, within a length limit that never costs the mention or the prompt."""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from uneven.data.types import Bools, Item
from uneven.networks import templates
from uneven.networks.batching import Tokens
from uneven.predictor.scorer import CHARACTERS_PER_TOKEN, are_too_many_characters, as_input
from uneven.predictor.windows import fair_share
from uneven.support.errors import UnevenError, quoted

_FIELD = re.compile(r"\{(text|pair|mention|mask)\}([?,]?)")
_CAPITALISED = re.compile(r"A |[A-Z][a-z]")
_MOST_SPECIAL_TOKENS = 8
_BETWEEN_TEXTS = " | "
_LOCK = threading.Lock()  # each call of a transformers tokenizer rewrites its settings


@dataclass(frozen=True)
class Tokeniser:
    """With a `prompt`, an item is written into it and read at `{mask}`; without, at its first token.

    Attributes:
        templated: Whether the prompt is the tokenizer's template, which an export can take along.
        prefix: What goes before each text, without a prompt.
    """

    tokenizer: Any
    max_length: int
    prompt: str | None = None
    templated: bool = False
    prefix: str = ""

    def __post_init__(self) -> None:
        if self.prompt is not None and (self.prompt.count("{mask}") != 1 or self.prompt.count("{text}") != 1):
            raise UnevenError(f"The prompt {quoted(self.prompt)} needs {{text}} and {{mask}}, once each.")

    @cached_property
    def template(self) -> Any:
        return templates.with_prompt(self.tokenizer, self.prompt or "", self.max_length)

    def __getstate__(self) -> dict[str, Any]:
        """A copy of the template would lose its setting for special tokens, so it is made anew."""
        return {name: value for name, value in vars(self).items() if name != "template"}

    def __call__(self, items: Sequence[Item]) -> list[Tokens]:
        with _LOCK:
            return self._tokens(items)

    def are_cut(self, items: Sequence[Item]) -> Bools:
        is_cut = are_too_many_characters(items, self.max_length)
        with _LOCK:
            for at, item in enumerate(items):
                # A token takes at least a byte, so most texts need no tokenising to be cleared.
                if len("".join([*item.texts, item.mention_text]).encode()) > self.room(len(item.texts)):
                    is_cut[at] |= self._has_too_many_tokens(item)
        return is_cut

    def token_spans(self, text: str) -> list[tuple[int, int]]:
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        with _LOCK:
            return list(self.tokenizer(text, return_offsets_mapping=True, **options)["offset_mapping"])

    def _tokens(self, items: Sequence[Item]) -> list[Tokens]:
        items = [self._as_pair(item)[0] for item in items]
        if self.templated:
            mask = self.tokenizer.mask_token_id
            return [Tokens(each.ids, each.type_ids, each.ids.index(mask)) for each in self._in_template(items)]
        if self.prompt is not None:
            return [self._prompted(item)[0] for item in items]
        encoded = self._encode(items, self.max_length)
        types = encoded.get("token_type_ids") or [[0] * len(ids) for ids in encoded["input_ids"]]
        blank = [self.tokenizer.pad_token_id or 0]  # some tokenizers give an empty text no token at all
        return [Tokens(ids or blank, kinds or [0]) for ids, kinds in zip(encoded["input_ids"], types, strict=True)]

    def _has_too_many_tokens(self, item: Item) -> bool:
        item, was_cut = self._as_pair(item)
        if was_cut:
            return True
        if self.templated:
            return len(self._in_template([item])[0].ids) == self.max_length
        if self.prompt is not None:
            return self._prompted(item)[1]
        return len(self._encode([item], self.max_length + 1)["input_ids"][0]) > self.max_length

    def _in_template(self, items: Sequence[Item]) -> Any:
        return self.template.encode_batch_fast([as_input(item, self.max_length) for item in items])

    def room(self, texts: int) -> int:
        """The tokens that are surely left for an item of so many texts."""
        wording = _FIELD.sub("", self.prompt or "") + 2 * self.prefix + _BETWEEN_TEXTS * (texts - 2)
        return self.max_length - len(wording.encode()) - _MOST_SPECIAL_TOKENS

    def _as_pair(self, item: Item) -> tuple[Item, bool]:
        """An item of three or more texts as a pair, and whether it was cut. Each text gets a fair share of tokens."""
        if not item.more_texts:
            return item, False
        heads = [text[: self.max_length * CHARACTERS_PER_TOKEN] for text in item.texts]
        spans = self.tokenizer(heads, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        ends = [[end for _, end in of_text] for of_text in spans["offset_mapping"]]
        most = fair_share([len(of_text) for of_text in ends], self.room(len(item.texts)))
        texts = [text[: own[most - 1]] if len(own) > most else text for text, own in zip(heads, ends, strict=True)]
        first = item.text if item.mention else texts[0]  # that one is cut around its mention later
        return Item(first, _BETWEEN_TEXTS.join(texts[1:]), mention=item.mention), tuple(texts) != item.texts

    def _encode(self, items: Sequence[Item], max_length: int) -> Any:
        limit = self.max_length * CHARACTERS_PER_TOKEN
        texts = [self._prefixed(_with_mention(item, limit)) for item in items]
        pairs = [self._prefixed(item.pair[:limit]) for item in items if item.pair is not None]
        return self.tokenizer(texts, pairs or None, truncation=True, max_length=max_length, split_special_tokens=True)

    def _prefixed(self, text: str) -> str:
        return self.prefix + text if text else text

    def _prompted(self, item: Item) -> tuple[Tokens, bool]:
        """The item's tokens, and whether its text had to be cut."""
        mask = self.tokenizer.mask_token
        has_place = "{pair}" in (self.prompt or "")
        whole = item.text if item.pair is None or has_place else f"{item.text} {item.pair}"
        pair = (item.pair or "") if has_place else ""
        start, stop = item.mention or (0, 0)
        reach = longest_mention = self.max_length * CHARACTERS_PER_TOKEN  # in characters, on each side of the mention
        while True:
            text = whole[max(0, start - reach) : min(stop, start + longest_mention) + reach]
            fields = {"text": text, "pair": pair[:reach], "mention": item.mention_text[:longest_mention]}
            fields = {name: value.replace(mask, "mask") for name, value in fields.items()} | {"mask": mask}
            ids = self.tokenizer(_filled(self.prompt or "", fields), verbose=False)["input_ids"]
            if len(ids) <= self.max_length:
                was_cut = text != whole or len(pair) > reach
                return Tokens(ids, [0] * len(ids), ids.index(self.tokenizer.mask_token_id)), was_cut
            if reach:
                reach = min(reach, max(len(text), len(pair))) * 3 // 4
            elif longest_mention > 1:
                longest_mention = min(longest_mention, stop - start) // 2
            else:
                raise UnevenError(f"The prompt alone is longer than {self.max_length} tokens. Raise --max-length.")


def _filled(prompt: str, fields: dict[str, str]) -> str:
    """The prompt's own question mark or comma takes the place of a full stop, and its comma of a capital after it."""

    def fill(field: re.Match[str]) -> str:
        value = fields[field[1]].rstrip(". " if field[2] else "")
        if prompt.endswith(", ", 0, field.start()) and _CAPITALISED.match(value):
            value = value[0].lower() + value[1:]
        return value + field[2]

    return _FIELD.sub(fill, prompt)


def _with_mention(item: Item, limit: int) -> str:
    """The mention goes first, where cutting cannot reach it."""
    return (f"{item.mention_text}: {item.text}" if item.mention else item.text)[:limit]
