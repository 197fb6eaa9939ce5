"""Opening a model to predict with. Torch is imported only for a scorer that needs it."""

from functools import partial
from pathlib import Path
from typing import Any

from uneven.predictor.folder import load_model
from uneven.predictor.hub import find_model
from uneven.predictor.model import Model
from uneven.predictor.onnx_scorer import OnnxScorer
from uneven.predictor.scorer import Scorer
from uneven.support.errors import naming_missing_packages
from uneven.support.markers import GRAPH


@naming_missing_packages()
def open_model(name: str, device: str) -> Model[Any]:
    """A saved model, an ONNX export, or a transformers classifier as it is; either by folder or hub name."""
    if folder := find_model(name):
        return load_model(folder, {"network": partial(_load_network, device=device), "onnx": OnnxScorer.load})
    from uneven.networks.hardware import choose_device
    from uneven.networks.new_models import hub_classifier

    return hub_classifier(name, choose_device(device))


def is_export(name: str) -> bool:
    folder = find_model(name)
    return folder is not None and (folder / GRAPH).exists()


def _load_network(folder: Path, description: dict[str, Any], *, device: str) -> Scorer:
    from uneven.networks.hardware import choose_device
    from uneven.networks.network import Network

    return Network.load(folder, description).to(choose_device(device))
