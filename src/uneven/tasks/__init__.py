"""One module per task. Other code asks a `Task`, and does not compare task names."""

from uneven.data.task_names import TaskName
from uneven.tasks.base import Task
from uneven.tasks.choose import Choose
from uneven.tasks.classify import Classify
from uneven.tasks.tag import Tag
from uneven.tasks.tick import Tick

__all__ = ["TASKS", "Task"]

TASKS: dict[TaskName, Task] = {task.name: task for task in (Classify(), Choose(), Tag(), Tick())}
