"""Heads: from an encoder's vectors to a logit per class."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uneven.data.types import Item
from uneven.models.hardware import linear
from uneven.models.transformer import TransformerEncoder

_COSINE_SCALE = 20.0  # what sentence embedding models are trained with


class LinearHead(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = weight if isinstance(weight, nn.Parameter) else nn.Parameter(weight)
        self.bias = bias if bias is None or isinstance(bias, nn.Parameter) else nn.Parameter(bias)

    @classmethod
    def fresh(cls, width: int, classes: int, *, bias: bool = True) -> "LinearHead":
        return cls(torch.randn(classes, width) * 0.02, torch.zeros(classes) if bias else None)

    def forward(self, vectors: Tensor) -> Tensor:
        return linear(vectors, self.weight, self.bias)


class NameHead(nn.Module):
    """Scores a vector against each class's name, so a class needs no training item to be predicted.

    The names' vectors stay fixed. What is learned is a bias per class, and a bias per length of name,
    which the classes that have votes teach to those that have none.
    """

    names: Tensor
    lengths: Tensor
    _LONGEST = 4

    def __init__(self, names: Tensor, lengths: Tensor) -> None:
        super().__init__()
        self.register_buffer("names", names)
        self.register_buffer("lengths", lengths.clamp(1, self._LONGEST))
        self.bias = nn.Parameter(torch.zeros(len(names)))
        self.length_bias = nn.Parameter(torch.zeros(self._LONGEST))

    @classmethod
    @torch.no_grad()
    def reading(cls, classes: Sequence[str], encoder: TransformerEncoder) -> "NameHead":
        names = [name.replace("_", " ") for name in classes]
        pieces = encoder.tokeniser.tokenizer([f" {name}" for name in names], add_special_tokens=False)["input_ids"]
        if encoder.readout == "mask":
            vectors = torch.stack([encoder.last_layer.weight[ids or [0]].mean(0) for ids in pieces])
        else:
            vectors = encoder.eval()([Item(name) for name in names])
            vectors = (vectors - vectors.mean(0)) * _COSINE_SCALE / vectors.square().sum(1).mean()
        return cls(vectors.cpu(), torch.tensor([len(ids) for ids in pieces]))

    def forward(self, vectors: Tensor) -> Tensor:
        return linear(vectors, self.names, self.bias + self.length_bias[self.lengths - 1])
