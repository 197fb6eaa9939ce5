"""An encoder and a head, joined so that vectors can be mixed between the two."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from uneven.data.types import Item
from uneven.models.encoder import Encoder

ABSENT = -1e4  # the logit of an option that an item does not have


class Network(nn.Module):
    def __init__(self, encoder: Encoder, head: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head

    @property
    def device(self) -> torch.device:
        return next(self.head.parameters()).device

    def vectors(self, items: Sequence[Item], classes: int) -> Tensor:
        """A vector per item; or, where items have options, one for each of `classes` options.

        An option's vector ends in a 1 and an absent option's is all zeros, so that items with
        different numbers of options can be mixed.
        """
        vectors: Tensor = self.encoder(as_encoded(items))
        if not items[0].options:
            return vectors
        flagged = functional.pad(vectors, (0, 1), value=1.0).split([len(item.options) for item in items])
        options = pad_sequence(list(flagged), batch_first=True)
        return functional.pad(options, (0, 0, 0, classes - options.shape[1]))

    def logits(self, vectors: Tensor) -> Tensor:
        if vectors.ndim == 2:
            logits: Tensor = self.head(vectors)
            return logits
        presence = vectors[..., -1].detach()
        scores: Tensor = self.head(vectors[..., :-1])
        return scores[..., 0] + presence.log().clamp(min=ABSENT)


def as_encoded(items: Sequence[Item]) -> list[Item]:
    """What the encoder reads: each option with its context, and any other item as it is."""
    return [part for item in items for part in ([_in_context(item, option) for option in item.options] or [item])]


def _in_context(item: Item, option: str) -> Item:
    return Item(item.text, option) if item.pair is None else Item(f"{item.text} {option}", item.pair)
