"""A model in a form that other software runs: an ONNX graph, or a stock transformers classifier."""
