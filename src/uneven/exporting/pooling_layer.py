"""The mean over tokens, for a stock BERT classifier that reads only the first one.

One more layer does it. With no queries or keys its attention is uniform, and so takes the mean of its values, which are
the head's logits. They are scaled up until the residual vanishes beside them. The layer norms that follow divide by
the standard deviation, so two far larger constants fix that, which leaves the logits scaled by a known factor.
"""

import math
from typing import Any

import torch
from torch import Tensor

SPARE_DIMENSIONS = 3  # the two constants, and one that stays zero

_VALUE_SCALE = 2.0**24
_CONSTANT_PER_LOGIT = 2.0**14


@torch.no_grad()
def fill_in(layer: Any, weight: Tensor, bias: Tensor) -> Tensor:
    """Makes the layer apply this head to the mean. Returns the matrix that reads the logits off any token after it."""
    classes, width = weight.shape
    for parameter in layer.parameters():
        parameter.zero_()
    for norm in (layer.attention.output.LayerNorm, layer.output.LayerNorm):
        norm.weight.fill_(1)
    layer.attention.self.value.weight[:classes] = _VALUE_SCALE * weight
    layer.attention.self.value.bias[:classes] = _VALUE_SCALE * bias
    layer.attention.output.dense.weight.copy_(torch.eye(width))
    layer.attention.output.dense.bias[-2:] = _VALUE_SCALE * _CONSTANT_PER_LOGIT * torch.tensor([1, -1])

    # The second norm gets a variance of 1, to which it adds its epsilon.
    std = _CONSTANT_PER_LOGIT * math.sqrt(2 / width) * math.sqrt(1 + layer.output.LayerNorm.eps)
    reader = torch.eye(classes, width)
    reader[:, -SPARE_DIMENSIONS] = -1  # the dimension that stayed zero shows what the norms subtracted
    return std * reader
