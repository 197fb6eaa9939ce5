"""What the rest of the package needs from an encoder."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from uneven.data.types import Bools, Item


class Encoder(nn.Module, ABC):
    @property
    @abstractmethod
    def width(self) -> int:
        """The length of a vector."""

    @property
    def identity(self) -> str | None:
        """All that its vectors depend on besides the item; None if it was trained since it was read."""
        return None

    @abstractmethod
    def forward(self, items: Sequence[Item]) -> Tensor:
        """A float32 vector per item."""

    @abstractmethod
    def are_cut(self, items: Sequence[Item]) -> Bools:
        """Which of the items are too long to be read whole."""

    @abstractmethod
    def save(self, folder: Path) -> dict[str, Any]:
        """Write the weights into `folder`, and return what else is needed to load them."""
