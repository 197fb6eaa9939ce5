"""Names in uneven's own folders. They stand here so that a command can check its output before torch loads."""

from collections.abc import Iterable

MODEL = "uneven.json"
HEAD = "head.safetensors"
GRAPH, EXPORTED_HEAD = "model.onnx", "linear.safetensors"
CHECKPOINT = "checkpoint.safetensors"

# Kinds of output, as receipts store them and messages say them.
MODEL_FOLDER = "a model"
ONNX_FOLDER = "an ONNX export"
TRANSFORMERS_FOLDER = "an export for transformers"


def are_of_an_export(files: Iterable[str]) -> bool:
    """The files of a model's folder, as its manifest lists them."""
    return any(name.rpartition("/")[2] in (GRAPH, EXPORTED_HEAD) for name in files)
