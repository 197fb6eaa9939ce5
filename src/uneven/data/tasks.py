"""The tasks. They stand apart from the other types, which need numpy, so that `--help` answers at once."""

from typing import Literal

Task = Literal["classify", "choose", "tag"]
TASKS: tuple[Task, ...] = ("classify", "choose", "tag")
