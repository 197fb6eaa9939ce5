"""The names of the tasks. They stand apart from the tasks, which need numpy, so that `--help` answers at once."""

from typing import Literal, get_args

TaskName = Literal["classify", "choose", "tag"]
TASK_NAMES: tuple[TaskName, ...] = get_args(TaskName)
