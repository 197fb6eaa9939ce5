"""`send`: putting a work list on a Label Studio server, so that each item is served to as many people as planned.

An imported task is served to one person, whatever the file says. Only the API sets a single task's `overlap`.
"""

import json
import os
import re
import ssl
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from uneven.io.formats.text_files import check_readable
from uneven.io.servers.label_studio_client import Client, NotFoundError, UnknownOutcomeError
from uneven.io.servers.unfinished import Journal, Progress
from uneven.io.tools.work_list import ITEM_ID, WANTED
from uneven.io.writers.work_list import VOTES_BEFORE, config_path
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, quoted

Task = dict[str, Any]

_ADDRESS = re.compile(r"(?P<server>https?://[^\s?#@]+?)(/projects(/(?P<project>\d+)(/[^?#]*)?)?)?/?([?#].*)?")
_TASKS_PER_IMPORT, _FAILED_IMPORTS = 1000, 4
_SECONDS_TO_IMPORT, _SECONDS_TO_SHOW_UP = 600, 30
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
    twice does no harm, and if it is cut off, the same call finishes the job.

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
    journal, project = Journal(path), int(given_project) if given_project else None
    if progress := journal.earlier(client.server, project):
        log.info("Going on with what was being sent to %s/projects/%d.", client.server, progress.project)
    elif project is None:
        progress = Progress(server=client.server, project=_new_project(client, path))
        log.info("Made the project %s/projects/%d. Send later work lists there.", client.server, progress.project)
    else:
        progress = Progress(server=client.server, project=project)
        if not client.call("GET", f"/api/projects/{project}/").get("config_has_control_tags", True):
            client.call("PATCH", f"/api/projects/{project}/", {"label_config": _read_config(path)})
    journal.note(progress)

    project_url = f"{client.server}/projects/{progress.project}"
    try:
        on_server, new_tasks = _Importer(client, journal, progress, work).run()
        log.info("Setting the overlap of %s, one at a time.", counted(len(work), "task"))
        votes_open = sum(_open_for_votes(client, on_server[_item_of(task)], task) for task in work)
    except NotFoundError:
        journal.close()  # the project may have been deleted
        raise
    except UnevenError as error:
        raise UnevenError(f"{error} To finish the job, run: uneven send {path} {project_url}") from error
    journal.close()
    return Sent(project_url, new_tasks, len(work) - new_tasks, votes_open)


@dataclass
class _Importer:
    """An item keeps one task through all rounds. A second task would be served to the same people again."""

    client: Client
    journal: Journal
    progress: Progress
    work: list[Task]

    def run(self) -> tuple[dict[tuple[str, str], Task], int]:
        """The project's tasks once it has all of the work, and how many of those are new."""
        if self.progress.is_importing:
            self._wait()
        on_server, missing = self._look()
        new_tasks, failures = len(missing), 0
        while missing:
            try:
                for start in range(0, len(missing), _TASKS_PER_IMPORT):
                    self._import(missing[start : start + _TASKS_PER_IMPORT])
            except UnknownOutcomeError as error:
                if (failures := failures + 1) == _FAILED_IMPORTS:
                    raise
                time.sleep(error.pause * failures)
                if not error.was_turned_away:
                    self._wait()
                on_server, missing = self._look()
            else:
                on_server, missing = self._look()
                if missing:
                    raise UnevenError(f"The import ended, but the project lacks {counted(len(missing), 'task')}.")
        return on_server, new_tasks

    def _look(self) -> tuple[dict[tuple[str, str], Task], list[Task]]:
        on_server = {_item_of(task): task for task in self.client.tasks(self.progress.project)}
        return on_server, [task for task in self.work if _item_of(task) not in on_server]

    def _import(self, tasks: list[Task]) -> None:
        self._note(is_importing=True)
        try:
            answer = self.client.call("POST", f"/api/projects/{self.progress.project}/import", tasks, only_once=True)
        except UnevenError as error:
            self._note(is_importing=isinstance(error, UnknownOutcomeError) and not error.was_turned_away)
            raise
        if "import" in answer:  # every edition but Community works in the background
            self._note(is_importing=True, import_id=int(answer["import"]))
            self._wait()
        self._note(is_importing=False)

    def _wait(self) -> None:
        """Until the import has ended. If the server never said which it is, until its tasks have had time to show."""
        import_id, project = self.progress.import_id, self.progress.project
        pause, waited, found = 0.25, 0.0, {"status": "unknown"}
        while found["status"] not in ("completed", "failed"):
            if import_id is None and (waited > _SECONDS_TO_SHOW_UP or not self._look()[1]):
                break
            if waited > _SECONDS_TO_IMPORT:
                raise UnevenError(f"{self.client.server} is still importing the tasks.")
            time.sleep(pause)
            waited, pause = waited + pause, min(2 * pause, 5)
            if import_id is not None:
                found = self.client.call("GET", f"/api/projects/{project}/imports/{import_id}/")
        self._note(is_importing=False)
        if found["status"] == "failed":
            raise UnevenError(
                f"{self.client.server} could not import the tasks: {quoted(found.get('error'), width=400)}."
            )

    def _note(self, *, is_importing: bool, import_id: int | None = None) -> None:
        self.progress.is_importing, self.progress.import_id = is_importing, import_id
        self.journal.note(self.progress)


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
