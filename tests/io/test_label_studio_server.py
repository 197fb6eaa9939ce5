"""Two rounds of planning and labelling on a real Label Studio, if `UNEVEN_LABEL_STUDIO` names its executable.

The server is started on 127.0.0.1 with a scratch folder. Scripts stand in for the people, and their votes are made up.
"""

import json
import os
import random
import socket
import subprocess
import threading
import time
from collections import Counter
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, Request, build_opener

import pytest
import uvicorn

import uneven
from uneven.api.classifier import fitted_model
from uneven.serving.app import app_for

CLASSES = ["good & <fine>", 'so-so, "meh"', "costs $5"]
AWKWARD = ["=1+1 is what it felt like", "two\nlines", "café 😀", "007", "<b>bold</b> & $text"]
FORMS = {"JSON": "json", "JSON_MIN": "min.json", "CSV": "csv"}
NOTHING_LEAVES = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
}

pytestmark = pytest.mark.skipif(
    not os.environ.get("UNEVEN_LABEL_STUDIO"), reason="UNEVEN_LABEL_STUDIO does not name the label-studio executable"
)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url, home, log = f"http://127.0.0.1:{port}", str(tmp_path / "server"), tmp_path / "server.log"
    settings = {f"LABEL_STUDIO_{name}": value for name, value in (NOTHING_LEAVES | {"BASE_DATA_DIR": home}).items()}
    # The only address that this server is given is the test's own model server, on 127.0.0.1 too.
    settings |= {"LABEL_STUDIO_ML_BLOCK_LOCAL_IP": "false", "LABEL_STUDIO_SSRF_PROTECTION_ENABLED": "false"}
    command = [os.environ["UNEVEN_LABEL_STUDIO"], "start", "--no-browser", "--internal-host", "127.0.0.1"]
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--port", str(port), "--data-dir", home],
            env={"PATH": os.environ["PATH"], "HOME": home} | settings,
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + 600  # the first start builds the database
        while not is_up(url):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(1)
        yield url
    finally:
        process.terminate()
        process.wait()


def is_up(url):
    try:
        build_opener().open(f"{url}/health/", timeout=60).close()
    except OSError:
        return False
    return True


class Person:
    """Signs up, and then makes the calls that their browser would."""

    def __init__(self, server, name):
        cookies = HTTPCookieProcessor()
        self.server, self.browser = server, build_opener(cookies)
        self.fetch("/user/signup/")
        csrf = next(cookie.value for cookie in cookies.cookiejar if cookie.name == "csrftoken")
        form = {"email": f"{name}@example.org", "password": "only-for-this-test", "csrfmiddlewaretoken": csrf}
        self.browser.open(f"{server}/user/signup/", urlencode(form | {"how_find_us": "Search"}).encode()).close()
        self.id = str(self.call("/api/current-user/whoami")["id"])

    def fetch(self, path, body=None):
        content = None if body is None else json.dumps(body).encode()
        with self.browser.open(Request(self.server + path, content, {"Content-Type": "application/json"})) as response:
            return response.read()

    def call(self, path, body=None):
        return json.loads(self.fetch(path, body))

    def next_task(self, project):
        """What the button Label All Tasks would show."""
        try:
            return self.call(f"/api/dm/actions?id=next_task&project={project}", {})
        except HTTPError as error:
            if error.code != 404:
                raise
            return None

    def answer(self, task, label):
        result = [{"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": [label]}}]
        self.call(f"/api/tasks/{task['id']}/annotations/", {"result": result})


def work(people, project, rng, most=None):
    """Each person answers all that they are served. Gives the votes as item, person and label."""
    cast = []
    for person in people:
        while len(cast) != most and (task := person.next_task(project)):
            person.answer(task, label := rng.choice(CLASSES))
            cast.append((task["data"]["item_id"], person.id, label))
    return cast


def votes_in(data):
    names = data.annotators["name"].to_list()
    rows = data.votes.select("item", "annotator", "labels").iter_rows()
    return Counter((data.ids[item], names[person], data.classes[labels[0]]) for item, person, labels in rows)


