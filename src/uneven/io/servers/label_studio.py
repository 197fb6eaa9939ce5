"""`send`: putting a work list on a Label Studio server, so that each item is served to as many people as planned.

An imported task is served to one person, whatever the file says. Only the API sets a single task's `overlap`.
"""

import json
import os
import re
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from uneven.io.formats.text_files import check_readable
from uneven.io.servers.label_studio_client import Client
from uneven.io.tools.work_list import ITEM_ID, WANTED
from uneven.io.writers.work_list import VOTES_BEFORE, config_path
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, quoted

Task = dict[str, Any]

_ADDRESS = re.compile(r"(?P<server>https?://[^\s?#@]+?)(/projects(/(?P<project>\d+)(/[^?#]*)?)?)?/?([?#].*)?")
_TASKS_PER_IMPORT = 1000
_VOTERS_BEFORE = "voters_before"  # in a task's `meta`: how many had answered it when the current plan was first sent


@dataclass(frozen=True)
class Sent:
    """What `send` did. The fields are the JSON keys.

    Attributes:
        url: The project's address.
        new_tasks: The items that the project did not have.
        existing_tasks: Those that it had. They are served again, to people who have not answered them.
        votes_open: The votes of this work list that are still to be cast.
    """

    url: str
    new_tasks: int
    existing_tasks: int
    votes_open: int


def send(work_list: str | os.PathLike[str], url: str) -> Sent:
    """Put a work list on a Label Studio server, which then serves each item to as many people as planned.

    The access token is taken from the environment variable `LABEL_STUDIO_API_KEY`. Sending a list to a project
    twice does no harm.

    Args:
        work_list: A `.json` file that `uneven plan` wrote.
        url: The address of a project, or that of the server for a new project. A new project gets the labelling
            configuration that `plan` wrote beside the work list.

    >>> uneven.send("todo.json", "http://localhost:8080")  # doctest: +SKIP
    Sent(url='http://localhost:8080/projects/1', new_tasks=100, existing_tasks=0, votes_open=500)

    Nothing is sent unless the file is a work list:

    >>> from pathlib import Path
    >>> _ = Path("notes.json").write_text('["buy milk"]')
    >>> uneven.send("notes.json", "http://localhost:8080")
    Traceback (most recent call last):
    uneven.support.errors.UnevenError: notes.json is not a work list for Label Studio. Write one with plan -o todo.json.
    """
    path = Path(work_list)
    work = _read_work(path)
    address = _ADDRESS.fullmatch(url.strip())
    if address is None:
        raise UnevenError(
            f"Expected an address such as http://localhost:8080 or http://localhost:8080/projects/1, not {quoted(url)}."
        )

    with httpx.Client(verify=ssl.create_default_context()) as http:  # the system's certificates, a company's included
        return _send(Client(address["server"], http), address["project"], work, path)


def _send(client: Client, given_project: str | None, work: list[Task], path: Path) -> Sent:
    project = int(given_project) if given_project else _new_project(client, path)
    project_url = f"{client.server}/projects/{project}"
    if not given_project:
        log.info("Made the project %s. Send later work lists to that address.", project_url)
    elif not client.call("GET", f"/api/projects/{project}/").get("config_has_control_tags", True):
        client.call("PATCH", f"/api/projects/{project}/", {"label_config": _read_config(path)})

    # An item keeps one task through all rounds. A second task would be served to the same people again.
    on_server = _tasks_by_item(client, project)
    new = [task for task in work if _item_of(task) not in on_server]
    for start in range(0, len(new), _TASKS_PER_IMPORT):
        client.call("POST", f"/api/projects/{project}/import", new[start : start + _TASKS_PER_IMPORT])
    if new:
        on_server = _tasks_by_item(client, project)
    log.info("Setting the overlap of %s, one at a time.", counted(len(work), "task"))
    votes_open = sum(_open_for_votes(client, on_server[_item_of(task)], task) for task in work)
    return Sent(project_url, len(new), len(work) - len(new), votes_open)


def _read_work(path: Path) -> list[Task]:
    check_readable(path)
    try:
        tasks = list(json.loads(path.read_bytes()))
        if tasks and all(map(_is_request, tasks)):
            return tasks
    except (ValueError, TypeError, LookupError, RecursionError):
        pass
    raise UnevenError(f"{path} is not a work list for Label Studio. Write one with plan -o todo.json.")


def _is_request(task: Task) -> bool:
    wanted = task["data"][WANTED]
    return ITEM_ID in task["data"] and isinstance(wanted, int) and wanted > 0 and "annotations" not in task


def _read_config(work_list: Path) -> str:
    config = config_path(work_list)
    if not config.is_file():
        raise UnevenError(
            f"The project needs a labelling configuration, but there is no {config}. "
            "Run uneven plan again with --classes, or give the address of a project that you have set up."
        )
    return config.read_text(encoding="utf-8-sig", errors="replace")


def _new_project(client: Client, work_list: Path) -> int:
    settings = {
        "title": f"uneven {work_list.stem}"[:50],
        "label_config": _read_config(work_list),
        "enable_empty_annotation": False,  # an empty answer would use up one of the item's votes
    }
    return int(client.call("POST", "/api/projects/", settings)["id"])


def _item_of(task: Task) -> tuple[str, str]:
    return str(task["data"].get(ITEM_ID)), str(task["data"].get("text"))


def _tasks_by_item(client: Client, project: int) -> dict[tuple[str, str], Task]:
    return {_item_of(task): task for task in client.tasks(project)}


def _open_for_votes(client: Client, task: Task, request: Task) -> int:
    """Set the task's overlap so that the votes asked for come in, and say how many of them are still missing."""
    answers = [annotation for annotation in task["annotations"] if not annotation["was_cancelled"]]
    voters = len({str(answer["completed_by"]) for answer in answers if answer["result"]})

    meta = task.get("meta") or {}
    votes_before = request.get("meta", {}).get(VOTES_BEFORE)
    # If the task was sent for a plan on the same votes, those cast since then count towards this request.
    is_same_plan = votes_before is not None and meta.get(VOTES_BEFORE) == votes_before
    voters_before = meta.get(_VOTERS_BEFORE, 0) if is_same_plan else voters
    missing = max(0, int(request["data"][WANTED] - (voters - voters_before)))

    # Label Studio does not see by itself that a finished task is open again.
    wanted: Task = {"overlap": len(answers) + missing, "is_labeled": missing == 0}
    if not is_same_plan:
        wanted["meta"] = meta | {VOTES_BEFORE: votes_before, _VOTERS_BEFORE: voters_before}
    if any(task.get(key) != value for key, value in wanted.items()):
        client.call("PATCH", f"/api/tasks/{task['id']}/", wanted)
    return missing
