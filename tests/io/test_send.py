"""`send` against a stand-in for Label Studio on 127.0.0.1. `test_label_studio_server.py` tries the real one."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from xml.etree import ElementTree

import polars as pl
import pytest

import uneven
from uneven import UnevenError
from uneven.io.servers import label_studio, label_studio_client
from uneven.io.writers import work_list


class Studio(BaseHTTPRequestHandler):
    """Has one project, and lists one task a page."""

    def answer(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        server.paths.append(self.path)
        fault = server.faults.pop(0) if server.faults and server.faults[0][0] in self.path else None
        status, content = server.reply or (self.api(server, body) if not fault or fault[2] else (None, None))
        if fault and fault[1] is None:
            return  # the connection closes without an answer
        status, content = (fault[1], {}) if fault else (status, content)
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "7")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    do_GET = do_POST = do_PATCH = answer

    def api(self, server, body):
        if self.path == "/api/token/refresh/":
            server.uses_left = 2
            return 200, {"access": "short"}
        server.uses_left -= 1
        if not (self.headers["Authorization"] == "Token legacy" or server.uses_left >= 0):
            return 401, {}
        if self.path.endswith("/import"):
            server.queued.append(body)
            if server.in_background:
                return 201, {"import": 5}
            run_imports(server)
        elif self.path == "/api/projects/1/imports/5/":
            status = server.in_background.pop(0)
            if status == "completed":
                run_imports(server)
            return 200, {"status": status, "error": "Task 3 is too long"}
        elif page := re.search(r"&page=(\d+)", self.path):
            return 200, {"total": len(server.tasks), "tasks": server.tasks[int(page[1]) - 1 : int(page[1])]}
        elif task := re.fullmatch(r"/api/tasks/(\d+)/", self.path):
            server.tasks[int(task[1])] |= body
        return 200, {"id": 1}

    def log_message(self, *arguments):
        pass


def run_imports(server):
    while server.queued:
        tasks = enumerate(server.queued.pop(0), len(server.tasks))
        server.tasks += [task | {"id": at, "overlap": 1, "annotations": []} for at, task in tasks]


@pytest.fixture
def studio(monkeypatch):
    """Each of its `faults` is a part of a path, the status to answer with, and whether the request is carried out."""
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "personal.access.token")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Studio) as server:
        server.tasks, server.paths, server.reply, server.uses_left = [], [], None, 0
        server.faults, server.queued, server.in_background, server.pauses = [], [], [], []
        for module in (label_studio, label_studio_client):
            monkeypatch.setattr(module, "time", SimpleNamespace(sleep=server.pauses.append, time=time.time))
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def plan(tmp_path):
    def plan(votes, wanted):
        data = uneven.Annotations.from_votes(["one", "two", "three"], votes, classes=["a & <b>", '"$5"'])
        work = pl.DataFrame({"position": list(wanted), "votes": list(wanted.values()), "drawn": None})
        work_list.write(data, work, tmp_path / "todo.json")
        return tmp_path / "todo.json"

    return plan


def annotation(person, result=("x",), cancelled=False):
    return {"completed_by": person, "result": list(result), "was_cancelled": cancelled}


@pytest.mark.parametrize("token", ["personal.access.token", "legacy"])
def test_a_second_round_reopens_the_tasks_of_the_first(studio, plan, monkeypatch, token):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
    first = plan([[], [], []], {0: 3, 1: 1})
    sent = uneven.send(first, studio.url)
    assert (sent.url, [task["overlap"] for task in studio.tasks]) == (f"{studio.url}/projects/1", [3, 1])

    studio.tasks[0]["annotations"] = [annotation(1), annotation(2, result=[]), annotation(3, cancelled=True)]
    studio.tasks[1] |= {"annotations": [annotation(1)], "is_labeled": True}
    assert uneven.send(first, f"{sent.url}/data?tab=1").votes_open == 2
    assert [task["overlap"] for task in studio.tasks] == [4, 1]  # the empty answer has taken a place

    sent = uneven.send(plan([['"$5"'], ['"$5"'], []], {1: 2, 2: 1}), sent.url)
    assert (sent.new_tasks, sent.existing_tasks, sent.votes_open) == (1, 1, 3)
    assert [(task["overlap"], task["is_labeled"]) for task in studio.tasks] == [(4, False), (3, False), (1, False)]


def test_a_released_work_list_can_be_sent_to_a_project(studio, write, cli):
    path = write("old.json", [{"data": {"item_id": "1", "text": "one", "votes_wanted": 4}}])
    assert "--classes" in cli("send", path, studio.url, code=2).err
    assert "waiting for 4 votes" in cli("send", path, f"{studio.url}/projects/1").out
    assert studio.tasks[0]["overlap"] == 4


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, {}), "refused the token"),
        ((401, {"detail": "legacy token authentication has been disabled"}), "disabled.*personal access token"),
        ((404, {}), "Copy the address"),
        ((302, {}), "redirects"),
        ((400, {"validation_errors": {"label_config": "no such tag"}}), "no such tag"),
        ((200, b"<html>"), "does not answer as Label Studio"),
    ],
)
def test_a_refusal_is_explained_and_no_redirect_is_followed(studio, plan, reply, message):
    studio.reply = reply
    with pytest.raises(UnevenError, match=message):
        uneven.send(plan([[], [], []], {0: 1}), studio.url)
    assert len(studio.paths) == 1


def overlaps(studio):
    return [task["overlap"] for task in studio.tasks]


def test_an_import_in_the_background_is_waited_for(studio, plan):
    studio.in_background = ["created", "in_progress", "completed"]
    assert uneven.send(plan([[], [], []], {0: 3, 1: 2}), studio.url).new_tasks == 2
    assert overlaps(studio) == [3, 2]


def test_a_failed_import_is_reported(studio, plan):
    studio.in_background = ["failed"]
    with pytest.raises(UnevenError, match="Task 3 is too long"):
        uneven.send(plan([[], [], []], {0: 3}), studio.url)


@pytest.mark.parametrize("status", [408, 429, 500, 503, None])
def test_a_busy_or_failing_server_is_tried_again(studio, plan, status):
    studio.faults = [("/import", status, False), ("/api/tasks/?", status, False), *[("/tasks/1/", status, False)] * 3]
    uneven.send(plan([[], [], []], {0: 3, 1: 2}), studio.url)
    assert (overlaps(studio), studio.faults) == ([3, 2], [])
    assert studio.pauses[-3:] == ([7, 7, 7] if status == 429 else [0.5, 1, 2])


@pytest.mark.parametrize("status", [502, 503, 504, None])
def test_an_import_whose_answer_is_lost_is_not_repeated(studio, plan, monkeypatch, status):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "legacy")
    studio.faults = [("/import", status, True)]
    uneven.send(plan([[], [], []], {0: 3, 1: 2}), studio.url)
    assert overlaps(studio) == [3, 2]


@pytest.mark.parametrize("stage", ["/imports/5/", "/tasks/1/"])
def test_the_same_command_finishes_a_job_that_was_cut_off(studio, plan, monkeypatch, tmp_path, stage):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "legacy")
    path = plan([[], [], []], {0: 3, 1: 2})
    studio.in_background, studio.faults = ["in_progress", "completed"], [(stage, 500, False)] * 8
    with pytest.raises(UnevenError, match=r"To finish the job, run: uneven send .*/projects/1$"):
        uneven.send(path, studio.url)
    assert uneven.send(path, studio.url).votes_open == 5
    assert overlaps(studio) == [3, 2]
    assert [studio.paths.count(path) for path in ("/api/projects/", "/api/projects/1/import")] == [1, 1]
    assert not list(tmp_path.glob(".*.sending"))


def test_mistakes_are_found_before_anything_is_sent(studio, plan, monkeypatch):
    path = plan([[], [], []], {0: 1})
    with pytest.raises(UnevenError, match="Expected an address"):
        uneven.send(path, studio.url.removeprefix("http://"))
    monkeypatch.delenv("LABEL_STUDIO_API_KEY")
    with pytest.raises(UnevenError, match="Set LABEL_STUDIO_API_KEY"):
        uneven.send(path, studio.url)
    assert not studio.paths


def test_the_labelling_configuration_has_the_classes_and_keeps_the_users_edits(plan, caplog):
    config = plan([[], [], []], {0: 1}).with_suffix(".xml")
    choices = ElementTree.parse(config).findall("Choices/Choice")
    assert [choice.get("alias", choice.get("value")) for choice in choices] == ["a & <b>", '"$5"']
    assert not any(re.search(r"\$\w", choice.get("value")) for choice in choices)
    config.write_text("<View>mine</View>")
    plan([[], [], []], {0: 1})
    assert (config.read_text(), "Keeping" in caplog.text) == ("<View>mine</View>", True)
