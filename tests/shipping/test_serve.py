import asyncio
import json
import socket
import threading
import time

import httpx
import pydantic
import pytest
import uvicorn
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

import uneven
from uneven.api.classifier import fitted_model
from uneven.api.fingerprints import with_fingerprint
from uneven.serving import app as routes
from uneven.serving import limits
from uneven.serving.app import Asking, app_for
from uneven.serving.connections import WithDeadlines
from uneven.support.console import errors_only

CONFIG = """<View><Text name="body" value="$review"/><Choices name="other" toName="body"><Choice value="x"/></Choices>
<Choices name="tone" toName="body"><Choice value="Neg"/><Choice value="Pos"/></Choices></View>"""
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client(trained):
    with TestClient(app_for(fitted_model(trained), "name", None)) as client:
        yield client


def test_the_answers_are_those_of_predict(client, trained):
    found = client.post("/predict", json={"items": ["a good day", {"id": 7, "text": "poor", "source": "x"}]}).json()
    first, second = trained.predictions(["a good day", "poor"]).records()
    assert found == {"predictions": [first, second | {"id": "7"}]}
    assert client.post("/predict", json={"items": []}).json() == {"predictions": []}
    assert client.get("/card").json()["classes"] == ["neg", "pos"]
    assert "/predict" in client.get("/openapi.json").json()["paths"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 422),
        (b"{", 422),
        (b"\xff\xfe", 400),
        (b"[" * 100_000, 400),
        (b'{"items": "text"}', 422),
        (b'{"items": [NaN]}', 422),
        (b'{"items": [[]]}', 422),
        (b'{"items": ["\\ud800"]}', 422),
        (b'{"items": [["a", "pair"]]}', 422),
        (b'{"items": [{"text": "a", "options": ["b", "c"]}]}', 422),
        (b'{"tasks": [{"data": {}}], "label_config": "\\ud800"}', 422),
        (json.dumps({"items": ["a"] * (limits.ITEMS_PER_REQUEST + 1)}).encode(), 422),
        (b" " * (limits.BODY_BYTES + 1), 413),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_refused(client, body, status):
    assert client.post("/predict", content=body, headers=JSON).status_code in (status, 422 if status == 400 else status)


@pytest.mark.parametrize("body", [{"items": [[1] * 99]}, {"items": [{"options": [1] * 99}]}, {"tasks": [1] * 99}])
def test_validation_stops_at_the_first_wrong_entry(body):
    with pytest.raises(pydantic.ValidationError) as caught:
        Asking.model_validate(body)
    assert caught.value.error_count() < 5


def test_a_body_of_unstated_length_is_limited_too(client):
    assert client.post("/predict", content=iter([b" " * limits.BODY_BYTES, b" "]), headers=JSON).status_code == 413


KEYS = st.sampled_from(["items", "tasks", "data", "label_config", "text", "text_pair", "mention", "options", "id"])
VALUES = st.recursive(st.none() | st.floats() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner))


@given(VALUES)
def test_no_json_gives_a_server_error(client, value):
    for body in (value, {"items": [value]}, {"tasks": [{"data": {"review": value}}], "label_config": CONFIG}):
        assert client.post("/predict", content=json.dumps(body), headers=JSON).status_code in (200, 422)


def test_the_token(trained):
    client = TestClient(app_for(fitted_model(trained), "name", "secret"))
    wrong = [{}, {"headers": {"Authorization": "Bearer other"}}, {"headers": {"Authorization": b"Basic \xe9"}}]
    right = [{"headers": {"Authorization": "Bearer secret"}}, {"auth": ("anyone", "secret")}]
    statuses = [client.post("/predict", json={"items": ["a"]}, **options).status_code for options in wrong + right]
    assert statuses == [401, 401, 401, 200, 200]
    assert [client.get(path).status_code for path in ("/health", "/card")] == [200, 401]


