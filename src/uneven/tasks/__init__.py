"""One module per task. Other code asks a `Task`, and does not compare task names."""

from uneven.data.task_names import TaskName
from uneven.errors import UnevenError
from uneven.tasks.base import Task
from uneven.tasks.choose import Choose
from uneven.tasks.classify import Classify
from uneven.tasks.tag import Tag
from uneven.tasks.tick import NO_MODELS, Tick

__all__ = ["TASKS", "Task", "require_models"]

TASKS: dict[TaskName, Task] = {task.name: task for task in (Classify(), Choose(), Tag(), Tick())}


def require_models(name: TaskName) -> None:
    """Refuse a task whose votes can only be read, before any encoder is loaded."""
    if isinstance(TASKS[name], Tick):
        raise UnevenError(NO_MODELS)
