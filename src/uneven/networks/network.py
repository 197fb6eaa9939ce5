"""The scorer that torch runs: an encoder and a head, joined so that vectors can be mixed between the two."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from uneven.data.types import ABSENT, Bools, Floats, Item, Vectors
from uneven.networks import processes, vector_cache
from uneven.networks.bilstm import BiLstmEncoder
from uneven.networks.encoder import Encoder
from uneven.networks.heads import LinearHead, head_from_weights
from uneven.networks.transformer import EncoderConfig, TransformerEncoder
from uneven.predictor.head import Head
from uneven.predictor.scorer import working_for
from uneven.support.markers import HEAD, MODEL_FOLDER
from uneven.support.stored import parsed

_ITEMS_PER_PROCESS = 256
_ENCODER_FOLDER = "encoder"


class Network(nn.Module):
    def __init__(self, encoder: Encoder, head: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head

    @property
    def device(self) -> torch.device:
        return next(self.head.parameters()).device

    # For training

    def vectors(self, items: Sequence[Item], classes: int) -> Tensor:
        """A vector per item; or, where items have options, one for each of `classes` options.

        An option's vector ends in a 1 and an absent option's is all zeros, so that items with
        different numbers of options can be mixed.
        """
        vectors: Tensor = self.encoder(_encoder_inputs(items))
        if not items[0].options:
            return vectors
        flagged = functional.pad(vectors, (0, 1), value=1.0).split([len(item.options) for item in items])
        options = pad_sequence(list(flagged), batch_first=True)
        return functional.pad(options, (0, 0, 0, classes - options.shape[1]))

    def logits_of_vectors(self, vectors: Tensor) -> Tensor:
        if vectors.ndim == 2:
            logits: Tensor = self.head(vectors)
            return logits
        presence = vectors[..., -1].detach()
        scores: Tensor = self.head(vectors[..., :-1])
        return scores[..., 0] + presence.log().clamp(min=ABSENT)

    def fixed_vectors(self, items: Sequence[Item]) -> Vectors:
        """The encoder's vectors, to fit a head on."""
        if (identity := self.encoder.identity) is None:
            return self._inferred(items, self.encoder)

        def encode(new: Sequence[Item]) -> Vectors:
            return np.asarray(self.encoder(new).cpu())

        return self._inferred(items, lambda own: torch.from_numpy(vector_cache.cached(identity, own, encode)))

    def linear_head(self) -> Head:
        head = self.head
        assert isinstance(head, LinearHead), "a task that can freeze has such a head"
        bias = torch.zeros(len(head.weight)) if head.bias is None else head.bias
        return Head(head.weight.detach().cpu().double().numpy(), bias.detach().cpu().double().numpy())

    def with_head(self, head: Head) -> Network:
        """A network that shares this one's encoder."""
        weight, bias = (torch.from_numpy(array).float().contiguous() for array in head)
        return Network(self.encoder, LinearHead(weight, bias).to(self.device)).eval()

    # As a `Scorer`

    folder_kind = MODEL_FOLDER

    @property
    def items_at_once(self) -> int:
        return _ITEMS_PER_PROCESS * processes.count()

    @working_for("predicting")
    def logits(self, items: Sequence[Item], classes: int) -> Floats:
        return self._inferred(items, lambda own: self.logits_of_vectors(self.vectors(own, classes))).astype(float)

    def are_cut(self, items: Sequence[Item]) -> Bools:
        owners = np.repeat(np.arange(len(items)), [len(item.options) or 1 for item in items])
        return np.isin(np.arange(len(items)), owners[self.encoder.are_cut(_encoder_inputs(items))])

    def save(self, folder: Path) -> dict[str, Any]:
        encoder = self.encoder.save(folder / _ENCODER_FOLDER)
        save_file(self.head.state_dict(), folder / HEAD)
        return {"kind": "network", "encoder": encoder}

    @classmethod
    def load(cls, folder: Path, description: dict[str, Any]) -> Network:
        config = dict(description["encoder"])
        encoder: Encoder
        with torch.random.fork_rng(devices=[]):  # new layers draw weights, which the stored ones then replace
            if config.pop("kind") == "bilstm":
                encoder = BiLstmEncoder.load(folder / _ENCODER_FOLDER)
            else:
                encoder = TransformerEncoder(str(folder / _ENCODER_FOLDER), parsed(EncoderConfig, config))
        names = description.get("renamed_weights", {})
        weights = {names.get(name, name): value for name, value in load((folder / HEAD).read_bytes()).items()}
        return cls(encoder, head_from_weights(weights)).eval()

    @torch.no_grad()
    def _inferred(self, items: Sequence[Item], compute: Callable[[Sequence[Item]], Tensor]) -> Vectors:
        """Each process computes a share of the items, and all get every result."""
        self.eval()
        own = [items[at] for at in np.array_split(np.arange(len(items)), processes.count())[processes.rank()]]
        shares = processes.gathered(compute(own).cpu().numpy() if own else None)
        return np.concatenate([share for share in shares if share is not None])


def _encoder_inputs(items: Sequence[Item]) -> list[Item]:
    """Each option with its context, and any other item as it is."""
    inputs = []
    for item in items:
        inputs += [_in_context(item, option) for option in item.options] if item.options else [item]
    return inputs


def _in_context(item: Item, option: str) -> Item:
    if item.pair is None:
        return Item(item.text, option)
    return Item(f"{item.text} {option}", item.pair, more_texts=item.more_texts)
