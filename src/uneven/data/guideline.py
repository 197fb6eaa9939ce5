"""`Guideline`: the TOML file that words the questions and describes their classes, for people and LLMs alike."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from uneven.data.classes import class_name, distinct_classes, is_missing
from uneven.data.question import Question
from uneven.support.errors import UnevenError, listing, quoted, require_choice

_PROBLEMS = {
    "extra_forbidden": "There is no such key.",
    "missing": "This key is needed.",
    "model_type": "Expected a table.",
}


@dataclass(frozen=True)
class Guideline:
    """
    Attributes:
        nominal: The questions that are said to be no scale, even if their classes are numbers.
        texts: The names of an item's texts, in order.
        swap_texts: The positions of two texts whose order should not matter.
        swap_classes: For each question that is asked both ways, what its classes become when those texts change places.
    """

    questions: tuple[Question, ...]
    instructions: str | None = None
    nominal: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    swap_texts: tuple[int, ...] = ()
    swap_classes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


def read_guideline(path: str | os.PathLike[str]) -> Guideline:
    try:
        file = _File.model_validate(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise UnevenError(f"Cannot read the guideline {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UnevenError(f"The guideline {path} is not in UTF-8, as TOML must be. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UnevenError(f"The guideline {path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise UnevenError(f"The guideline {path} has a mistake {_mistake(error)}") from error
    swap_classes = {name: each.swap_classes for name, each in file.questions.items() if each.swap_classes is not None}
    return Guideline(
        questions=tuple(each.as_question(name) for name, each in file.questions.items()),
        instructions=file.instructions,
        nominal=tuple(name for name, each in file.questions.items() if each.ordinal is False),
        texts=tuple(file.texts),
        swap_texts=tuple(map(file.texts.index, file.swap_texts)),
        swap_classes=swap_classes,
    )


def _mistake(error: ValidationError) -> str:
    # A misspelt key is also a missing one, and the spelling is what helps.
    first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    problem = _PROBLEMS.get(first["type"], first["msg"].removeprefix("Value error, ").removesuffix(".") + ".")
    if first["type"] == "extra_forbidden":
        problem += f" The keys here are {listing((_File if len(first['loc']) == 1 else _Question).model_fields)}."
    return f"at {quoted('.'.join(map(str, first['loc'])), width=200)}. {problem}"


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True, str_strip_whitespace=True)


class _Question(_Table):
    wording: str | None = None
    task: Literal["classify", "tick", "choose"] = "classify"
    classes: dict[str, str] = Field(default={}, validate_default=True)
    ordinal: bool | None = None
    swap_classes: dict[str, str] | None = None

    @field_validator("classes", mode="before")
    @classmethod
    def _described(cls, classes: Any, info: ValidationInfo) -> dict[str, Any]:
        """A list is of classes without descriptions."""
        if not isinstance(classes, list | dict) or not all(type(name) in (str, int, float) for name in classes):
            raise ValueError('Expected a list such as ["no", "yes"], or a table such as { no = "...", yes = "..." }.')
        names, task = distinct_classes(list(classes)), info.data.get("task")
        if task == "choose" and names:
            raise ValueError("The task 'choose' takes no classes, since each item has options of its own.")
        if task != "choose" and len(names) < (fewest := 1 if task == "tick" else 2):
            raise ValueError(f"Name at least {fewest}.")
        if empty := [name for name in names if is_missing(name, dash_is_class=True)]:
            raise ValueError(f"{quoted(empty[0])} stands for no answer, so it cannot be a class.")
        descriptions = classes.values() if isinstance(classes, dict) else [""] * len(names)
        return dict(zip(names, descriptions, strict=True))

    @field_validator("ordinal")
    @classmethod
    def _only_for_classify(cls, ordinal: bool, info: ValidationInfo) -> bool:
        if ordinal and info.data.get("task") != "classify":
            raise ValueError("Only the classes of the task 'classify' can be a scale.")
        return ordinal

    @field_validator("swap_classes")
    @classmethod
    def _both_ways(cls, pairs: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        partners: dict[str, str] = {}
        for first, second in (map(class_name, pair) for pair in pairs.items()):
            for name, partner in ((first, second), (second, first)):
                require_choice("class", name, info.data.get("classes", ()))
                if partners.setdefault(name, partner) != partner:
                    raise ValueError(f"{quoted(name)} can change places with only one class.")
        return partners

    def as_question(self, name: str) -> Question:
        descriptions = {each: description for each, description in self.classes.items() if description}
        return Question(name, self.task, tuple(self.classes), bool(self.ordinal), self.wording or None, descriptions)


class _File(_Table):
    instructions: str | None = None
    texts: list[Annotated[str, Field(min_length=1)]] = []
    questions: dict[Annotated[str, Field(min_length=1)], _Question] = Field(min_length=1)
    swap_texts: list[str] = Field(default=[], validate_default=True)

    @field_validator("texts")
    @classmethod
    def _distinct(cls, texts: list[str]) -> list[str]:
        if len(set(texts)) < len(texts):
            raise ValueError("Each text needs a name of its own.")
        return texts

    @field_validator("swap_texts")
    @classmethod
    def _two_texts(cls, names: list[str], info: ValidationInfo) -> list[str]:
        is_wanted = any(each.swap_classes is not None for each in info.data.get("questions", {}).values())
        if names and not is_wanted:
            raise ValueError('No question says which classes follow the texts, as in swap_classes = { a = "b" }.')
        if is_wanted and not len(names) == len(set(names) & set(info.data.get("texts", ()))) == 2:
            raise ValueError("Name the two texts that can change places, and list all texts under the key 'texts'.")
        return names
