"""A trained network with all that is needed to predict with it."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from uneven.console import log, progress
from uneven.data.annotations import Annotations
from uneven.data.classes import option_classes
from uneven.data.predictions import Predictions, TagSets
from uneven.data.tasks import Task
from uneven.data.types import Bools, Floats, Ints, Item, Level
from uneven.errors import UnevenError, counted
from uneven.models import processes
from uneven.models.network import Network, as_encoded
from uneven.scoring.calibration import Calibration

_ITEMS_PER_CHUNK = 256
_LIKELIEST_TAGS = 50

Shape = Literal["texts", "text pairs", "mentions"]


@dataclass
class Model:
    """A tag is predicted above `threshold`, as `Predictions.above` reads it.

    `concentration` is how many of an item's own votes a prediction is worth. `card` records how the model was made.
    `text_hashes` stand for all items that it was trained or calibrated on, and `encoder_hashes` for those of them
    that the encoder was trained on.
    """

    network: Network
    task: Task
    classes: tuple[str, ...]
    shape: Shape | None = None  # unknown for a classifier from the hub
    link: Literal["softmax", "sigmoid"] = "softmax"
    ordinal: bool = False
    levels: tuple[Level, ...] = ()
    calibration: Calibration = field(default_factory=Calibration)
    concentration: float | None = None
    threshold: float = 0.5
    text_hashes: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    encoder_hashes: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    card: dict[str, Any] = field(default_factory=dict)

    def predict(self, data: Annotations) -> Predictions:
        if self.task == "tag":
            return self._predict_tags(data)
        return Predictions(tuple(data.ids), self.classes_for(data), self.calibration.apply(self.logits(data)))

    def classes_for(self, data: Annotations) -> tuple[str, ...]:
        """The model's classes; one that scores options can score more of them than it was trained on."""
        return option_classes(max(len(self.classes), data.most_options)) if self.task == "choose" else self.classes

    def logits(self, data: Annotations) -> Floats:
        """Before calibration."""
        logits = np.empty((len(data), len(self.classes_for(data))))
        for positions, chunk in self._logit_chunks(data):
            logits[positions] = chunk.numpy()
        return logits

    def vectors(self, data: Annotations) -> NDArray[np.float32]:
        vectors = np.empty((len(data), self.network.encoder.width), np.float32)
        for positions, chunk in self._chunks(data, "Encoding", self.network.encoder):
            vectors[positions] = chunk.numpy()
        return vectors

    def probabilities(self, logits: torch.Tensor) -> torch.Tensor:
        return logits.sigmoid() if self.link == "sigmoid" else logits.softmax(-1)

    def count_cut(self, data: Annotations) -> int:
        chunks = (np.arange(start, min(start + 4096, len(data))) for start in range(0, len(data), 4096))
        return sum(self.network.encoder.count_cut(as_encoded(data.to_items(chunk))) for chunk in chunks)

    def has_seen(self, data: Annotations) -> Bools:
        """Which of the items the model was trained or calibrated on."""
        return np.isin(hash_texts(data), self.text_hashes)

    def count_seen(self, data: Annotations) -> int:
        return int(self.has_seen(data).sum())

    def remember(self, data: Annotations, *, by_encoder: bool = False) -> None:
        hashes = hash_texts(data)
        self.text_hashes = np.union1d(self.text_hashes, hashes)
        if by_encoder:
            self.encoder_hashes = np.union1d(self.encoder_hashes, hashes)

    def check_fits(self, data: Annotations) -> None:
        if len(data) and (self.task == "choose") != (data.most_options > 0):
            raise UnevenError(
                "The model chooses among options, but the items have none. Name their columns with --option."
                if self.task == "choose"
                else f"The items have options, but the model's task is '{self.task}'. Train one on these items."
            )
        if len(data) and self.shape not in (None, shape_of(data)):
            raise UnevenError(
                f"The model was trained on {self.shape}, but the items are {shape_of(data)}. "
                "Name the columns with --text (twice for a pair) and --mention."
            )

    def _logit_chunks(self, data: Annotations) -> Iterator[tuple[Ints, torch.Tensor]]:
        network, classes = self.network, len(self.classes_for(data))
        return self._chunks(data, "Predicting", lambda items: network.logits(network.vectors(items, classes)))

    def _chunks(
        self, data: Annotations, doing: str, compute: Callable[[list[Item]], torch.Tensor]
    ) -> Iterator[tuple[Ints, torch.Tensor]]:
        """Chunks of similar length, so that they pack tightly. Processes take one each, and all get every result."""
        self.check_fits(data)
        self.network.eval()
        lengths = data.items["text"].str.len_bytes() + data.items["pair"].str.len_bytes().fill_null(0)
        order, at_once = np.argsort(lengths.to_numpy(), kind="stable"), _ITEMS_PER_CHUNK * processes.count()
        with progress(doing, len(data)) as advance:
            for start in range(0, len(data), at_once):
                chunks = np.array_split(order[start : start + at_once], processes.count())
                own = data.to_items(chunks[processes.rank()])
                with torch.no_grad():
                    results = processes.gathered(compute(own).cpu() if own else None)
                yield from ((chunk, each) for chunk, each in zip(chunks, results, strict=True) if each is not None)
                advance(sum(map(len, chunks)))

    def _predict_tags(self, data: Annotations) -> Predictions:
        shape = (len(data), min(_LIKELIEST_TAGS, len(self.classes)))
        candidates, probabilities = np.empty(shape, np.int64), np.empty(shape)
        recorded = data.with_classes(self.classes, owner="the model's classes").counts
        reciprocal_ranks = np.zeros(len(data))
        for positions, logits in self._logit_chunks(data):
            best = logits.topk(shape[1]).indices
            candidates[positions] = best.numpy()
            probabilities[positions] = self.probabilities(logits).gather(1, best).numpy()
            for position, scores, labels in zip(
                positions, logits.numpy(), recorded[positions].tolil().rows, strict=True
            ):
                if labels:
                    reciprocal_ranks[position] = np.mean(1 / (scores >= scores[labels, None]).sum(1))
        tags = TagSets(candidates, np.ones(len(data), np.int64), reciprocal_ranks, compete=self.link == "softmax")
        return Predictions(tuple(data.ids), self.classes, probabilities, tags=tags).above(self.threshold)


def shape_of(data: Annotations) -> Shape:
    return "mentions" if data.items["mention_start"].count() else "text pairs" if data.has_pairs else "texts"


def hash_texts(data: Annotations) -> NDArray[np.uint64]:
    def digest(*parts: object) -> bytes:
        return hashlib.blake2b("\x1f".join(map(str, parts)).encode(), digest_size=8).digest()

    digests = (digest(text, pair or "", *options, *(mention or ())) for text, pair, options, mention in data.to_items())
    return np.frombuffer(b"".join(digests), dtype="<u8")


def report_cut(cut: int) -> None:
    if cut:
        log.warning("%s cut to the length limit. Training with --max-length raises it.", counted(cut, "text"))
