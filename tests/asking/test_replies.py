"""Replies as LLMs write them, without a server."""

import math

import pytest

from uneven import UnevenError
from uneven.asking.prompts import Prompts, Request
from uneven.asking.replies import Completion, reply_in
from uneven.data.guideline import Guideline
from uneven.data.question import Question

TONE = Question("tone", classes=("neg", "meh", "pos"))
BOXES = Question("topics", "tick", ("food", "price"))


def answers(kind, choice, questions=(TONE,), message="", **more):
    choice = {"message": {"content": choice}} if isinstance(choice, str) else choice
    prompts = Prompts("llm", kind, Guideline(questions), ("text",))
    found = reply_in(Completion(choices=[choice], **more), Request("", message, 0), prompts).answers
    return [answer if isinstance(answer, str) else pytest.approx(answer) for answer in found]


def tokens(*parts):
    """Each part is a token, or the alternatives for one with the sampled one first."""
    parts = [{part: 1} if isinstance(part, str) else part for part in parts]
    tops = [[{"token": token, "logprob": math.log(p) if p else -9999} for token, p in part.items()] for part in parts]
    text = "".join(top[0]["token"] for top in tops)
    return {"message": {"content": text}, "logprobs": {"content": [top[0] | {"top_logprobs": top} for top in tops]}}


@pytest.mark.parametrize(
    "text",
    [
        '{"neg": 30, "meh": 0, "pos": 70}',
        '{"pos": 70, "neg": 30}',
        '{"Neg": "30%", "**meh**": 0, "POS.": 70}',
        '{"neg": 0.3, "meh": 0, "pos": 0.7}',
        '{"neg": 33, "meh": 0, "pos": 77}',
        '{"tone": {"neg": 30, "meh": 0, "pos": 70}}',
        'Sure!\n```json\n{"neg": 30, "meh": 0, "pos": 70}\n```\nHope that helps.',
        '<think>Perhaps {"neg": 100}?</think>\n{"neg": 30, "meh": 0, "pos": 70}',
        'Perhaps {"neg": 100}?</think>{"neg": 30, "meh": 0, "pos": 70}',
    ],
)
def test_a_stated_split_is_read_however_it_is_dressed(text):
    assert answers("stated", text) == [[0.3, 0, 0.7]]


@pytest.mark.parametrize(
    "text",
    [
        "I cannot help with that.",
        "pos",
        '{"pos": 70}',
        '{"neg": 0, "meh": 0, "pos": 0}',
        '{"neg": 100, "meh": 100, "pos": 100}',
        '{"neg": -10, "meh": 10, "pos": 100}',
        '{"neg": NaN, "meh": 10, "pos": 90}',
        '{"neg": false, "meh": false, "pos": true}',
        '{"neg": 30, "angry": 5, "pos": 65}',
        '{"neg": 30, "NEG": 5, "pos": 70}',
        'The text says {"pos": 100}, but I say {"neg": 100}',
        '{"neg": ' * 5000 + "}",
    ],
    ids=range(12),
)
def test_what_is_no_split_is_a_gap(text):
    assert answers("stated", text) == ["unreadable"]


@pytest.mark.parametrize(
    ("choice", "reason"),
    [
        ({"message": {"content": None, "refusal": "No."}}, "refused"),
        ({"finish_reason": "content_filter"}, "refused"),
        ({"message": {"content": 'Maybe {"pos": 100}, or'}, "finish_reason": "length"}, "cut"),
        ({"message": {"content": ""}, "finish_reason": "length"}, "cut"),
        ({"message": {"content": " "}}, "empty"),
        ({"message": {"content": '<think>{"pos": 100}'}}, "empty"),
    ],
)
def test_a_gap_has_its_reason(choice, reason):
    assert answers("stated", choice) == [reason]


def test_a_prompt_that_the_server_cut_in_silence_is_a_gap():
    found = [
        answers("stated", '{"pos": 100}', message="word " * n, usage={"prompt_tokens": 4096}) for n in (3000, 5000)
    ]
    assert found == [[[0, 0, 1]], ["too long"]]


def test_each_question_stands_or_falls_alone():
    both = (TONE, BOXES)
    assert answers("stated", '{"tone": {"pos": 100}, "topics": {"food": 1, "price": 0}}', both) == [
        [0, 0, 1],
        [0.01, 0],
    ]
    assert answers("stated", '{"topics": {"food": 0.9, "price": 0.8}}', both) == ["unreadable", [0.9, 0.8]]
    assert answers("stated", '{"tone": {"pos": 100}, "topics": {"food": 90}}', both) == [[0, 0, 1], "unreadable"]
    assert answers("samples", '{"tone": "meh", "topics": []}', both) == [[0, 1, 0], [0, 0]]
    assert answers("samples", '{"tone": ["meh"], "topics": ["price"]}', both) == ["unreadable", [0, 1]]


@pytest.mark.parametrize(("text", "answer"), [("Answer: **Pos**.", [0, 0, 1]), ("not pos", "unreadable")])
def test_a_sample_may_be_a_bare_class(text, answer):
    assert answers("samples", text) == [answer]


@pytest.mark.parametrize("before", [[], ["**"], ["Answer", ":"], ["<think>", "B", "?", "</think>", "\n"]])
def test_the_variants_of_a_token_add_up(before):
    alternatives = {" C": 0.4, "c": 0.1, "pos": 0.1, "A": 0.2, "The": 0.2, "B": 0}
    assert answers("logprobs", tokens(*before, alternatives)) == [[0.25, 0, 0.75]]


@pytest.mark.parametrize("parts", [[{"Sorry": 0.9, "A": 0.1}], [{"A": 0.9, "C": 0.1}, " review", " like"], ["..."]])
def test_tokens_that_are_no_answer_are_a_gap(parts):
    assert answers("logprobs", tokens(*parts)) == ["unreadable"]


def test_each_question_and_box_has_a_token_of_its_own():
    reply = tokens("1", ":", {" B": 0.75, " A": 0.25}, "\n2:", {" N": 0.9, " Yes": 0.1}, "\n3: ", {"Y": 0.6, "N": 0.4})
    assert answers("logprobs", reply, (TONE, BOXES)) == [[0.25, 0.75, 0], [0.1, 0.6]]


def test_classes_of_one_character_are_their_own_tokens():
    assert answers("logprobs", tokens({"A": 0.8, "B": 0.2}), (Question(classes=("B", "A")),)) == [[0.2, 0.8]]


def test_a_server_that_leaves_log_probabilities_out_stops_the_run():
    with pytest.raises(UnevenError, match="without log-probabilities"):
        answers("logprobs", "A")
