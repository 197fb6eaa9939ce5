"""Predict how people would split on a text, from items with zero, one or many labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uneven.api.asking import ask as ask
    from uneven.api.calibrating import calibrate as calibrate
    from uneven.api.classifier import Classifier as Classifier
    from uneven.api.classifier import load as load
    from uneven.api.comparing import compare as compare
    from uneven.api.evaluation import evaluate as evaluate
    from uneven.api.inspection import inspect as inspect
    from uneven.api.monitoring import monitor as monitor
    from uneven.api.planning import plan as plan
    from uneven.api.reading import read as read
    from uneven.api.shipping import distil as distil
    from uneven.api.shipping import export as export
    from uneven.data.annotations import Annotations as Annotations
    from uneven.data.predictions import Predictions as Predictions
    from uneven.data.splits import split as split
    from uneven.io.servers.label_studio import send as send
    from uneven.serving.server import serve as serve
    from uneven.support.errors import UnevenError as UnevenError
    from uneven.training.settings import Settings as Settings

# Loaded on first use: torch takes seconds to import, and reading or scoring does not need it.
_HOMES = {
    "Annotations": "data.annotations",
    "Classifier": "api.classifier",
    "Predictions": "data.predictions",
    "Settings": "training.settings",
    "UnevenError": "support.errors",
    "ask": "api.asking",
    "calibrate": "api.calibrating",
    "compare": "api.comparing",
    "distil": "api.shipping",
    "evaluate": "api.evaluation",
    "export": "api.shipping",
    "inspect": "api.inspection",
    "load": "api.classifier",
    "monitor": "api.monitoring",
    "plan": "api.planning",
    "read": "api.reading",
    "send": "io.servers.label_studio",
    "serve": "serving.server",
    "split": "data.splits",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("uneven")
    if name not in _HOMES:
        raise AttributeError(f"module 'uneven' has no attribute {name!r}")
    return getattr(import_module(f"uneven.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
