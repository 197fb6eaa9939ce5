"""A whole model as one function from a tokenizer's output to probabilities, in a form that torch can export."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from uneven.networks import templates
from uneven.networks.batching import Rows
from uneven.networks.transformer import TransformerEncoder, compared
from uneven.scoring.calibration import Calibration
from uneven.scoring.links import LINKS


@dataclass(frozen=True)
class _OneItemPerRow(Rows):
    def mean_per_item(self, hidden: Tensor) -> Tensor:
        is_token = (self.owners >= 0).to(hidden.dtype)[..., None]
        return (hidden * is_token).sum(1) / is_token.sum(1).clamp(min=1)


class Graph(nn.Module):
    def __init__(self, encoder: TransformerEncoder, head: nn.Module, calibration: Calibration | None) -> None:
        """Without a calibration, it ends in logits."""
        super().__init__()
        self.encoder, self.head, self.calibration = encoder, head, calibration
        tokenizer = encoder.tokeniser.tokenizer
        self.mask_id, self.pad_id = tokenizer.mask_token_id, encoder.pad_id
        self.closing_ids = templates.special_ids(tokenizer)[1]
        self.hypotheses = [_after_the_text(encoder, sentence) for sentence in encoder.config.hypotheses]

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> Tensor:
        types = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
        lengths = attention_mask.sum(1)
        if self.hypotheses:
            vectors = torch.cat([self._with_hypothesis(input_ids, lengths, *each) for each in self.hypotheses], 1)
        elif self.encoder.config.bi_encoder:
            first = (attention_mask * (1 - types)).sum(1)
            texts = self._alone(input_ids, 0 * first, first), self._alone(input_ids, first, lengths - first)
            vectors = compared(texts)
        else:
            vectors = self._vectors(input_ids, lengths, types)
        return self._calibrated(self.head(vectors))

    def _vectors(self, ids: Tensor, lengths: Tensor, types: Tensor) -> Tensor:
        columns = torch.arange(ids.shape[1]).expand_as(ids)
        is_token = columns < lengths[:, None]
        read_at = torch.zeros_like(lengths)
        if self.encoder.readout == "mask":
            read_at = (ids == self.mask_id).int().argmax(1)
        elif self.encoder.readout == "last":
            read_at = lengths - 1
        ids = torch.where(is_token, ids, self.pad_id)
        rows = _OneItemPerRow(ids, types, columns, is_token.long() - 1, torch.arange(ids.shape[0]), read_at)
        return self.encoder.vectors_of(rows, torch.float32)

    def _alone(self, ids: Tensor, starts: Tensor, lengths: Tensor) -> Tensor:
        """One text of each pair. A long one is cut before its closing tokens, as its tokenizer would cut it."""
        kept = lengths.clamp(max=self.encoder.config.max_length)
        columns = _columns_for(kept)
        is_closing = columns >= (kept - len(self.closing_ids))[:, None]
        sources = starts[:, None] + columns + is_closing * (lengths - kept)[:, None]
        own = ids.gather(1, sources.clamp(max=ids.shape[1] - 1))
        return self._vectors(own, kept, torch.zeros_like(own))

    def _with_hypothesis(self, ids: Tensor, lengths: Tensor, tail_ids: list[int], tail_types: list[int]) -> Tensor:
        kept = (lengths - len(self.closing_ids)).clamp(max=self.encoder.config.max_length - len(tail_ids))
        columns = _columns_for(kept + len(tail_ids))
        is_text = columns < kept[:, None]
        in_tail = (columns - kept[:, None]).clamp(0, len(tail_ids) - 1)
        of_text = ids.gather(1, columns.clamp(max=ids.shape[1] - 1))
        joined = torch.where(is_text, of_text, torch.tensor(tail_ids)[in_tail])
        return self._vectors(joined, kept + len(tail_ids), torch.where(is_text, 0, torch.tensor(tail_types)[in_tail]))

    def _calibrated(self, logits: Tensor) -> Tensor:
        if (calibration := self.calibration) is None:
            return logits
        logits = logits / calibration.temperature + torch.tensor(calibration.bias or 0.0)
        shares = LINKS[calibration.link].of_tensor(logits)
        if not calibration.smoothing:
            return shares
        moved = shares.amax(1, keepdim=True).clamp(max=calibration.smoothing)
        is_top = torch.arange(shares.shape[1]) == shares.argmax(1, keepdim=True)
        return shares - is_top * moved + moved / shares.shape[1]


def _columns_for(lengths: Tensor) -> Tensor:
    """The positions in a batch that is just wide enough."""
    width = lengths.max().item()
    torch._check(width > 1)  # the exporter cannot know what the data will be
    return torch.arange(width).expand(lengths.shape[0], -1)


def _after_the_text(encoder: TransformerEncoder, hypothesis: str) -> tuple[list[int], list[int]]:
    """The ids and types that follow any text when it is paired with the hypothesis."""
    tokenizer = encoder.tokeniser.tokenizer
    encoding = templates.bare(tokenizer).encode("a", hypothesis)
    start = 1 + max(position for position, text in enumerate(encoding.sequence_ids) if text == 0)
    has_types = "token_type_ids" in tokenizer.model_input_names
    return encoding.ids[start:], [each * has_types for each in encoding.type_ids[start:]]
