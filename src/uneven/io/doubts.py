"""Stopping where a file can be read in several ways."""

from collections.abc import Iterable, Mapping
from typing import Any

from uneven.support.errors import UnevenError

Proposal = Mapping[str, Any]  # options to add, as `uneven.read` takes them


class Doubt(UnevenError):
    """A refusal, with options that may settle it, likeliest first. `read` tries each before it offers it."""

    def __init__(self, message: str, proposals: Iterable[Proposal] = ()) -> None:
        super().__init__(message)
        self.proposals = list(proposals)
