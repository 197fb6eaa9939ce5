"""`ask` against a real Ollama, if `UNEVEN_OLLAMA` names its executable.

The server is started on 127.0.0.1 with a scratch folder. Its model is far too small to answer well, so these tests
check the protocol and not the answers.
"""

import math
import os
import socket
import subprocess
import time

import httpx
import pytest
from huggingface_hub import snapshot_download

from uneven import UnevenError
from uneven.asking.endpoint import Endpoint
from uneven.asking.prompts import Prompts
from uneven.asking.replies import reply_in
from uneven.data.guideline import Guideline
from uneven.data.question import Question
from uneven.data.types import Item

pytestmark = pytest.mark.skipif(not os.environ.get("UNEVEN_OLLAMA"), reason="UNEVEN_OLLAMA does not name ollama")


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    home, program = tmp_path_factory.mktemp("ollama"), os.environ["UNEVEN_OLLAMA"]
    files = {"allow_patterns": ["*.json", "*.safetensors"], "ignore_patterns": "*/*"}
    snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", local_dir=home / "weights", **files)
    (home / "Modelfile").write_text("FROM ./weights\nPARAMETER num_thread 1\nPARAMETER num_ctx 1024\n")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    settings = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    with (home / "log").open("w") as log, subprocess.Popen([program, "serve"], env=settings, stderr=log) as server:
        try:
            for _ in range(120):
                try:
                    httpx.get(f"http://{host}", trust_env=False, timeout=60)
                    break
                except httpx.ConnectError:
                    time.sleep(0.5)
            subprocess.run([program, "create", "smol"], cwd=home, env=settings, check=True, capture_output=True)
            yield {"endpoint": f"http://{host}/v1", "llm": "smol"}
        finally:
            server.terminate()


def test_samples_keep_to_the_schema(ask, ollama, lines):
    asked = ask(["What a lovely day!"], answers="samples", **ollama)
    assert (asked.gaps, asked.models) == ({}, ["smol"])
    assert asked.prompt_tokens > asked.completion_tokens > 0
    assert sum(lines()[0]["llm"].values()) == pytest.approx(1)


def test_log_probabilities_are_found(ollama, monkeypatch):
    monkeypatch.setattr("uneven.asking.replies._LEAST_MASS", 1e-9)  # this model would rather echo the item
    prompts = Prompts("smol", "logprobs", Guideline((Question(classes=("neg", "pos")),)), ("text",))
    ((request,),) = prompts.requests(Item("What a lovely day!")).values()
    completion = Endpoint(ollama["endpoint"]).complete(prompts.body(request))
    first = completion.choices[0].logprobs.content[0]
    assert len(first.top_logprobs) == 20
    assert 0.5 < sum(math.exp(token.logprob) for token in first.top_logprobs) <= 1.001
    assert 0 < reply_in(completion, request, prompts).answers[0][0] < 1


def test_a_text_past_the_context_is_a_gap_though_ollama_answers(ask, ollama):
    assert ask(["so good " * 700], **ollama).gaps == {"too long": 1}


@pytest.mark.parametrize(("wrong", "message"), [("llm", "does not have the model"), ("endpoint", "often ends in /v1")])
def test_a_wrong_name_is_explained(ask, ollama, wrong, message):
    with pytest.raises(UnevenError, match=message):
        ask(**ollama | {wrong: ollama[wrong] + "x"})
