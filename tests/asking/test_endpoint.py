"""The faults of real endpoints, and where texts and keys may go."""

import logging
import socket
import traceback
from urllib.parse import urlsplit

import pytest

from uneven import UnevenError
from uneven.asking.endpoint import _gets_openai_key

SPLIT = '{"neg": 10, "pos": 90}'
TEXTS = [f"good {number}" for number in range(30)]


@pytest.mark.parametrize(
    ("error", "message"),
    [
        ((401, "Incorrect API key provided."), "wants a key. Set UNEVEN_LLM_KEY"),
        ((404, "The model `mock` does not exist.", "model_not_found"), "does not have the model 'mock'"),
        ((404, "model 'mock' not found"), "does not have the model 'mock'"),
        ((404, "404 page not found"), "often ends in /v1"),
        ((429, "You exceeded your current quota.", "insufficient_quota"), "quota or credit is used up"),
        ((403, "You are not allowed to request logprobs from this model"), "no log-probabilities.*--answers stated"),
        ((400, "Something else."), "could not answer.*Something else"),
        ((200, "A page, and no completion"), "gave no chat completion"),
    ],
)
def test_a_fault_of_the_whole_run_stops_it_after_one_request(ask, mock, output, error, message):
    mock.reply = lambda call: mock.error(*error)
    with pytest.raises(UnevenError, match=message):
        ask(TEXTS)
    assert len(mock.calls) == 1
    assert not list(output.parent.iterdir())


@pytest.mark.parametrize(
    ("error", "reason", "calls"),
    [
        ((400, "This model's maximum context length is 8192 tokens.", "context_length_exceeded"), "too long", 1),
        ((400, "the request exceeds the available context size, try increasing it"), "too long", 1),
        ((429, "Request too large for mock on tokens per min."), "too long", 1),
        ((400, "The response was filtered.", "content_filter"), "refused", 2),
    ],
)
def test_a_fault_of_one_item_is_a_gap(ask, mock, lines, error, reason, calls):
    mock.reply = lambda call: mock.error(*error) if "bad" in call.text else SPLIT
    assert ask(["bad", "good"]).gaps == {reason: 1}
    assert [(line["llm"], line.get("reason")) for line in lines()] == [(None, reason), ({"neg": 0.1, "pos": 0.9}, None)]
    assert len(mock.calls) == calls + 1


def test_refused_parameters_are_dropped_once_and_for_all(ask, mock):
    refusals = {
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "temperature": "Unsupported value: 'temperature' does not support 0 with this model.",
        "response_format": "'response_format' of type 'json_schema' is not supported with this model.",
    }
    mock.reply = lambda call: next(
        (mock.error(400, text) for name, text in refusals.items() if name in call.body), SPLIT
    )
    assert ask(TEXTS).answered_items == 30
    assert len(mock.calls) == 33
    assert mock.calls[0].body["response_format"]["json_schema"]["schema"]["required"] == ["neg", "pos"]
    assert set(mock.calls[-1].body) == {"model", "messages", "max_completion_tokens"}


def test_fewer_log_probabilities_are_tried_once(ask, mock):
    mock.reply = lambda call: mock.error(400, "Invalid value for 'top_logprobs'.")
    with pytest.raises(UnevenError, match="no log-probabilities"):
        ask(answers="logprobs")
    assert [call.body["top_logprobs"] for call in mock.calls] == [20, 5]


def test_a_model_that_thinks_first_gets_room_for_it(ask, mock):
    cut = {"message": {"content": "<think>Well"}, "finish_reason": "length"}
    mock.reply = lambda call: cut if call.body["max_tokens"] < 2000 else SPLIT
    found = ask(TEXTS)
    assert (found.gaps, found.requests) == ({}, 31)


def test_a_short_outage_is_outlasted(ask, mock):
    mock.reply = lambda call: mock.error(503, "Overloaded.") if call.repeats < 3 else SPLIT
    assert (ask().answered_items, len(mock.calls)) == (2, 8)


def test_after_a_429_every_request_waits_as_told_and_the_pace_drops(ask, mock):
    mock.reply = lambda call: mock.error(429, "Rate limit.", retry_after=0.3) if len(mock.calls) == 2 else SPLIT
    assert ask(TEXTS[:8], concurrency=1).answered_items == 8
    assert mock.calls[2].time - mock.calls[1].time >= 0.3
    assert mock.calls[-1].time - mock.calls[1].time >= 0.3 + 0.09  # six pauses, the first of 20 ms


def test_an_endpoint_that_is_not_running(ask):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UnevenError, match=r"Cannot reach 127.0.0.1.*refused"):
            ask(endpoint=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")


def test_texts_go_only_to_the_endpoint_that_was_named(ask, mock, make_mock, monkeypatch):
    other = make_mock()
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    mock.reply = lambda call: (307, "", {"location": f"{other.url}/chat/completions"})
    with pytest.raises(UnevenError, match="status 307"):
        ask()
    assert (len(mock.calls), other.calls) == (1, [])


def test_there_is_no_default_endpoint(ask, monkeypatch):
    monkeypatch.setattr("openai.OpenAI", None)  # so that a failure of this test could send nothing
    with pytest.raises(UnevenError, match="Name the endpoint"):
        ask(endpoint=None)


def test_which_key_is_sent(ask, mock, monkeypatch, tmp_path):
    def headers(name):
        ask(["good"], output=tmp_path / f"{name}.jsonl")
        return mock.calls[-1].headers

    for variable in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(variable, "made-up")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: made-up")
    assert "made-up" not in str(headers("other"))
    monkeypatch.setenv("OPENAI_BASE_URL", mock.url + "/")
    assert headers("named")["authorization"] == "Bearer made-up"
    monkeypatch.setenv("UNEVEN_LLM_KEY", "own\n")
    assert headers("own")["authorization"] == "Bearer own"


def test_only_openai_counts_as_openai():
    addresses = ["https://api.openai.com", "http://api.openai.com", "https://api.openai.com.example", "https://example"]
    assert [_gets_openai_key(urlsplit(address)) for address in addresses] == [True, False, False, False]


def test_an_echoed_key_reaches_no_file_log_or_error(ask, mock, monkeypatch, caplog, tmp_path):
    key = "made-up" + "-key"
    monkeypatch.setenv("UNEVEN_LLM_KEY", key)
    replies = {"good": SPLIT, "odd": f"Your key is {key}", "bad": mock.error(401, f"Incorrect key: {key}")}
    mock.reply = lambda call: replies[call.text.split()[1]]
    with caplog.at_level(logging.DEBUG), pytest.raises(UnevenError, match=r"refused the key.*\[key\]") as error:
        ask(list(replies), concurrency=1)
    assert "Your key is [key]" in caplog.text
    files = b"".join(path.read_bytes() for path in tmp_path.iterdir()).decode("latin-1")
    assert key not in caplog.text + "".join(traceback.format_exception(error.value)) + files


@pytest.mark.parametrize("form", ["http://me:made-up@{}/v1", "http://{}/v1?key=made-up", "{}/made-up"])
def test_a_key_in_the_address_is_refused_and_not_repeated(ask, mock, form):
    with pytest.raises(UnevenError, match="A key goes in UNEVEN_LLM_KEY") as error:
        ask(endpoint=form.format(f"127.0.0.1:{mock.server_port}"))
    assert "made-up" not in str(error.value)
