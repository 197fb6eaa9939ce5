"""Opening a model to predict with. Torch is imported only for a scorer that needs it."""

from functools import partial
from pathlib import Path
from typing import Any

from uneven.predictor.blend import Blend
from uneven.predictor.folder import ScorerLoader, load_model, with_original_texts
from uneven.predictor.hub import find_model
from uneven.predictor.linear_scorer import LinearScorer
from uneven.predictor.onnx_scorer import OnnxScorer
from uneven.predictor.rubric import AnyModel, models_in
from uneven.predictor.scorer import Scorer
from uneven.support.console import log
from uneven.support.errors import naming_missing_packages
from uneven.support.markers import are_of_an_export


@naming_missing_packages()
def open_model(name: str, device: str) -> AnyModel:
    """A saved model, an ONNX export, or a transformers classifier as it is; either by folder or hub name."""
    if folder := find_model(name):
        loaders: dict[str, ScorerLoader[Any]] = {
            "network": partial(_load_network, device=device),
            "onnx": OnnxScorer.load,
            "linear": LinearScorer.load,
        }
        model = load_model(folder, loaders | {"blend": partial(Blend.load, loaders=loaders)})
        if any(each.error_bound and not each.output.familiarity for each in models_in(model)):
            log.warning(
                "The error bound of %s cannot tell unfamiliar items, so it decides none. "
                "Set it again with uneven calibrate --max-error.",
                name,
            )
        return model
    from uneven.networks.hardware import choose_device
    from uneven.networks.new_models import hub_classifier

    return with_original_texts(hub_classifier(name, choose_device(device)), Path(name))


def is_export(name: str) -> bool:
    folder = find_model(name)
    return folder is not None and are_of_an_export(file.name for file in folder.rglob("*"))


def _load_network(folder: Path, description: dict[str, Any], *, device: str) -> Scorer:
    from uneven.networks.hardware import choose_device
    from uneven.networks.network import Network

    return Network.load(folder, description).to(choose_device(device))