def test_two_rounds_lose_no_vote_and_count_none_twice(server, cli, write, reviews, encoder, tmp_path, monkeypatch):
    people = [Person(server, f"person{number}") for number in range(9)]
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", people[0].call("/api/token/", {})["token"])
    texts = [*AWKWARD, *reviews.texts[:21]]
    items = write("items.jsonl", [{"id": f"{number:03}", "text": text} for number, text in enumerate(texts)])
    options = ["--classes-file", write("classes.txt", "\n".join(CLASSES)), "--encoder", encoder]
    rng, url, files, cast, tasks = random.Random(0), server, [items], [], set()

    for name, planning in [
        ("first", ["--budget", 113]),
        ("second", ["--budget", 31, "--goal", "items", "--max-votes", 8, "--people", "any"]),
    ]:
        todo = tmp_path / f"{name}.json"
        plan = cli("plan", *files, *options, *planning, "-o", todo, "--json").json
        wanted = {request["id"]: request["votes"] for request in plan["work"]}
        assert len(set(wanted.values())) > 1

        sent = cli("send", todo, url, "--json").json
        assert (sent["votes_open"], sent["existing_tasks"]) == (planning[1], len(tasks & set(wanted)))
        url, project = sent["url"], sent["url"].rpartition("/")[2]
        tasks |= set(wanted)

        # Sending the list again in the middle of the work asks for nothing more.
        new = work(people, project, rng, most=10)
        assert uneven.send(todo, url).votes_open == planning[1] - 10
        new += work(people, project, rng)
        assert Counter(item for item, _, _ in new) == wanted
        cast += new

        exports = []
        for form, ending in FORMS.items():
            content = people[0].fetch(f"/api/projects/{project}/export?exportType={form}")
            exports.append(write(f"{name}-export.{ending}", content))
            data = uneven.read(items, exports[-1])
            assert (data.texts, votes_in(data)) == (texts, Counter(cast))
        files += exports  # the same votes in three forms, and in the second round the first round's again
        trained = cli("train", *files, *options, "--method", "frozen", "-o", tmp_path / name, "--json").json
        assert (trained["data"]["items"], trained["data"]["votes"]) == (len(texts), len(cast))

    assert sent["existing_tasks"] > 0
    config = people[0].call(f"/api/projects/{project}/")["parsed_label_config"]
    assert config["label"]["labels"] == CLASSES


def test_it_shows_a_served_models_suggestions_and_sorts_by_their_score(server, trained, reviews, write):
    person, texts = Person(server, "person"), reviews.texts[:5]
    config = '<View><Text name="text" value="$text"/><Choices name="label" toName="text">{}</Choices></View>'
    config = config.format('<Choice value="neg"/><Choice value="pos"/>')
    project = person.call("/api/projects/", {"title": "suggestions", "label_config": config})["id"]
    person.call(f"/api/projects/{project}/import", [{"text": text} for text in texts])

    backend = uvicorn.Server(uvicorn.Config(app_for(fitted_model(trained), "mine", "secret"), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=backend.run, args=([listener],))
        thread.start()
        try:
            login = {"auth_method": "BASIC_AUTH", "basic_auth_user": "any", "basic_auth_pass": "secret"}
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            assert person.call("/api/ml/", {"project": project, "title": "mine", "url": url} | login)["state"] == "CO"
            everything = {"selectedItems": {"all": True, "excluded": []}}
            person.call(f"/api/dm/actions?id=retrieve_tasks_predictions&project={project}", everything)
        finally:
            backend.should_exit = True
            thread.join()

    query = urlencode(
        {"project": project, "fields": "all", "query": json.dumps({"ordering": ["tasks:predictions_score"]})}
    )
    tasks = person.call(f"/api/tasks/?{query}")["tasks"]
    found = [(task["data"]["text"], *task["predictions"][0]["result"][0]["value"]["choices"]) for task in tasks]
    least_sure_first = trained.predict_proba(texts).max(axis=1).argsort()
    assert found == [(texts[at], trained.predict(texts)[at]) for at in least_sure_first]

    plain = write("plain.json", person.fetch(f"/api/projects/{project}/export?exportType=JSON&download_all_tasks=true"))
    with pytest.raises(uneven.UnevenError, match="serialization_options"):
        uneven.read(plain, machine="predictions")
    exports = f"/api/projects/{project}/exports/"
    snapshot = person.call(exports, {"serialization_options": {"predictions": {"only_id": False}}})["id"]
    whole = write("whole.json", person.fetch(f"{exports}{snapshot}/download"))
    answers = uneven.read(whole, machine="predictions", classes=["neg", "pos"]).machine_answers
    assert answers["labels"].list.first().to_list() == trained.predict(texts).tolist()
