"""Heads: from an encoder's vectors to a logit per class."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uneven.data.annotations import Annotations
from uneven.data.types import Floats, Item
from uneven.models.hardware import linear
from uneven.models.transformer import TransformerEncoder

_COSINE_SCALE = 20.0  # what sentence embedding models are trained with
_ITEMS_FOR_BIAS = 32
_MOST_LEAN, _LABELS_FOR_MOST_LEAN = 0.7, 500  # with more labels, training learns their frequencies by itself


class LinearHead(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = weight if isinstance(weight, nn.Parameter) else nn.Parameter(weight)
        self.bias = bias if bias is None or isinstance(bias, nn.Parameter) else nn.Parameter(bias)

    @classmethod
    def fresh(cls, width: int, classes: int, *, bias: bool = True, spread: float = 0.02) -> "LinearHead":
        return cls(torch.randn(classes, width) * spread, torch.zeros(classes) if bias else None)

    @classmethod
    def own(cls, encoder: TransformerEncoder) -> "LinearHead":
        """The checkpoint's own last layer. The two share their weights."""
        return cls(encoder.last_layer.weight, encoder.last_layer.bias)

    @classmethod
    @torch.no_grad()
    def reading(cls, words: Sequence[str], data: Annotations, encoder: TransformerEncoder) -> "LinearHead":
        """Starts by asking which word fills the mask, with a bias that undoes how common each word is."""
        vectors = _word_vectors(words, encoder)[0]
        weight = functional.pad(vectors - vectors.mean(0), (0, encoder.width - vectors.shape[1]))
        sample = np.random.default_rng(0).permutation(len(data))[:_ITEMS_FOR_BIAS]
        counts = torch.from_numpy(data.distributions().sum(axis=0)).to(weight)
        bias = counts.log1p() - weight @ encoder.eval()(data.to_items(sample)).mean(0)
        return cls(weight, bias - bias.mean())

    def forward(self, vectors: Tensor) -> Tensor:
        return linear(vectors, self.weight, self.bias)


class NameHead(nn.Module):
    """Scores a vector against each class's name, so a class needs no training item to be predicted.

    The names' vectors stay fixed. What is learned is a bias per class, and a bias per length of name,
    which the classes that have votes teach to those that have none. Predictions also `lean` towards
    the classes that were recorded often. Training goes without that, or the encoder would undo it.
    """

    names: Tensor
    lengths: Tensor
    lean: Tensor
    _LONGEST = 4

    def __init__(self, names: Tensor, lengths: Tensor) -> None:
        super().__init__()
        self.register_buffer("names", names)
        self.register_buffer("lengths", lengths.clamp(1, self._LONGEST))
        self.register_buffer("lean", torch.zeros(len(names)))
        self.bias = nn.Parameter(torch.zeros(len(names)))
        self.length_bias = nn.Parameter(torch.zeros(self._LONGEST))

    @classmethod
    @torch.no_grad()
    def reading(cls, names: Sequence[str], counts: Floats, encoder: TransformerEncoder) -> "NameHead":
        vectors, lengths = _word_vectors(names, encoder)
        head = cls(vectors.cpu(), lengths)
        strength = _MOST_LEAN * min(1, _LABELS_FOR_MOST_LEAN / counts.sum()) ** (1 / 3)
        head.lean.copy_(strength * torch.from_numpy(counts).log1p())
        return head

    def forward(self, vectors: Tensor) -> Tensor:
        bias = self.bias + self.length_bias[self.lengths - 1]
        return linear(vectors, self.names, bias if self.training else bias + self.lean)


def _word_vectors(words: Sequence[str], encoder: TransformerEncoder) -> tuple[Tensor, Tensor]:
    """A vector for each word or phrase, to score the encoder's vectors against, and its number of tokens."""
    pieces = encoder.tokeniser.tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    if encoder.readout == "mask":
        vectors = torch.stack([encoder.last_layer.weight[ids or [0]].mean(0) for ids in pieces])
    else:
        vectors = encoder.eval()([Item(word) for word in words])
        vectors = (vectors - vectors.mean(0)) * _COSINE_SCALE / vectors.square().sum(1).mean()
    return vectors, torch.tensor([len(ids) for ids in pieces])
