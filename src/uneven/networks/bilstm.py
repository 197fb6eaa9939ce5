"""The entity typing encoder of Choi et al. (2018), which Zhang et al. build on."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from uneven.data.types import Bools, Item
from uneven.networks.encoder import Encoder
from uneven.networks.hardware import dropout
from uneven.networks.word_vectors import split_words

LONGEST_TRAINING_MENTION = 10  # words

_LEFT_WORDS, _SENTENCE_WORDS, _MENTION_WORDS, _MENTION_CHARACTERS = 25, 50, 20, 25
_POSITION_WIDTH, _LSTM_WIDTH, _ATTENTION_WIDTH = 50, 100, 100
_SYMBOLS, _CHARACTER_WIDTH, _FILTERS, _FILTER_WIDTH = 128, 100, 50, 5
_INPUT_DROPOUT, _MENTION_DROPOUT = 0.2, 0.5
_BEFORE, _MENTION_START, _MENTION_INSIDE, _AFTER = range(4)


class _Sentence(NamedTuple):
    words: list[int]
    segments: list[int]
    mention_words: list[int]
    mention_characters: list[int]
    was_cut: bool


class BiLstmEncoder(Encoder):
    """An attention-pooled BiLSTM over the sentence, joined with the mention's words and characters.

    An item without a mention stands for its own mention.
    """

    def __init__(self, words: list[str], vectors: Tensor) -> None:
        super().__init__()
        self.words = {word: position for position, word in enumerate(words)}
        self.word_vectors = nn.Embedding.from_pretrained(vectors.float(), freeze=True)
        self.place_vectors = nn.Embedding(4, _POSITION_WIDTH)  # of a word's segment: before the mention, and so on
        nn.init.uniform_(self.place_vectors.weight, -0.5, 0.5)
        self.directions = nn.ModuleList(
            nn.LSTM(vectors.shape[1] + _POSITION_WIDTH, _LSTM_WIDTH, batch_first=True) for _ in range(2)
        )
        self.context_attention = nn.Sequential(
            nn.Linear(2 * _LSTM_WIDTH, _ATTENTION_WIDTH, bias=False),
            nn.ReLU(),
            nn.Linear(_ATTENTION_WIDTH, 1, bias=False),
        )
        self.mention_attention = nn.Sequential(nn.Linear(vectors.shape[1], 1, bias=False), nn.ReLU())
        self.character_vectors = nn.Embedding(_SYMBOLS, _CHARACTER_WIDTH, padding_idx=0)
        self.character_filters = nn.Conv1d(_CHARACTER_WIDTH, _FILTERS, _FILTER_WIDTH)

    @property
    def width(self) -> int:
        return 2 * _LSTM_WIDTH + int(self.word_vectors.embedding_dim) + _FILTERS

    @classmethod
    def load(cls, folder: Path) -> "BiLstmEncoder":
        weights = load((folder / "model.safetensors").read_bytes())
        encoder = cls(json.loads((folder / "words.json").read_bytes()), weights["word_vectors.weight"])
        encoder.load_state_dict(weights)
        return encoder

    def save(self, folder: Path) -> dict[str, Any]:
        folder.mkdir()
        (folder / "words.json").write_text(json.dumps(list(self.words)))
        save_file({name: value.clone() for name, value in self.state_dict().items()}, folder / "model.safetensors")
        return {"kind": "bilstm"}

    def forward(self, items: Sequence[Item]) -> Tensor:
        sentences = [self._read(item) for item in items]
        words, present = self._stack([sentence.words for sentence in sentences])
        segments, _ = self._stack([sentence.segments for sentence in sentences])
        inputs = torch.cat([self.word_vectors(words), self.place_vectors(segments)], -1)
        states = self._both_ways(self._dropout(inputs, _INPUT_DROPOUT), present)
        context = _attend(states, self.context_attention, present)

        words, present = self._stack([sentence.mention_words for sentence in sentences])
        characters, _ = self._stack([sentence.mention_characters for sentence in sentences])
        mention = torch.cat(
            [
                _attend(self.word_vectors(words), self.mention_attention, present),
                self.character_filters(self.character_vectors(characters).mT).relu().amax(-1),
            ],
            -1,
        )
        return torch.cat([context, self._dropout(mention, _MENTION_DROPOUT)], -1)

    def are_cut(self, items: Sequence[Item]) -> Bools:
        return np.array([self._read(item).was_cut for item in items], dtype=bool)

    def _dropout(self, values: Tensor, share: float) -> Tensor:
        return dropout(values, share) if self.training else values

    def _both_ways(self, inputs: Tensor, present: Tensor) -> Tensor:
        """Reverse each sentence within its length: padding stays last, without the slow packed sequences."""
        steps = torch.arange(inputs.shape[1], device=inputs.device)
        mirrored = torch.where(present, present.sum(1, keepdim=True) - 1 - steps, steps)[..., None]
        forwards, _ = self.directions[0](inputs)
        backwards, _ = self.directions[1](inputs.take_along_dim(mirrored, 1))
        return torch.cat([forwards, backwards.take_along_dim(mirrored, 1)], -1)

    def _read(self, item: Item) -> _Sentence:
        text = " ".join(item.texts)
        start, stop = item.mention or (0, len(text))
        left, mention, right = (split_words(part) for part in (text[:start], text[start:stop], text[stop:]))
        mention = mention or ["unk"]
        kept = left[-_LEFT_WORDS:]
        segments = [_BEFORE] * len(kept) + [_MENTION_START] + [_MENTION_INSIDE] * (len(mention) - 1)
        characters = [min(ord(symbol), _SYMBOLS - 1) for symbol in text[start:stop][:_MENTION_CHARACTERS]]
        return _Sentence(
            words=self._look_up((kept + mention + right)[:_SENTENCE_WORDS]),
            segments=(segments + [_AFTER] * len(right))[:_SENTENCE_WORDS],
            mention_words=self._look_up(mention[:_MENTION_WORDS]),
            mention_characters=characters + [0] * (_MENTION_CHARACTERS - len(characters)),
            was_cut=len(left) > _LEFT_WORDS or len(segments) + len(right) > _SENTENCE_WORDS,
        )

    def _look_up(self, words: list[str]) -> list[int]:
        return [self.words.get(word, self.words["unk"]) for word in words]

    def _stack(self, rows: list[list[int]]) -> tuple[Tensor, Tensor]:
        ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=-1)
        ids = ids.to(self.word_vectors.weight.device)
        return ids.clamp(min=0), ids >= 0


def _attend(states: Tensor, scorer: nn.Module, present: Tensor) -> Tensor:
    weights: Tensor = scorer(states).masked_fill(~present[..., None], -torch.inf).softmax(1)
    return (weights * states).sum(1)
