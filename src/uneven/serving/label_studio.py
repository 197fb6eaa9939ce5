"""Label Studio's ML backend protocol: a project's labelling configuration in, suggestions and a score out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from uneven.data.classes import positions_in
from uneven.data.items import text_column_name
from uneven.serving.batcher import Record
from uneven.support.errors import UnevenError, listing, quoted


@dataclass(frozen=True)
class Question:
    """The `Choices` tag that the model answers.

    Attributes:
        fields: The keys of a task's data that hold its texts.
        choices: For each of the model's classes, the value that Label Studio stores.
    """

    name: str
    about: str
    fields: tuple[str, ...]
    choices: dict[str, str]

    @classmethod
    def in_config(cls, config: str, classes: Sequence[str], texts: int | None, name: str | None = None) -> Question:
        """`texts` is how many the model reads, if that is known. One of several questions is found by its `name`."""
        if "<!DOCTYPE" in config:
            raise UnevenError("A labelling configuration has no DOCTYPE.")
        try:
            view = ElementTree.fromstring(config)
        except (ElementTree.ParseError, ValueError) as error:
            raise UnevenError(f"The labelling configuration is not XML: {error}.") from error
        fitting = []
        for question in view.iter("Choices"):
            values = [choice.get("alias") or choice.get("value", "") for choice in question.iter("Choice")]
            positions = positions_in(classes, values)
            choices = {classes[at]: value for at, value in zip(positions, values, strict=True) if at is not None}
            if len(choices) == len(classes) and (name is None or question.get("name") in (name, f"votes_{name}")):
                about = question.get("toName", "").split(",")[0]
                fitting.append(cls(question.get("name", ""), about, _text_fields(view, about, texts), choices))
        if len(fitting) > 1:
            raise UnevenError(f"The model could answer any of {listing(each.name for each in fitting)}. Keep only one.")
        if fitting:
            return fitting[0]
        named = f" named {quoted(name)}" if name else ""
        raise UnevenError(
            f"No Choices{named} in the labelling configuration has the model's classes: {listing(classes)}."
        )

    def items_of(self, tasks: Sequence[dict[str, Any]]) -> dict[int, list[str]]:
        """By position. A task without a text is passed over, since a refusal would cost the others theirs too."""
        found = {
            position: [str(data[field]) for field in self.fields]
            for position, data in enumerate(tasks)
            if all(isinstance(data.get(field), str | int | float) for field in self.fields)
        }
        if tasks and not found:
            raise UnevenError(f"No task has a text under {listing(self.fields)}.")
        return found

    def suggestion(self, record: Record, model_version: str) -> Record:
        """The score is low where the model is unsure, so sorting by it brings those tasks first."""
        shares = record["probabilities"].values()
        if "labels" in record:
            labels, score = record["labels"], min(max(share, 1 - share) for share in shares)
        else:
            labels, score = [record["label"]], max(shares)
        if record.get("reason") in ("unfamiliar", "cut"):
            score = 0.0
        value = {"choices": [self.choices[label] for label in labels]}
        result = {"from_name": self.name, "to_name": self.about, "type": "choices", "value": value}
        return {"result": [result] if labels else [], "score": score, "model_version": model_version}


def suggestion_for(questions: dict[str, Question], record: Record, model_version: str) -> Record:
    """A task is as unsure as its least sure question."""
    by_name = record.get("questions") or dict.fromkeys(questions, record)
    each = [question.suggestion(by_name[name], model_version) for name, question in questions.items()]
    results = [result for own in each for result in own["result"]]
    return {"result": results, "score": min(own["score"] for own in each), "model_version": model_version}


def _text_fields(view: ElementTree.Element, about: str, texts: int | None) -> tuple[str, ...]:
    """A single text is the one that the question is about. Several are taken in the order in which they are shown."""
    if any(tag.get("valueType") == "url" for tag in view.iter() if tag.tag in ("Text", "HyperText")):
        raise UnevenError(
            "The tasks hold addresses of texts, and the server fetches nothing. Import the texts themselves."
        )
    shown = {tag.get("name"): tag.get("value", "") for tag in view.iter() if tag.tag in ("Text", "HyperText")}
    fields = {name: value[1:] for name, value in shown.items() if value.startswith("$")}
    if texts == 1 and about in fields:
        return (fields[about],)
    if fields and len(fields) == (texts or min(2, len(fields))):
        return tuple(fields.values())
    wanted = [f"${text_column_name(position)}" for position in range(texts or 1)]
    raise UnevenError(
        f"The labelling configuration must show a Text for each of the model's texts, such as {listing(wanted)}."
    )
