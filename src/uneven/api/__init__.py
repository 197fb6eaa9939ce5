"""The public functions, a file for each, and `Classifier`."""
