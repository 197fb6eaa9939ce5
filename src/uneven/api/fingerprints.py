"""A short name for all that a model is: its weights, classes, calibration and bound."""

import os
import tempfile
from pathlib import Path

from uneven.api.classifier import Classifier, any_model_from
from uneven.predictor.folder import save_model
from uneven.predictor.hub import find_model
from uneven.predictor.rubric import AnyModel
from uneven.support.markers import MODEL
from uneven.support.receipts import digest

_DIGITS = 12


def with_fingerprint(source: Classifier | str | os.PathLike[str], device: str) -> tuple[AnyModel, str]:
    """A manifest has the digest of each of the model's files. A model that has none is saved to get one."""
    if not isinstance(source, Classifier) and (folder := find_model(os.fspath(source))):
        fingerprint = digest(folder / MODEL)  # first, so that a model that is replaced now never takes the new one's
        return any_model_from(source, device), fingerprint[:_DIGITS]
    model = any_model_from(source, device)
    with tempfile.TemporaryDirectory() as scratch:
        save_model(model, Path(scratch, "model"))
        return model, digest(Path(scratch, "model", MODEL))[:_DIGITS]
