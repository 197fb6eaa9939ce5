"""Predict how people would split on a text, from items with zero, one or many labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uneven.api.calibrating import calibrate
    from uneven.api.classifier import Classifier, load
    from uneven.api.evaluation import evaluate
    from uneven.api.inspection import inspect
    from uneven.api.planning import plan
    from uneven.api.shipping import distil, export
    from uneven.data.annotations import Annotations
    from uneven.data.predictions import Predictions
    from uneven.data.splits import split
    from uneven.io.reading import read
    from uneven.io.servers.label_studio import send
    from uneven.serving.server import serve
    from uneven.support.errors import UnevenError
    from uneven.training.settings import Settings

__all__ = [
    "Annotations",
    "Classifier",
    "Predictions",
    "Settings",
    "UnevenError",
    "calibrate",
    "distil",
    "evaluate",
    "export",
    "inspect",
    "load",
    "plan",
    "read",
    "send",
    "serve",
    "split",
]

# Loaded on first use: torch takes seconds to import, and reading or scoring does not need it.
_HOMES = {
    "Annotations": "data.annotations",
    "Classifier": "api.classifier",
    "Predictions": "data.predictions",
    "Settings": "training.settings",
    "UnevenError": "support.errors",
    "calibrate": "api.calibrating",
    "distil": "api.shipping",
    "evaluate": "api.evaluation",
    "export": "api.shipping",
    "inspect": "api.inspection",
    "load": "api.classifier",
    "plan": "api.planning",
    "read": "io.reading",
    "send": "io.servers.label_studio",
    "serve": "serving.server",
    "split": "data.splits",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("uneven")
    if name not in _HOMES:
        raise AttributeError(f"module 'uneven' has no attribute {name!r}")
    return getattr(import_module(f"uneven.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