def test_waiting_requests_share_a_batch_and_a_full_queue_refuses_at_once(trained, reviews, monkeypatch):
    monkeypatch.setattr(limits, "ITEMS_WAITING", 5)
    batches, may_go_on, predict = [], threading.Event(), routes.records_by_request

    def slowly(model, requests):
        batches.append(len(requests))
        may_go_on.wait(30)
        return predict(model, requests)

    async def ask():
        transport = httpx.ASGITransport(app_for(fitted_model(trained), "name", None))
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
            tasks = []
            for text in reviews.texts[:7]:
                tasks.append(asyncio.create_task(client.post("/predict", json={"items": [text]})))
                while not batches:
                    await asyncio.sleep(0.01)
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            may_go_on.set()
            return await asyncio.gather(*tasks)

    monkeypatch.setattr(routes, "records_by_request", slowly)
    answers = asyncio.run(ask())
    assert ([each.status_code for each in answers], batches) == ([200] * 6 + [503], [1, 5])
    found = [each.json()["predictions"][0]["probabilities"]["pos"] for each in answers[:6]]
    assert found == pytest.approx(trained.predict_proba(reviews[:6])[:, 1], abs=1e-6)


def test_a_failure_is_logged_without_the_text(client, monkeypatch, caplog):
    monkeypatch.setattr(routes, "records_by_request", lambda model, requests: int(requests[0][0].item.text))
    assert client.post("/predict", json={"items": ["private words"]}).status_code == 500
    assert "ValueError" in caplog.text
    assert "private words" not in caplog.text


def test_label_studios_protocol(client, trained):
    assert client.post("/setup", json={"project": "1.2", "schema": CONFIG}).json() == {"model_version": "name"}
    assert "'neg', 'pos'" in client.post("/setup", json={"schema": CONFIG.replace("Pos", "Other")}).json()["detail"]
    ambiguous = CONFIG.replace('<Choice value="x"/>', '<Choice value="neg"/><Choice value="pos"/>')
    for config in (ambiguous, CONFIG.replace("<Text ", '<Text valueType="url" ')):
        assert client.post("/setup", json={"schema": config}).status_code == 422
    tasks = [{"id": 3, "data": {"review": "a good day"}}]
    (found,) = client.post("/predict", json={"tasks": tasks, "label_config": CONFIG, "params": {}}).json()["results"]
    assert found["result"] == [
        {"from_name": "tone", "to_name": "body", "type": "choices", "value": {"choices": ["Pos"]}}
    ]
    assert found["score"] == pytest.approx(trained.predict_proba(["a good day"]).max())


def test_label_studio_may_send_ten_thousand_tasks_with_their_annotations(client):
    annotation = {"result": [{"from_name": "tone", "value": {"choices": ["Pos"]}}], "created_username": "x" * 400}
    tasks = [{"annotations": [annotation] * 5, "data": {"review": text}} for text in ["a good day", "bad"] * 5000]
    tasks[2]["data"] = {}
    results = client.post("/predict", json={"tasks": tasks, "label_config": CONFIG}).json()["results"]
    assert results.pop(2) == []
    assert [each["result"][0]["value"]["choices"] for each in results[2:4]] == [
        results[1]["result"][0]["value"]["choices"],
        results[0]["result"][0]["value"]["choices"],
    ]
    assert (len(results), results[-1]["score"]) == (9999, pytest.approx(results[1]["score"], abs=0.01))


