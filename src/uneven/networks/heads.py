"""Heads: from an encoder's vectors to a logit per class."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uneven.data.annotations import Annotations
from uneven.data.types import Floats, Item
from uneven.networks.hardware import linear
from uneven.networks.transformer import TransformerEncoder

_COSINE_SCALE = 20.0  # what sentence embedding models are trained with
_ITEMS_FOR_BIAS, _ITEMS_FOR_BOXES = 32, 128
_LONGEST_BOX_WEIGHTS = 3.0  # logits start with a spread of 1, unless that takes weights that make training unstable
# With more labels than this, training learns their frequencies by itself, and the prior is given less weight.
_PRIOR_WEIGHT, _LABELS_FOR_FULL_PRIOR = 0.7, 500


class LinearHead(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = weight if isinstance(weight, nn.Parameter) else nn.Parameter(weight)
        self.bias = bias if bias is None or isinstance(bias, nn.Parameter) else nn.Parameter(bias)

    @classmethod
    def random(cls, width: int, classes: int, *, bias: bool = True, std: float = 0.02) -> "LinearHead":
        return cls(torch.randn(classes, width) * std, torch.zeros(classes) if bias else None)

    @classmethod
    def of_checkpoint(cls, encoder: TransformerEncoder) -> "LinearHead":
        """The checkpoint's own last layer. The two share their weights."""
        return cls(encoder.last_layer.weight, encoder.last_layer.bias)

    @classmethod
    @torch.no_grad()
    def from_entailment(cls, row: int, temperature: float, encoder: TransformerEncoder) -> "LinearHead":
        """Each class starts with the checkpoint's own logit that the text entails the class's hypothesis."""
        classes = len(encoder.config.hypotheses)
        weight = torch.block_diag(*[encoder.last_layer.weight[row] / temperature] * classes)
        return cls(weight, torch.zeros(classes))

    @classmethod
    @torch.no_grad()
    def from_class_words(cls, words: Sequence[str], data: Annotations, encoder: TransformerEncoder) -> "LinearHead":
        """Starts by asking which word fills the mask, with a bias that undoes how common each word is."""
        vectors = _word_vectors(words, encoder)[0]
        weight = functional.pad(vectors - vectors.mean(0), (0, encoder.width - vectors.shape[1]))
        sample = np.random.default_rng(0).permutation(len(data))[:_ITEMS_FOR_BIAS]
        counts = torch.from_numpy(data.distributions().sum(axis=0)).to(weight)
        bias = counts.log1p() - weight @ encoder.eval()(data.to_items(sample)).mean(0)
        return cls(weight, bias - bias.mean())

    @classmethod
    @torch.no_grad()
    def from_box_names(cls, words: Sequence[str], data: Annotations, encoder: TransformerEncoder) -> "LinearHead":
        """Each box starts at its usual share, and rises for the items that are near its name."""
        sample = np.random.default_rng(0).permutation(len(data))[:_ITEMS_FOR_BOXES]
        items = encoder.eval()(data.to_items(sample))
        weight = torch.zeros(len(words), encoder.width).to(items)
        if len(words) > 1 and len(items) > 1 and not encoder.config.bi_encoder:
            names = _word_vectors(words, encoder)[0][:, : encoder.hidden_size]
            weight[:, : encoder.hidden_size] = names - names.mean(0)
            spread = (items @ weight.T).var(0).mean().sqrt()
            weight /= spread.clamp(min=1e-6 + weight.norm(dim=1).mean() / _LONGEST_BOX_WEIGHTS)
        ticks = torch.from_numpy(data.distributions().sum(axis=0)).to(weight)
        usual = ((ticks + 0.5) / (int(data.labelled.sum()) + 1)).logit()
        return cls(weight, usual - weight @ items.mean(0))

    @classmethod
    @torch.no_grad()
    def from_two_words(cls, words: Sequence[str], encoder: TransformerEncoder) -> "LinearHead":
        """One score, which starts as the log odds that the first word fills the mask and not the second."""
        first, second = _word_vectors(words, encoder)[0]
        return cls((first - second)[None], None)

    def forward(self, vectors: Tensor) -> Tensor:
        return linear(vectors, self.weight, self.bias)


class NameHead(nn.Module):
    """Scores a vector against each class's name, so a class needs no training item to be predicted.

    The names' vectors stay fixed. What is learned is a bias per class, and a bias per length of name,
    which the classes that have votes teach to those that have none. Predictions also add a `log_prior`
    from how often each class was recorded. Training goes without that, or the encoder would undo it.
    """

    names: Tensor
    lengths: Tensor
    log_prior: Tensor
    _LONGEST = 4

    def __init__(self, names: Tensor, lengths: Tensor) -> None:
        super().__init__()
        self.register_buffer("names", names)
        self.register_buffer("lengths", lengths.clamp(1, self._LONGEST))
        self.register_buffer("log_prior", torch.zeros(len(names)))
        self.bias = nn.Parameter(torch.zeros(len(names)))
        self.length_bias = nn.Parameter(torch.zeros(self._LONGEST))

    @classmethod
    @torch.no_grad()
    def from_names(cls, names: Sequence[str], counts: Floats, encoder: TransformerEncoder) -> "NameHead":
        vectors, lengths = _word_vectors(names, encoder)
        head = cls(vectors.cpu(), lengths)
        strength = _PRIOR_WEIGHT * min(1, _LABELS_FOR_FULL_PRIOR / counts.sum()) ** (1 / 3)
        head.log_prior.copy_(strength * torch.from_numpy(counts).log1p())
        return head

    def forward(self, vectors: Tensor) -> Tensor:
        bias = self.bias + self.length_bias[self.lengths - 1]
        return linear(vectors, self.names, bias if self.training else bias + self.log_prior)


def head_from_weights(weights: dict[str, Tensor]) -> nn.Module:
    head: nn.Module
    if "names" in weights:
        head = NameHead(weights["names"], weights["lengths"])
    else:
        head = LinearHead(weights["weight"], weights.get("bias"))
    head.load_state_dict(weights)
    return head


def _word_vectors(words: Sequence[str], encoder: TransformerEncoder) -> tuple[Tensor, Tensor]:
    """A vector for each word or phrase, to score the encoder's vectors against, and its number of tokens."""
    pieces = encoder.tokeniser.tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    if encoder.readout == "mask":
        vectors = torch.stack([encoder.last_layer.weight[ids or [0]].mean(0) for ids in pieces])
    else:
        vectors = encoder.eval()([Item(word) for word in words])
        vectors = (vectors - vectors.mean(0)) * _COSINE_SCALE / vectors.square().sum(1).mean()
    return vectors, torch.tensor([len(ids) for ids in pieces])
