"""The files by which uneven knows its own folders. They stand here so that a command can check before torch loads."""

MODEL = "uneven.json"
CHECKPOINT = "checkpoint.safetensors"
