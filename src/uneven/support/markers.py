"""How uneven knows its own folders. It stands here so that a command can check its output before torch loads."""

from typing import NamedTuple

MODEL = "uneven.json"
GRAPH = "model.onnx"
CHECKPOINT = "checkpoint.safetensors"
EXPORT_NOTE = "exported-by-uneven.txt"


class FolderKind(NamedTuple):
    """A folder is of this kind if it has the file `marker`, and not the file `unless`."""

    name: str
    marker: str
    unless: str | None = None


MODEL_FOLDER = FolderKind("a model", MODEL, unless=GRAPH)
ONNX_FOLDER = FolderKind("an ONNX export", MODEL, unless="head.safetensors")
TRANSFORMERS_FOLDER = FolderKind("an export for transformers", EXPORT_NOTE)
