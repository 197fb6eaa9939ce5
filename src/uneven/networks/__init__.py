"""Encoders, heads and the model folder."""
