"""Each finished run's predictions on disk, so that a study resumes and studies share runs."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from uneven.data.predictions import Predictions
from uneven.data.tag_predictions import TagPredictions, TagSets
from uneven.studies.corpora import Corpora
from uneven.studies.runs import Run
from uneven.support.atomic import new_file
from uneven.support.errors import UnevenError


@dataclass(frozen=True)
class Store:
    folder: Path
    corpora: Corpora

    def has(self, run: Run, test: str) -> bool:
        return self._path(run, test).is_file()

    def save(self, run: Run, test: str, predictions: Predictions, seconds: float) -> None:
        record = {
            "run": asdict(run),
            "seconds": round(seconds, 1),
            "classes": predictions.classes,
            "ids": predictions.ids,
            "probabilities": predictions.probabilities.tolist(),
            "tags": _stored_tags(predictions.tags) if isinstance(predictions, TagPredictions) else None,
        }
        with new_file(self._path(run, test)) as scratch:
            scratch.write_text(json.dumps(record))

    def load(self, run: Run, test: str) -> tuple[Predictions, float]:
        """The predictions, and the seconds that making the model took."""
        path = self._path(run, test)
        try:
            record = json.loads(path.read_bytes())
            parts = tuple(record["ids"]), tuple(record["classes"]), np.array(record["probabilities"], dtype=float)
            predictions = TagPredictions(*parts, tags=_tags(record["tags"])) if record["tags"] else Predictions(*parts)
            return predictions, record["seconds"]
        except (ValueError, LookupError, TypeError) as error:
            raise UnevenError(f"{path} is damaged. Delete it, and that run will be done again.") from error

    def _path(self, run: Run, test: str) -> Path:
        # Defaults are left out, so that a new setting does not orphan finished runs.
        defaults = asdict(type(run.settings)()) if run.settings else {}
        described = asdict(run)
        described["settings"] = {
            key: value for key, value in (described["settings"] or {}).items() if value != defaults[key]
        }
        # The same seed draws other items from a sample than from the full corpus.
        described["corpus_items"] = len(self.corpora.original(run.corpus)) if run.single else 0
        digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:16]
        return self.folder / f"{run.corpus}-{run.method or 'untrained'}-{digest}.{test}.json"


def _stored_tags(tags: TagSets) -> dict[str, Any]:
    stored = {"candidates": tags.candidates.tolist(), "sizes": tags.sizes.tolist(), "sum_to_one": tags.sum_to_one}
    if (ranks := tags.known_ranks) is not None:
        parts = [ranks.data.tolist(), ranks.indices.tolist(), ranks.indptr.tolist()]
        stored["known_ranks"] = {"shape": ranks.shape, "parts": parts}
    return stored


def _tags(stored: dict[str, Any]) -> TagSets:
    known_ranks = None
    if ranks := stored.get("known_ranks"):
        known_ranks = csr_array(tuple(ranks["parts"]), shape=ranks["shape"])
    return TagSets(np.array(stored["candidates"]), np.array(stored["sizes"]), known_ranks, stored["sum_to_one"])