def test_only_tasks_may_be_large_and_within_their_own_limits(client, monkeypatch):
    long = "good " * (limits.BODY_BYTES // 4)
    body = {"tasks": [{"data": {"review": long}}], "label_config": CONFIG}
    assert client.post("/predict", json=body).status_code == 200
    assert client.post("/predict", json=body | {"items": [long]}).status_code == 413
    assert client.post("/setup", json=body).status_code == 413
    monkeypatch.setattr(limits, "VALUES_WITH_TASKS", 100)
    assert client.post("/predict", json=body | {"more": [[]] * 100}).status_code == 413
    monkeypatch.setattr(limits, "BYTES_WITH_TASKS", len(long))
    assert client.post("/predict", content=iter([json.dumps(body).encode()]), headers=JSON).status_code == 413


def test_the_version_follows_the_models_content(saved, model_copy, reviews, nli_checkpoint):
    version = with_fingerprint(saved, "cpu")[1]
    assert with_fingerprint(model_copy, "cpu")[1] == version
    model = uneven.load(model_copy)
    assert with_fingerprint(model, "cpu")[1] == with_fingerprint(model, "cpu")[1]
    uneven.Classifier(encoder="characters").fit(reviews).save(model_copy)
    assert len({version, *(with_fingerprint(each, "cpu")[1] for each in (model_copy, nli_checkpoint))}) == 3


def test_a_port_in_use_is_named(cli, saved):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Change --host or --port" in cli("serve", saved, "--port", taken.getsockname()[1], code=2).err


def test_on_sigterm_it_finishes_what_it_has_accepted(start, saved):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    process = start("serve", saved, "--port", address[1])
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{address[1]}", trust_env=False, timeout=60) as client:
            while not is_up(client):
                assert process.is_alive()
                time.sleep(0.1)
            body = b'{"items": ["a good day"]}'
            with socket.create_connection(address) as slow:
                head = ["POST /predict HTTP/1.1", "Host: x", "Content-Type: application/json", "Expect: 100-continue"]
                slow.sendall("\r\n".join([*head, f"Content-Length: {len(body)}", "", ""]).encode())
                assert b"100 Continue" in slow.recv(1000)
                process.terminate()
                time.sleep(0.5)
                slow.sendall(body)
                assert b'"label": "pos"' in slow.makefile("rb").read()
        process.join(30)
        assert process.exitcode == 0
    finally:
        process.kill()


def test_metrics_count_requests_and_items_and_hold_no_text(trained, monkeypatch, caplog):
    answers = [{"label": "pos", "decided": True}, {"label": "pos", "reason": "unsure"}, {"label": "a secret option"}]
    monkeypatch.setattr(routes, "records_by_request", lambda model, requests: [answers])
    with TestClient(app_for(fitted_model(trained), "name", "key"), headers={"Authorization": "Bearer key"}) as client:
        with errors_only():
            client.post("/predict", json={"items": ["secret"] * 3})
            client.post("/predict", json={"items": [["secret", "pair"]]})
            client.get("/secret")
            assert client.get("/metrics", headers={"Authorization": "secret"}).status_code == 401
        page = client.get("/metrics").text
    samples = (sample for family in text_string_to_metric_families(page) for sample in family.samples)
    found = {
        (sample.name, *(value for key, value in sample.labels.items() if key != "question")): sample.value
        for sample in samples
    }
    assert (
        found.items()
        >= {
            ("uneven_requests_total", "/predict", "200"): 1,
            ("uneven_requests_total", "/predict", "422"): 1,
            ("uneven_requests_total", "other", "404"): 1,
            ("uneven_request_seconds_count", "/predict"): 2,
            ("uneven_items_waiting",): 0,
            ("uneven_items_total",): 3,
            ("uneven_labels_total", "pos"): 2,
            ("uneven_undecided_total", "unsure"): 1,
        }.items()
    )
    refusals = [record.args[:2] for record in caplog.records if record.name == "uneven.refusals"]
    assert refusals == [("/predict", 422), ("other", 404), ("/metrics", 401)]
    assert "secret" not in page + "".join(each.message for each in caplog.records if each.name.startswith("uneven"))


@pytest.mark.parametrize(
    "sent",
    [b"", b"GET /health HTTP/1.1\r\nHost: x\r\n\r\nGET /hea", b"GET /openapi.json HTTP/1.1\r\nHost: x\r\n\r\n" * 1500],
    ids=["nothing", "half a second request", "requests whose answers it does not read"],
)
def test_a_silent_client_loses_its_connection(trained, monkeypatch, sent):
    monkeypatch.setattr(limits, "SECONDS_TO_WAIT", 0.3)
    app = app_for(fitted_model(trained), "name", None)
    server = uvicorn.Server(uvicorn.Config(app, http=WithDeadlines, log_config=None, timeout_keep_alive=600))

    def comes_to(connections):
        for _ in range(2000):
            if len(server.server_state.connections) == connections:
                return True
            time.sleep(0.01)
        return False

    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as silent:
        silent.sendall(sent)
        running = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        running.start()
        try:
            assert comes_to(1)
            assert comes_to(0)
        finally:
            server.should_exit = True
            running.join(10)


def is_up(client):
    try:
        return client.get("/health").is_success
    except httpx.TransportError:
        return False
