"""Any transformers model as an encoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from uneven.data.types import Item
from uneven.models import batching, checkpoints, packed
from uneven.models.batching import Tokens
from uneven.models.checkpoints import Readout
from uneven.models.encoder import Encoder
from uneven.models.hardware import choose_dtype
from uneven.models.tokenising import Tokeniser

_TOKENS_PER_PASS = {"cpu": 4096}
_TOKENS_PER_PASS_ELSEWHERE = 32768
_PADDED_SPREAD = 1.6


class TransformerEncoder(Encoder):
    """Runs the packed fast path where the architecture allows, and the stock model on padded rows otherwise."""

    def __init__(
        self, name: str, readout: Readout | None, *, max_length: int, prompt: str | None = None, precision: str = "auto"
    ) -> None:
        super().__init__()
        config, tokenizer = checkpoints.read_config(name), checkpoints.read_tokenizer(name)
        self.readout = readout or checkpoints.plain_readout(config, tokenizer)
        self.network = checkpoints.read_network(name, self.readout)
        self.tokeniser = Tokeniser(tokenizer, min(max_length, checkpoints.longest_input(config, tokenizer)), prompt)
        self.precision = precision
        self.packs = packed.can_run(config)
        self._last_layer_name = self._find_last_layer()
        if self._last_layer_name:
            self.network.set_submodule(self._last_layer_name, _BypassedLinear(self.last_layer))
        self.width = self.last_layer.in_features if self._last_layer_name else config.hidden_size

    @property
    def last_layer(self) -> nn.Linear:
        """The layer that turns this encoder's vectors into the checkpoint's own classes or words."""
        layer: nn.Linear = self.network.get_submodule(self._last_layer_name)
        return layer

    def forward(self, items: Sequence[Item]) -> Tensor:
        tokens = self.tokeniser(items)
        device = self.network.device
        dtype = choose_dtype(self.precision, device, self.width)
        most_tokens = _TOKENS_PER_PASS.get(device.type, _TOKENS_PER_PASS_ELSEWHERE)
        run, spread = (self._run_packed, torch.inf) if self.packs else (self._run_padded, _PADDED_SPREAD)
        batches = list(batching.by_length(tokens, most_tokens, spread=spread))
        vectors = torch.cat([run([tokens[position] for position in batch], dtype) for batch in batches])
        order = torch.tensor([position for batch in batches for position in batch], device=device)
        return vectors[order.argsort()].float()

    def count_cut(self, items: Sequence[Item]) -> int:
        return self.tokeniser.count_cut(items)

    def save(self, folder: Path) -> dict[str, Any]:
        with checkpoints.quietly():
            self.network.save_pretrained(folder)
            self.tokeniser.tokenizer.save_pretrained(folder)
        return {
            "kind": "transformer",
            "readout": self.readout,
            "max_length": self.tokeniser.max_length,
            "prompt": self.tokeniser.prompt,
            "precision": self.precision,
        }

    def reorder_classes(self, classes: Sequence[str], rows: list[int]) -> None:
        """Make row `rows[i]` of the checkpoint's own classifier its i-th class, named `classes[i]`."""
        with torch.no_grad():
            for parameter in self.last_layer.parameters():
                parameter.copy_(parameter[rows])
        self.network.config.id2label = dict(enumerate(classes))
        self.network.config.label2id = {name: position for position, name in enumerate(classes)}

    def _run_packed(self, tokens: list[Tokens], dtype: torch.dtype) -> Tensor:
        network, trunk = self.network, self.network.base_model
        rows = batching.packed(tokens, self._pad_id, network.device)
        hidden = packed.hidden_states(trunk, rows, dtype, everywhere=self.readout == "mean")
        is_bert = network.config.model_type == "bert"
        if self.readout == "mean":
            hidden = rows.mean_per_item(hidden)
        elif self.readout == "mask":
            hidden = (network.cls if is_bert else network.lm_head)(hidden)
        elif self.readout == "classifier":
            hidden = network.dropout(trunk.pooler(hidden[:, None])) if is_bert else network.classifier(hidden[:, None])
        return hidden

    def _run_padded(self, tokens: list[Tokens], dtype: torch.dtype) -> Tensor:
        network = self.network
        rows = batching.padded(tokens, self._pad_id, network.device)
        inputs = {"input_ids": rows.ids, "attention_mask": (rows.owners >= 0).long()}
        if "token_type_ids" in self.tokeniser.tokenizer.model_input_names:
            inputs["token_type_ids"] = rows.types
        if network.config.is_encoder_decoder and self.readout == "mean":
            network = network.get_encoder()
        with torch.autocast(rows.ids.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            output: Tensor = network(**inputs)[0]
        if self.readout == "classifier":
            return output
        return rows.mean_per_item(output) if self.readout == "mean" else rows.at_read_positions(output)

    @property
    def _pad_id(self) -> int:
        return self.tokeniser.tokenizer.pad_token_id or 0

    def _find_last_layer(self) -> str:
        layers = {module: name for name, module in self.network.named_modules() if isinstance(module, nn.Linear)}
        if self.readout == "mask":
            return str(layers[self.network.get_output_embeddings()])
        if self.readout == "classifier":
            classes = self.network.config.num_labels
            return str([name for layer, name in layers.items() if layer.out_features == classes][-1])
        return ""


class _BypassedLinear(nn.Linear):
    """Keeps a layer's weights where they are saved from, but makes the stock model return the layer's input."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer.in_features, layer.out_features, device="meta")
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, input: Tensor) -> Tensor:
        return input
