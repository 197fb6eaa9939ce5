"""Names in uneven's own folders. They stand here so that a command can check its output before torch loads."""

MODEL = "uneven.json"
GRAPH = "model.onnx"
CHECKPOINT = "checkpoint.safetensors"

# Kinds of output, as receipts store them and messages say them.
MODEL_FOLDER = "a model"
ONNX_FOLDER = "an ONNX export"
TRANSFORMERS_FOLDER = "an export for transformers"
