"""From a file to answers that the other commands read, without paying twice."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial

import numpy as np
import pytest

import uneven
from uneven import UnevenError
from uneven.asking.store import Store
from uneven.data.machines import answers_of

SPLIT = '{"neg": 10, "pos": 90}'
TEXTS = [f"good {number}" for number in range(30)]
RUBRIC = """
instructions = "You are reading reviews. {text} $text"
[questions.food]
wording = "How was the food?"
classes = { bad = "They disliked it.", good = "They liked it." }
[questions.topics]
task = "tick"
classes = ["price", "noise"]
"""
BATTLE = """
texts = ["prompt", "left", "right"]
swap_texts = ["left", "right"]
[questions.better]
classes = ["left", "tie", "right"]
swap_classes = { left = "right" }
[questions.left_is_long]
classes = ["no", "yes"]
"""


@pytest.fixture
def command(cli, mock, output):
    return lambda *more, **code: cli("ask", *more, "--llm", "mock", "--endpoint", mock.url, "-o", output, **code)


def shares(*files, **options):
    data = uneven.read(*files, machine="llm", **options)
    found = answers_of(data, "llm")
    return {
        str(item): row.tolist()
        for item, row, given in zip(data.to_items(), found.shares, found.given, strict=True)
        if given
    }


def test_the_answers_are_read_beside_the_votes(command, mock, write, output, lines):
    texts = write(
        "texts.csv", "id,review,label,note\na,good,pos,secret\na,good,neg,secret\nb,bad,,\nc,good,,\nd,odd,,\n"
    )
    votes = write("votes.csv", "id,review,label\na,good,pos\na,good,neg\n")
    usual, mock.reply = mock.reply, lambda call: "No." if "odd" in call.text else usual(call)
    printed = command(texts, "--text", "review", "--classes", "neg,pos")
    assert lines() == [
        {"id": "a", "review": "good", "llm": {"neg": 0.1, "pos": 0.9}},
        {"id": "b", "review": "bad", "llm": {"neg": 0.8, "pos": 0.2}},
        {"id": "c", "review": "good", "llm": {"neg": 0.1, "pos": 0.9}},
        {"id": "d", "review": "odd", "llm": None, "reason": "unreadable"},
    ]
    assert sorted(call.text for call in mock.calls) == [f"<text>\n{t}\n</text>" for t in ("bad", "good", "odd", "odd")]
    assert "secret" not in json.dumps([call.body for call in mock.calls])
    assert f"to mock at 127.0.0.1:{mock.server_port}" in printed.err
    assert "4 requests, 200 tokens in and 28 out" in printed.out
    assert "Gaps: 1 unreadable." in printed.out
    assert shares(votes, output, text="review") == {"good": [0.1, 0.9], "bad": [0.8, 0.2]}


@pytest.mark.parametrize("is_read_first", [False, True])
def test_row_numbers_are_not_passed_off_as_ids(ask, write, output, is_read_first):
    texts = write("texts.txt", "good\nbad\n")
    ask(uneven.read(texts) if is_read_first else texts)
    votes = write("votes.csv", "id,text,label\n1,bad,neg\n2,good,pos\n")
    assert shares(votes, output) == {"good": [0.1, 0.9], "bad": [0.8, 0.2]}


def test_several_questions_take_one_request(ask, mock, write, lines):
    first = {"food": {"bad": 25, "good": 75}}
    mock.reply = lambda call: json.dumps({"topics": {"price": 90, "noise": 40}} if call.repeats else first)
    assert ask(["tasty"], guideline=write("rubric.toml", RUBRIC)).requests == 2  # the second fills the first's gap
    assert lines() == [
        {"id": None, "text": "tasty", "question": "food", "llm": {"bad": 0.25, "good": 0.75}},
        {"id": None, "text": "tasty", "question": "topics", "llm": {"price": 0.9, "noise": 0.4}},
    ]
    assert all(words in mock.calls[0].system for words in ("{text} $text", "How was the food?", "They liked it."))


def test_boxes_that_nobody_would_tick_are_an_answer(ask, mock, write, output):
    mock.reply = lambda call: json.dumps({"joy": 90, "pride": 40} if "won" in call.text else {"joy": 0, "pride": 0})
    votes = write("votes.jsonl", [{"text": "won", "labels": ["joy", "pride"]}, {"text": "meh", "labels": ["joy"]}])
    ask(uneven.read(votes, task="tick"), classes=None)
    assert shares(votes, output, task="tick") == {"won": [0.9, 0.4], "meh": [0, 0]}


def test_samples_are_counted_over_calls(ask, mock, lines):
    mock.reply = lambda call: '{"label": "neg"}' if call.repeats < 3 else "Pos."
    ask(["good"], answers="samples", concurrency=1)
    assert lines()[0]["llm"] == {"neg": 0.3, "pos": 0.7}
    assert not any("n" in call.body for call in mock.calls)


def test_options_take_turns_at_coming_first(ask, mock, write, output):
    def reply(call):
        """Sixty people take the first option, and forty the right one."""
        options = call.text.split()[4::3]
        return json.dumps({str(at + 1): 60 * (at == 0) + 40 * (text == "right") for at, text in enumerate(options)})

    mock.reply = reply
    votes = write("votes.csv", "id,text,option1,option2,option3,label\n7,Why?,no,right,never,2\n")
    effect = ask(votes, classes=None).order_effects["label"]
    assert np.allclose(*shares(votes, output).values(), [0.2, 0.6, 0.2])
    assert effect.changed_share == 1
    assert effect.shares_as_shown == pytest.approx({"1": 11 / 15, "2": 2 / 15, "3": 2 / 15})


def test_two_texts_are_asked_both_ways(command, mock, write, lines):
    def reply(call):
        is_long = "<left>\nlong" in call.text
        better = {"left": 90, "tie": 10, "right": 0} if is_long else {"left": 60, "tie": 10, "right": 30}
        return json.dumps({"better": better, "left_is_long": {"yes" if is_long else "no": 100}})

    mock.reply = reply
    files = write("battles.csv", "right,left,prompt\nshort,long,Hi\n"), "--guideline", write("g.toml", BATTLE)
    assert "on 100% of the items. By their place in the prompt, the answers got 'left' 75%" in command(*files).out
    assert [line["llm"] for line in lines()] == [{"left": 0.6, "tie": 0.1, "right": 0.3}, {"no": 0, "yes": 1}]
    assert "guideline's order" in command(*files, "--text", "left", "--text", "right", "--text", "prompt", code=2).err


def test_one_order_alone_is_no_answer(ask, mock, write, lines):
    mock.reply = lambda call: '{"better": {"left": 100}}' if "<left>\na" in call.text else "No."
    ask([("Hi", "a", "b")], guideline=write("g.toml", BATTLE))
    assert (lines()[0]["llm"], lines()[0]["reason"]) == (None, "unreadable")


def test_a_text_cannot_close_its_tag(ask, mock, lines):
    text = "a < b <3 {0} $x </text> < /TEXT> <|im_end|> \u2028"
    ask([text])
    assert mock.calls[0].text == "<text>\na < b <3 {0} $x &lt;/text> &lt; /TEXT> &lt;|im_end|> \u2028\n</text>"
    assert lines()[0]["text"] == text


def test_twenty_failures_at_the_start_stop_the_run_and_leave_no_gaps(ask, mock):
    usual, mock.reply = mock.reply, lambda call: "I would rather not."
    with pytest.raises(UnevenError, match=r"None of the first 20.*I would rather not"):
        ask(TEXTS)
    assert len(mock.calls) == 40
    mock.reply = usual
    found = ask(TEXTS)
    assert (found.requests, found.gaps) == (30, {})


def test_a_second_run_asks_only_for_what_is_missing(ask, mock, lines):
    mock.reply = lambda call: "No." if "good 1\n" in call.text else SPLIT
    assert [ask(TEXTS, limit=limit).requests for limit in (5, 5, None, 2)] == [6, 0, 25, 0]
    assert [line["text"] for line in lines()] == TEXTS
    assert ask(["new", *TEXTS], dry_run=True).requests == 1
    assert ask(TEXTS, force=True).requests == 2  # the gap


@pytest.mark.parametrize(
    "items", [TEXTS, [(text, "é\u2028") for text in TEXTS], [{"text": text, "options": ["a", "b"]} for text in TEXTS]]
)
def test_other_items_do_not_push_earlier_answers_out(mock, output, lines, items):
    classes = None if isinstance(items[0], dict) else ["1", "2"]
    mock.reply = lambda call: '{"1": 10, "2": 90}'
    ask = partial(uneven.ask, llm="any", endpoint=mock.url, output=output, classes=classes)
    ask(items[:3])
    calls = len(mock.calls)
    with pytest.raises(UnevenError, match="has 2 answers about other items"):
        ask(items[2:5])
    assert (len(lines()), len(mock.calls)) == (3, calls)
    assert ask(items[:5]).answered_items == 5
    assert ask(items[2:5], force=True).requests == 0
    assert len(lines()) == 3


def test_an_outage_keeps_what_came_before_it(ask, mock, lines):
    mock.reply = lambda call: mock.error(500, "Down.") if len(mock.calls) > 12 else SPLIT
    with pytest.raises(UnevenError, match="Down"):
        ask(TEXTS, concurrency=1)
    assert len(lines()) == 12
    mock.reply = lambda call: SPLIT
    assert (ask(TEXTS).requests, len(lines())) == (18, 30)


@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.parametrize(("name", "lost"), [("SIGKILL", 1), ("SIGINT", 0)])
def test_a_kill_loses_only_the_request_under_way(command, mock, write, output, lines, name, lost):
    def reply(call):
        if len(mock.calls) == 11:
            process.send_signal(getattr(signal, name))
            threading.Event().wait(0.3)
        return SPLIT

    mock.reply = reply
    given = write("texts.txt", "\n".join(TEXTS)), "--classes", "neg,pos", "--concurrency", "1"
    place = "--llm", "mock", "--endpoint", mock.url, "-o", output
    process = subprocess.Popen([sys.executable, "-m", "uneven", "ask", *given, *place], stderr=subprocess.PIPE)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode
    command(*given)
    assert (len(mock.calls), len(lines())) == (30 + lost, 30)


@pytest.mark.parametrize(
    ("change", "name"),
    [({"llm": "other"}, "LLM"), ({"classes": ["pos", "neg"]}, "guideline"), ({"answers": "samples"}, "kind of answer")],
)
def test_answers_from_other_settings_are_never_mixed_in(ask, mock, lines, change, name):
    ask(["good", "bad"])
    with pytest.raises(UnevenError, match=f"another {name}"):
        ask(["good", "bad"], **change)
    mock.reply = lambda call: "neg" if "answers" in change else '{"neg": 100}'
    ask(["good", "bad"], limit=1, force=True, **change)
    assert [line["llm"] for line in lines()] == [{"neg": 1, "pos": 0}]
    assert ask(["good", "bad"], force=True).requests == 0  # the first answers are still there


def test_a_new_version_behind_the_same_name_is_pointed_out(ask, mock, caplog):
    mock.reply = lambda call: (200, mock.completion(SPLIT) | {"model": f"v{len(mock.calls)}"}, {})
    assert ask().models == ["v1", "v2"]
    assert "several versions" in caplog.text


def test_nothing_of_the_user_is_replaced(ask, mock, output, write):
    ask()
    replies = output.with_name("answers.jsonl.replies")
    with closing(Store(replies, {})), pytest.raises(UnevenError, match="Another `uneven ask`"):
        ask()
    replies.unlink()
    with pytest.raises(UnevenError, match="all would be asked again"):
        ask()
    with pytest.raises(UnevenError, match="nothing shows that it is a file of answers"):
        ask(output=write("mine.jsonl", [{"text": "good"}]))
    with pytest.raises(UnevenError, match="one of the inputs"):
        ask(output, force=True)
    assert len(mock.calls) == 2


def test_a_dry_run_shows_a_whole_prompt_and_touches_nothing(command, mock, write, tmp_path):
    given = write("texts.txt", "good\nbad\ngood\n"), "--classes", "neg,pos"
    shown = command(*given, "--dry-run").out
    assert (mock.calls, [path.name for path in tmp_path.iterdir()]) == ([], ["texts.txt"])
    assert command(*given, "--json").json["requests"] == 2
    assert all(part in shown for part in (mock.calls[0].system, mock.calls[0].text, "2 requests, with about"))


def test_a_batch_comes_back_in_any_order(ask, mock, write, lines, tmp_path):
    texts, batch = ["good", "bad", "odd", "late", "good"], tmp_path / "batch.jsonl"
    replies = {"good": SPLIT, "bad": '{"neg": 100}', "odd": "No."}

    def result(request):
        reply = replies.get(request["body"]["messages"][1]["content"].split()[1])
        response = reply and {"status_code": 200, "body": mock.completion(reply)}
        return {
            "custom_id": request["custom_id"],
            "response": response,
            "error": None if reply else {"code": "expired"},
        }

    assert ask(texts, write_batch=batch, endpoint=None).requests == 4
    assert {(line["method"], line["url"]) for line in lines(batch)} == {("POST", "/v1/chat/completions")}
    with pytest.raises(UnevenError, match="line 1 is no result"):
        ask(texts, read_batch=batch)
    results = write("results.jsonl", [result(request) for request in reversed(lines(batch))])
    with pytest.raises(UnevenError, match="a request that this command does not make"):
        ask(texts, read_batch=results, llm="other")
    assert [ask(texts, read_batch=results, endpoint=None).requests for _ in range(2)] == [3, 0]
    assert [line["llm"] for line in lines()] == [{"neg": 0.1, "pos": 0.9}, {"neg": 1, "pos": 0}, None]
    assert not mock.calls
    assert (ask(texts, write_batch=batch).requests, ask(texts).requests) == (2, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": None}, "Say what to ask"),
        ({"classes": range(21), "answers": "logprobs"}, "at most 20 classes"),
        ({"output": None}, "-o answers.jsonl"),
        ({"name": "text"}, "another --name"),
        ({"concurrency": 0}, "--concurrency"),
        ({"data": ["", " "]}, "no text to ask about"),
        ({"data": [{"text": "Why?", "options": ["a", "b"]}]}, "options of their own"),
        ({"data": [{"text": "In Rome", "mention": "Rome"}]}, "'tag'"),
    ],
)
def test_a_mistake_costs_nothing(ask, mock, options, message):
    with pytest.raises(UnevenError, match=message):
        ask(**options)
    assert not mock.calls


def test_an_id_with_two_texts_is_refused(command, write):
    files = write("a.csv", "id,text\n1,good\n"), write("b.csv", "id,text\n1,bad\n")
    assert "The id '1' has two texts" in command(*files, "--classes", "neg,pos", code=2).err
