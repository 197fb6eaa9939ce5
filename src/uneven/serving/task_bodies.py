"""Label Studio sends all of a project's tasks at once, with their annotations. Only the tasks' data are needed."""

import json
from typing import Any

from uneven.serving import limits


def may_hold_tasks(path: str, start: bytearray) -> bool:
    return path == "/predict" and b'"tasks"' in start


def only_tasks(body: bytearray) -> bytes | None:
    """The request without what the model does not read, or None if it is no request for tasks within the limits."""
    # A value takes far more memory than the byte that begins it.
    if sum(map(body.count, (b",", b"[", b"{"))) > limits.VALUES_WITH_TASKS:
        return None
    try:
        request = json.loads(body, object_hook=_without_annotations)
        if request.get("items") is not None:
            return None
        tasks = [{"data": task["data"]} for task in request["tasks"]]
        return json.dumps({"tasks": tasks, "label_config": request["label_config"]}).encode()
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return None


def _without_annotations(found: dict[str, Any]) -> dict[str, Any]:
    """Dropping them task by task keeps the memory low, and calling this lets other requests run meanwhile."""
    if isinstance(found.get("data"), dict) and isinstance(found.get("annotations"), list):
        return {"data": found["data"]}
    return found
