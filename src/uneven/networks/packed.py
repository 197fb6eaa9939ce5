"""The fast path: a BERT-shaped model's own weights, run over rows that hold several items each."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from uneven.networks.batching import Rows
from uneven.networks.hardware import dropout, linear

_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")


def can_run(config: Any) -> bool:
    absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return config.model_type in _FAMILY and absolute and not getattr(config, "is_decoder", False)


def hidden_states(trunk: Any, rows: Rows, dtype: torch.dtype, *, all_tokens: bool) -> Iterator[Tensor]:
    """Each layer's output at every slot; without `all_tokens`, the last one's only where each item is read."""
    config = trunk.config
    hidden_dropout = config.hidden_dropout_prob if trunk.training else 0.0
    attention_dropout = config.attention_probs_dropout_prob if trunk.training else 0.0

    hidden = dropout(_embed(trunk.embeddings, rows), hidden_dropout)
    # Padding attends to padding, so that no row of the softmax is empty.
    is_other_item = rows.owners[:, None, :, None] != rows.owners[:, None, None, :]
    mask = torch.zeros_like(is_other_item, dtype=dtype).masked_fill_(is_other_item, -torch.inf)

    for layer in trunk.encoder.layer:
        attention, inputs = layer.attention.self, hidden.to(dtype)
        keys, values = _apply(attention.key, inputs), _apply(attention.value, inputs)
        if not all_tokens and layer is trunk.encoder.layer[-1]:
            keys, values = keys[rows.read_rows], values[rows.read_rows]
            mask = rows.at_read_positions(mask[:, 0])[:, None, None]
            hidden = rows.at_read_positions(hidden)[:, None]
            inputs = hidden.to(dtype)
        queries = _apply(attention.query, inputs)
        context = _attend(queries, keys, values, mask, config.num_attention_heads, attention_dropout)
        hidden = _add_and_norm(layer.attention.output, context, hidden, hidden_dropout)
        inner = layer.intermediate.intermediate_act_fn(_apply(layer.intermediate.dense, hidden.to(dtype)))
        hidden = _add_and_norm(layer.output, inner, hidden, hidden_dropout)
        yield hidden


def attends_by_hand(device_type: str, *, needs_gradient: bool, dropout_share: float) -> bool:
    """With dropout, torch's attention falls back to fp32 on a CPU, and on MPS it raises in frozen layers."""
    if torch.compiler.is_exporting():  # its graph is the leaner one
        return True
    if device_type == "mps":
        return dropout_share > 0
    return device_type == "cpu" and needs_gradient


def _embed(embeddings: Any, rows: Rows) -> Tensor:
    first_position = getattr(embeddings, "padding_idx", -1) + 1  # RoBERTa counts from past its padding id
    normed: Tensor = embeddings.LayerNorm(
        embeddings.word_embeddings(rows.ids)
        + embeddings.token_type_embeddings(rows.types)
        + embeddings.position_embeddings(rows.positions + first_position)
    )
    return normed


def _apply(layer: Any, inputs: Tensor) -> Tensor:
    return linear(inputs, layer.weight, layer.bias)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, heads: int, share: float) -> Tensor:
    queries, keys, values = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in (queries, keys, values))
    if attends_by_hand(queries.device.type, needs_gradient=queries.requires_grad, dropout_share=share):
        scores = torch.add(mask, queries @ keys.mT, alpha=queries.shape[-1] ** -0.5)
        context = dropout(scores.softmax(-1), share) @ values
    else:
        context = functional.scaled_dot_product_attention(queries, keys, values, mask, share)
    return context.transpose(1, 2).flatten(2)


def _add_and_norm(block: Any, inputs: Tensor, residual: Tensor, share: float) -> Tensor:
    normed: Tensor = block.LayerNorm(residual + dropout(_apply(block.dense, inputs), share))
    return normed
