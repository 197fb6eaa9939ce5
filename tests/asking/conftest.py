"""A mock of an OpenAI-compatible endpoint on 127.0.0.1. No test here calls a real LLM, except test_ollama.py."""

import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import uneven


class Mock(ThreadingHTTPServer):
    """`reply` is given each call. It returns the LLM's text, a whole choice, or a status with a body and headers."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.calls = f"http://127.0.0.1:{self.server_port}/v1", []
        self.reply = lambda call: '{"neg": 10, "pos": 90}' if "good" in call.text else '{"neg": 80, "pos": 20}'
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @staticmethod
    def completion(choice):
        choice = {"message": {"content": choice}, "finish_reason": "stop"} if isinstance(choice, str) else choice
        return {"model": "mock-1", "choices": [choice], "usage": {"prompt_tokens": 50, "completion_tokens": 7}}

    @staticmethod
    def error(status, message, code=None, **headers):
        return status, {"error": {"message": message, "code": code}}, headers

    def handle_error(self, request, address):
        """A killed client is no fault of the mock's."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        system, text = (message["content"] for message in body["messages"])
        call = SimpleNamespace(body=body, system=system, text=text, headers=self.headers, time=time.monotonic())
        call.repeats = sum(earlier.text == text for earlier in self.server.calls)
        self.server.calls.append(call)
        reply = self.server.reply(call)
        if reply is None:
            return  # the connection drops
        status, content, headers = reply if isinstance(reply, tuple) else (200, Mock.completion(reply), {})
        self.send_response(status)
        for name, value in ({"content-type": "application/json", "retry-after-ms": 1} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write((content if isinstance(content, str) else json.dumps(content)).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def _no_settings_of_the_user(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "UNEVEN_LLM_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def make_mock():
    servers = []
    yield lambda: servers.append(Mock()) or servers[-1]
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def mock(make_mock):
    return make_mock()


@pytest.fixture
def output(tmp_path):
    return tmp_path / "answers.jsonl"


@pytest.fixture
def lines(output):
    return lambda path=output: [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.fixture
def ask(mock, output):
    def ask(data=("good", "bad"), **options):
        classes = {} if "guideline" in options else {"classes": ["neg", "pos"]}
        return uneven.ask(data, **{"llm": "mock", "endpoint": mock.url, "output": output} | classes | options)

    return ask
