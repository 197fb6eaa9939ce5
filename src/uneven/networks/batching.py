"""Laying token sequences out so that little of the work is spent on padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

_ROW_STEP = 8
_ATTENTION_BREAK_EVEN = 700  # the row length at which attention costs as much as the rest of a layer


class Tokens(NamedTuple):
    """One tokenised item. Its vector is read at position `read_at`."""

    ids: list[int]
    types: list[int]
    read_at: int = 0


@dataclass(frozen=True)
class Rows:
    """Items laid out in rows of equal length. `owners` gives each slot's item, or -1 for padding."""

    ids: Tensor
    types: Tensor
    positions: Tensor
    owners: Tensor
    read_rows: Tensor
    read_columns: Tensor

    def at_read_positions(self, hidden: Tensor) -> Tensor:
        return hidden[self.read_rows, self.read_columns]

    def mean_per_item(self, hidden: Tensor) -> Tensor:
        items = torch.arange(len(self.read_rows), device=hidden.device)
        members = (self.owners.flatten() == items[:, None]).float()
        return members @ hidden.flatten(end_dim=1).float() / members.sum(1, keepdim=True)


def by_length(tokens: Sequence[Tokens], most_tokens: int, *, most_length_ratio: float = np.inf) -> Iterator[list[int]]:
    """Batches of positions, longest items first, each with lengths within a factor of its longest."""
    batch: list[int] = []
    size = longest = 0
    for position in sorted(range(len(tokens)), key=lambda position: -len(tokens[position].ids)):
        length = len(tokens[position].ids)
        if batch and (size + length > most_tokens or length * most_length_ratio < longest):
            yield batch
            batch, size = [], 0
        if not batch:
            longest = length
        batch.append(position)
        size += length
    if batch:
        yield batch


def padded(tokens: Sequence[Tokens], pad_id: int, device: torch.device) -> Rows:
    """One item in each row."""
    width = max(len(item.ids) for item in tokens)
    return _rows(tokens, [(row, 0) for row in range(len(tokens))], width, pad_id, device)


def packed(tokens: Sequence[Tokens], pad_id: int, device: torch.device) -> Rows:
    """Several items in each row, at the row length that costs least. Give the longest items first."""
    lengths = [len(item.ids) for item in tokens]
    narrowest = -(-max(lengths) // _ROW_STEP) * _ROW_STEP
    layouts = {width: _first_fit(lengths, width) for width in range(narrowest, narrowest + 65, _ROW_STEP)}

    def cost(width: int) -> float:
        return (max(layouts[width])[0] + 1) * width * (1 + width / _ATTENTION_BREAK_EVEN)

    width = min(layouts, key=cost)
    return _rows(tokens, layouts[width], width, pad_id, device)


def _first_fit(lengths: list[int], width: int) -> list[tuple[int, int]]:
    """The row and the first column of each item."""
    filled: list[int] = []
    offsets = []
    for length in lengths:
        row = next((row for row, used in enumerate(filled) if used + length <= width), len(filled))
        if row == len(filled):
            filled.append(0)
        offsets.append((row, filled[row]))
        filled[row] += length
    return offsets


def _rows(
    tokens: Sequence[Tokens], offsets: list[tuple[int, int]], width: int, pad_id: int, device: torch.device
) -> Rows:
    shape = (max(offsets)[0] + 1, width)
    ids, types, positions, owners = (np.full(shape, blank) for blank in (pad_id, 0, 0, -1))
    for owner, (item, (row, start)) in enumerate(zip(tokens, offsets, strict=True)):
        slots = row, slice(start, start + len(item.ids))
        ids[slots], types[slots], positions[slots], owners[slots] = (item.ids, item.types, range(len(item.ids)), owner)
    read_rows, starts = np.array(offsets).T
    read_columns = starts + [item.read_at for item in tokens]
    arrays = (ids, types, positions, owners, read_rows, read_columns)
    return Rows(*(torch.as_tensor(array, device=device) for array in arrays))
