"""Classifying by the classes' names alone: an NLI model judges whether the text entails a sentence about each."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

from uneven.data.annotations import Annotations
from uneven.data.classes import nli_names
from uneven.data.joint import parts_of
from uneven.networks import pretrained, prompts
from uneven.tasks import TASKS

MOST_CLASSES = 50
TEMPERATURE = 2.0  # an NLI model is surer than people are; chosen on dev items

_WORD = re.compile(r"[^\W\d_]{2}")
_MERE_ANSWERS = {"yes", "no", "true", "false"}  # they say nothing without the question
_NUMBERED = re.compile(r"(label|class|category|option)[ _-]?\w$", re.IGNORECASE)


def for_classes(data: Annotations, prompt: str | None, class_words: str | None) -> tuple[str, ...]:
    """A hypothesis per class, from the part of the prompt after the text; none if the items or names do not suit."""
    task = TASKS[data.task]
    if not task.has_plain_items(data, most_texts=1) or len(data.classes) > MOST_CLASSES:
        return ()
    if data.asked.parts:
        of_each = [for_classes(_worded(part), prompt, class_words) for part in parts_of(data)]
        return tuple(chain(*of_each)) if all(of_each) else ()
    asked = data.asked
    if not (prompt or class_words) and all(name in asked.descriptions for name in data.classes):
        return tuple(f"{asked.wording or ''} {asked.descriptions[name]}".strip() for name in data.classes)
    before, text, wording = (prompt or task.default_prompt(data) or "").partition("{text}")
    words = prompts.words_for(data.classes, class_words)
    if before or not text or wording.count("{mask}") != 1 or not _have_meaning(words):
        return ()
    return tuple(wording.strip().replace("{mask}", word) for word in words)


def _worded(data: Annotations) -> Annotations:
    """Questions with the same classes differ only in their wording, or else in their names."""
    return data.with_question(wording=data.asked.wording or f"How is the {data.asked.name.replace('_', ' ')}?")


def entailment_row(config: Any) -> int | None:
    """Where an NLI checkpoint's own head scores entailment."""
    own = pretrained.head_classes(config)
    standard = nli_names(own)
    return next((row for row, label in enumerate(own) if standard.get(label, label.lower()) == "entailment"), None)


def _have_meaning(words: Sequence[str]) -> bool:
    return all(_WORD.search(word) and word.lower() not in _MERE_ANSWERS and not _NUMBERED.match(word) for word in words)
