"""The types of the options that commands take. They import nothing heavy, so that `--help` answers at once."""

from uneven.io.options import ReadOptions
from uneven.training.methods import METHODS
from uneven.training.settings import PRESETS, Settings

__all__ = ["METHODS", "PRESETS", "ReadOptions", "Settings"]
