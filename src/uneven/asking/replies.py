"""From an LLM's reply to a share per class, or to the reason for a gap. Nothing is guessed."""

import json
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from uneven.asking.prompts import Kind, Prompts, Request, Slot, slots, ticks
from uneven.data.classes import as_number, class_key, positions_in
from uneven.data.question import Question
from uneven.io.parsing.machines import undressed
from uneven.support.errors import UnevenError

REFUSED, CUT, EMPTY, UNREADABLE, TOO_LONG = "refused", "cut", "empty", "unreadable", "too long"

Answer = list[float] | str  # a share for each class in the order shown, or the reason for a gap

_LEAST_MASS = 0.5  # of a token's probability, on the classes together
_SLIP, _ROUNDING = 0.2, 0.02  # how far stated numbers may be from their total: with all classes, and with some left out
_THINKING = re.compile(r"(?s).*</think(?:ing)?>|\s*<think(?:ing)?>.*")
_ONLY_TOKEN = r"^(?i:\W*answer\W*:)?+\W*+(?![AI] [a-z])(\w)"  # "A review that..." does not answer A
_NUMBERED_TOKEN = r"(?m)^[^\w\n]*(?i:question )?{}[:.)][^\w\n]*(?![AI] [a-z])(\w)"


class Reply(NamedTuple):
    """`answers` has one for each question. `text` is only ever shown, as an example of what went wrong."""

    answers: list[Answer]
    text: str
    model: str = ""
    used: Mapping[str, int] = {"requests": 1}


class _Token(BaseModel):
    token: str
    logprob: float | None = None
    top_logprobs: list["_Token"] | None = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(BaseModel):
    """What is needed of a chat completion. Servers leave out much that OpenAI's own type requires."""

    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    usage: _Usage | None = None


def reply_in(completion: Completion | str, request: Request, prompts: Prompts) -> Reply:
    """In place of a completion there may be the reason why the endpoint turned the item down."""
    kind, questions = prompts.kind, prompts.questions(request.options)
    if isinstance(completion, str):
        return Reply([completion] * len(questions), "")
    choice, usage = completion.choices[0], completion.usage or _Usage()
    text, tokens_read = choice.message.refusal or choice.message.content or "", usage.prompt_tokens or 0
    visible, is_cut = text[_end_of_thinking(text) :].strip(), choice.finish_reason == "length"
    answers: list[Answer]
    if 1000 < tokens_read < len(request.message.split()):  # Ollama cuts a prompt to its context without saying so
        answers = [TOO_LONG] * len(questions)
    elif choice.message.refusal or choice.finish_reason == "content_filter":
        answers = [REFUSED] * len(questions)
    elif not visible or (is_cut and kind != "logprobs"):
        answers = [CUT if is_cut else EMPTY] * len(questions)
    else:
        found = _from_tokens(choice, questions) if kind == "logprobs" else _from_json(visible, kind, questions)
        answers = [shares or UNREADABLE for shares in found]
    used = {"requests": 1, "prompt_tokens": tokens_read, "completion_tokens": usage.completion_tokens or 0}
    return Reply(answers, text, completion.model or "", used)


def _end_of_thinking(text: str) -> int:
    thinking = _THINKING.match(text)
    return thinking.end() if thinking else 0


def _from_json(text: str, kind: Kind, questions: Sequence[Question]) -> list[list[float] | None]:
    try:  # this also takes it out of a fence or a sentence, whereas two objects are an error
        value = json.loads(text[text.index("{") : text.rindex("}") + 1])
    except (ValueError, RecursionError):
        value = text
    read = _stated if kind == "stated" else _sampled
    by_name = value if isinstance(value, dict) else {}
    if len(questions) == 1:
        return [read(value, questions[0]) or read(by_name.get(questions[0].name), questions[0])]
    return [read(by_name.get(question.name), question) for question in questions]


def _stated(value: Any, question: Question) -> list[float] | None:
    if not isinstance(value, dict):
        return None
    numbers = {}
    for name, written in value.items():
        position, number = _position(question, name), as_number(str(written).removesuffix("%"))
        if position is None or position in numbers or number is None or not 0 <= number <= 100:
            return None
        numbers[position] = number
    people = [numbers.get(position, 0) for position in range(len(question.classes))]
    has_all, total = len(numbers) == len(people), sum(people)
    if ticks(question):
        are_shares = max(people) <= 1 and any(isinstance(written, float) for written in value.values())
        return [number / (1 if are_shares else 100) for number in people] if has_all else None
    adds_up = any(abs(total / whole - 1) <= (_SLIP if has_all else _ROUNDING) for whole in (1, 100))
    return [number / total for number in people] if adds_up else None


def _sampled(value: Any, question: Question) -> list[float] | None:
    if value is None or isinstance(value, dict) or isinstance(value, list) != ticks(question):
        return None
    positions = {_position(question, str(name)) for name in (value if ticks(question) else [value])}
    return None if None in positions else [float(position in positions) for position in range(len(question.classes))]


def _position(question: Question, name: str) -> int | None:
    if name in question.classes:
        return question.classes.index(name)
    as_written, as_bare = positions_in(question.classes, [name, undressed(name)])
    return as_bare if as_written is None else as_written


def _from_tokens(choice: _Choice, questions: Sequence[Question]) -> list[list[float] | None]:
    tokens = choice.logprobs.content if choice.logprobs else None
    if not tokens:
        raise UnevenError("The endpoint answers without log-probabilities. Use --answers stated.")
    text, ends = "".join(each.token for each in tokens), list(accumulate(len(each.token) for each in tokens))
    parts, found, start = defaultdict(list), slots(questions), _end_of_thinking(text)
    for number, slot in enumerate(found, 1):
        place = re.search(_ONLY_TOKEN if len(found) == 1 else _NUMBERED_TOKEN.format(number), text[start:])
        shares = _token_shares(tokens[bisect_right(ends, start + place.start(1))], slot) if place else None
        parts[slot.question.name].append(shares[:1] if shares and slot.box else shares)
    return [None if None in own else [share for part in own for share in part or ()] for own in parts.values()]


def _token_shares(token: _Token, slot: Slot) -> list[float] | None:
    """Variants such as ` A`, `a` and the class's own name add up."""
    names = {class_key(name): name for name in slot.classes.values()}
    names |= {class_key(character): name for character, name in slot.classes.items()}
    mass = dict.fromkeys(slot.classes.values(), 0.0)
    for other in token.top_logprobs or ():
        name = names.get(class_key(other.token.strip().strip("\"'`*()[]:.▁Ġ")))
        if name and other.logprob is not None:
            mass[name] += math.exp(min(other.logprob, 0))  # -9999, which stands for none, gives 0
    total = sum(mass.values())
    return [each / total for each in mass.values()] if total >= _LEAST_MASS else None
