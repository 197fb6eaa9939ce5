"""Any transformers model as an encoder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from uneven.data.types import Bools, Item
from uneven.networks import batching, packed, pretrained
from uneven.networks.batching import Rows
from uneven.networks.encoder import Encoder
from uneven.networks.hardware import choose_dtype
from uneven.networks.pretrained import Readout
from uneven.networks.tokenising import Tokeniser
from uneven.predictor import hub
from uneven.predictor.windows import Windowing, split_all
from uneven.support.errors import UnevenError

_TOKENS_PER_PASS = {"cpu": 4096}
_TOKENS_PER_PASS_ELSEWHERE = 32768
_MOST_LENGTH_RATIO_WHEN_PADDED = 1.6
_WINDOWS_PER_PASS, _LEAST_ROOM = 16, 16


@dataclass(frozen=True, kw_only=True)
class EncoderConfig:
    """How a checkpoint turns an item into a vector.

    Attributes:
        readout: None lets the checkpoint decide.
        max_length, most_tokens: The tokens of a window, and those that are read of a text, if they are more.
        templated, prefix: As in `Tokeniser`.
        bi_encoder: An item's `texts` are encoded one by one and then compared, as embedding models are trained.
        pooled_layers: The vector goes on with the mean over tokens of each of these layers, counted from 0.
        hypotheses: A text is read as a pair with each of these in turn, and the vectors are joined.
        revision: The commit on the hub that the weights first came from.
    """

    readout: Readout | None = None
    max_length: int
    most_tokens: int = 0
    prompt: str | None = None
    templated: bool = False
    prefix: str = ""
    precision: str = "auto"
    bi_encoder: bool = False
    texts: int = 2
    pooled_layers: Sequence[int] = ()
    hypotheses: Sequence[str] = ()
    revision: str | None = None


class TransformerEncoder(Encoder):
    """Runs the packed fast path where the architecture allows, and the stock model on padded rows otherwise."""

    def __init__(self, name: str, config: EncoderConfig) -> None:
        super().__init__()
        architecture, tokenizer = pretrained.read_config(name), pretrained.read_tokenizer(name)
        self.readout = config.readout or pretrained.plain_readout(name, architecture, tokenizer)
        self.config = replace(config, readout=self.readout, templated=config.templated and tokenizer.is_fast)
        self.config = replace(self.config, revision=config.revision or hub.cached_commit(name))
        self.network = pretrained.read_network(name, self.readout)
        self.network.config.pad_token_id = pretrained.padding_id(architecture, tokenizer)
        self.tokeniser = Tokeniser(tokenizer, config.max_length, config.prompt, self.config.templated, config.prefix)
        self.set_limits(config.max_length, config.precision)
        self._fingerprint: str | None = pretrained.fingerprint(name)
        self.packs = packed.can_run(architecture)
        self.last_layer_name = self._find_last_layer()
        if self.last_layer_name:
            self.network.set_submodule(self.last_layer_name, _BypassedLinear(self.last_layer))
        self.hidden_size = self.last_layer.in_features if self.last_layer_name else architecture.hidden_size

    @property
    def width(self) -> int:
        of_one_text: int = self.hidden_size + len(self.config.pooled_layers) * self.network.config.hidden_size
        if not self.config.bi_encoder:
            return of_one_text * max(1, len(self.config.hypotheses))
        comparisons = 2 * (self.config.texts - 1)
        return of_one_text * (self.config.texts + comparisons)

    @property
    def last_layer(self) -> nn.Linear:
        """The layer that turns this encoder's vectors into the checkpoint's own classes or words."""
        layer: nn.Linear = self.network.get_submodule(self.last_layer_name)
        return layer

    @property
    def identity(self) -> str | None:
        dtype = choose_dtype(self.config.precision, self.network.device, self.hidden_size)
        return self._fingerprint and f"{self._fingerprint} {self.config} {self.network.device.type} {dtype}"

    @property
    def windowing(self) -> Windowing | None:
        config = self.config
        room = self.tokeniser.room(config.texts) - max((len(each.encode()) for each in config.hypotheses), default=0)
        if config.most_tokens <= config.max_length or room < _LEAST_ROOM or not self.tokeniser.tokenizer.is_fast:
            return None
        return Windowing(room, config.most_tokens, is_shared=not config.bi_encoder)

    def forward(self, items: Sequence[Item]) -> Tensor:
        split = split_all(items, self.windowing, self.tokeniser.token_spans)
        if len(split.windows) == len(items):
            return self._of_windows(split.windows)
        # Keeping every window's activations for the gradient would take too much memory, so they are computed again.
        # The tensor tells torch whose random numbers to repeat.
        on_device = torch.empty(0, device=self.network.device)
        passes = [split.windows[at : at + _WINDOWS_PER_PASS] for at in range(0, len(split.windows), _WINDOWS_PER_PASS)]
        parts = [
            checkpoint(lambda own, _: self._of_windows(own), own, on_device, use_reentrant=False) for own in passes
        ]
        return torch.stack([own.mean(0) for own in torch.cat(parts).split(split.counts)])

    def _of_windows(self, items: Sequence[Item]) -> Tensor:
        if hypotheses := self.config.hypotheses:
            return self._encode([Item(item.text, each) for item in items for each in hypotheses]).view(len(items), -1)
        if not self.config.bi_encoder:
            return self._encode(items)
        return compared(self._encode(_one_by_one(items)).chunk(self.config.texts))

    def vectors_of(self, rows: Rows, dtype: torch.dtype) -> Tensor:
        return self._run_packed(rows, dtype) if self.packs else self._run_padded(rows, dtype)

    def are_cut(self, items: Sequence[Item]) -> Bools:
        split = split_all(items, self.windowing, self.tokeniser.token_spans)
        return split.are_cut(self._are_too_long(split.windows))

    def _are_too_long(self, items: Sequence[Item]) -> Bools:
        if self.config.hypotheses:
            items = [Item(item.text, max(self.config.hypotheses, key=len)) for item in items]
        if not (self.config.bi_encoder and items):
            return self.tokeniser.are_cut(items)
        return np.logical_or.reduce(self.tokeniser.are_cut(_one_by_one(items)).reshape(-1, len(items)))  # type: ignore[no-any-return]

    def save(self, folder: Path) -> dict[str, Any]:
        with pretrained.quietly():
            self.network.save_pretrained(folder)
            self.tokeniser.tokenizer.save_pretrained(folder)
        return {"kind": "transformer"} | asdict(self.config)

    @property
    def layers(self) -> nn.ModuleList:
        stacks = (module for module in self.network.modules() if isinstance(module, nn.ModuleList))
        return next(stacks, nn.ModuleList())

    def freeze(self, layers: int, *, word_embeddings: bool) -> None:
        """Leave the lowest layers as they are, with all that comes before them, so that gradients stop there."""
        if layers > len(self.layers):
            raise UnevenError(f"--frozen-layers is {layers}, but the encoder has only {len(self.layers)}.")
        self._fingerprint = None
        self.network.requires_grad_(True)
        if layers:
            frozen = set(self.layers[:layers].parameters())
            for parameter in takewhile(lambda each: each not in frozen, self.network.base_model.parameters()):
                parameter.requires_grad_(False)
            self.layers[:layers].requires_grad_(False)
        self.network.get_input_embeddings().requires_grad_(not word_embeddings)
        if layers and self.network.device.type == "mps":  # its fused attention has no dropout without gradients
            self.network.set_attn_implementation("eager")

    def keep_layers(self, count: int) -> None:
        """The lowest ones."""
        if not (self.packs and count <= len(self.layers)):
            raise UnevenError(f"--layers needs an encoder like BERT or RoBERTa, with at least {count} layers.")
        del self.layers[count:]
        self.network.config.num_hidden_layers = count
        self._fingerprint = None

    def set_limits(self, max_length: int, precision: str, most_tokens: int | None = None) -> None:
        if most_tokens is not None:
            self.config = replace(self.config, most_tokens=most_tokens)
        max_length = min(max_length, pretrained.longest_input(self.network.config, self.tokeniser.tokenizer))
        self.config = replace(self.config, max_length=max_length, precision=precision)
        self.tokeniser = replace(self.tokeniser, max_length=max_length)

    def reorder_classes(self, classes: Sequence[str], rows: list[int]) -> None:
        """Make row `rows[i]` of the checkpoint's own classifier its i-th class, named `classes[i]`."""
        with torch.no_grad():
            for parameter in self.last_layer.parameters():
                parameter.copy_(parameter[rows])
        self.network.config.id2label = dict(enumerate(classes))
        self.network.config.label2id = {name: position for position, name in enumerate(classes)}

    def _encode(self, items: Sequence[Item]) -> Tensor:
        tokens = self.tokeniser(items)
        if self.readout == "last":
            tokens = [each._replace(read_at=len(each.ids) - 1) for each in tokens]
        device = self.network.device
        dtype = choose_dtype(self.config.precision, device, self.hidden_size)
        most_tokens = _TOKENS_PER_PASS.get(device.type, _TOKENS_PER_PASS_ELSEWHERE)
        lay_out = batching.packed if self.packs else batching.padded
        length_ratio = torch.inf if self.packs else _MOST_LENGTH_RATIO_WHEN_PADDED
        batches = list(batching.by_length(tokens, most_tokens, most_length_ratio=length_ratio))
        laid_out = (lay_out([tokens[position] for position in batch], self.pad_id, device) for batch in batches)
        vectors = torch.cat([self.vectors_of(rows, dtype) for rows in laid_out])
        order = torch.tensor([position for batch in batches for position in batch], device=device)
        return vectors[order.argsort()].float()

    def _run_packed(self, rows: Rows, dtype: torch.dtype) -> Tensor:
        network, trunk = self.network, self.network.base_model
        all_tokens = self.readout == "mean" or bool(self.config.pooled_layers)
        means = []
        for layer, hidden in enumerate(packed.hidden_states(trunk, rows, dtype, all_tokens=all_tokens)):
            if layer in self.config.pooled_layers:
                means.append(rows.mean_per_item(hidden))
        if self.readout == "mean":
            hidden = rows.mean_per_item(hidden)
        else:
            hidden = rows.at_read_positions(hidden) if all_tokens else hidden[:, 0]
        is_bert = network.config.model_type == "bert"
        if self.readout == "mask":
            hidden = (network.cls if is_bert else network.lm_head)(hidden)
        elif self.readout == "classifier":
            hidden = network.dropout(trunk.pooler(hidden[:, None])) if is_bert else network.classifier(hidden[:, None])
        return torch.cat([hidden, *means], 1)

    def _run_padded(self, rows: Rows, dtype: torch.dtype) -> Tensor:
        with torch.autocast(rows.ids.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            vectors, states = self._stock_pass(rows, with_states=bool(self.config.pooled_layers))
        if self.readout != "classifier":
            vectors = rows.mean_per_item(vectors) if self.readout == "mean" else rows.at_read_positions(vectors)
        return torch.cat([vectors, *(rows.mean_per_item(states[layer]) for layer in self.config.pooled_layers)], 1)

    def _stock_pass(self, rows: Rows, *, with_states: bool) -> tuple[Tensor, Sequence[Tensor]]:
        """The library's own output, and each layer's if it is asked for."""
        network = self.network
        inputs = {"input_ids": rows.ids, "attention_mask": (rows.owners >= 0).long()}
        if "token_type_ids" in self.tokeniser.tokenizer.model_input_names:
            inputs["token_type_ids"] = rows.types
        if network.config.is_encoder_decoder and self.readout == "mean":
            network = network.get_encoder()
        output = network(**inputs, output_hidden_states=with_states)
        states = output.get("decoder_hidden_states") or output.get("hidden_states") or ()
        return output[0], states[1:]  # the embeddings come first

    @property
    def pad_id(self) -> int:
        return int(self.network.config.pad_token_id)

    def _find_last_layer(self) -> str:
        layers = {module: name for name, module in self.network.named_modules() if isinstance(module, nn.Linear)}
        if self.readout == "mask":
            return str(layers[self.network.get_output_embeddings()])
        if self.readout == "classifier":
            classes = self.network.config.num_labels
            return str([name for layer, name in layers.items() if layer.out_features == classes][-1])
        return ""


def compared(texts: Sequence[Tensor]) -> Tensor:
    """One vector for an item whose texts were encoded one by one."""
    first, *others = texts
    differences = [(first - other).abs() for other in others]
    products = [first * other for other in others]
    return torch.cat([first, *others, *differences, *products], 1)


def _one_by_one(items: Sequence[Item]) -> list[Item]:
    """All first texts, then all second ones, and so on."""
    firsts = [Item(item.text, mention=item.mention) for item in items]
    later_texts = zip(*(item.texts[1:] for item in items), strict=True)
    return firsts + [Item(text) for texts in later_texts for text in texts]


class _BypassedLinear(nn.Linear):
    """Keeps a layer's weights where they are saved from, but makes the stock model return the layer's input."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer.in_features, layer.out_features, device="meta")
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, input: Tensor) -> Tensor:
        return input
