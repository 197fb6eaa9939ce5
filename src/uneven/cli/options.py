"""Options that several commands share, declared once and handed over as one object."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from uneven.api.options import ReadOptions, Settings
from uneven.support.errors import UnevenError, as_flag, quoted

Command = Callable[..., None]

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="One or more files, in any layouts.")]
Model = Annotated[
    str, typer.Argument(metavar="MODEL", help="A saved model, an ONNX export or a transformers classifier.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")]
Device = Annotated[str, typer.Option("--device", metavar="NAME", help="auto, cpu, cuda, cuda:1 or mps.")]
Force = Annotated[bool, typer.Option("--force", help="Replace even what is no unchanged earlier output.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a self-contained page.")]

_READING: dict[str, tuple[Any, str | None, str]] = {
    "reading": (Path, "FILE", "Read as a file from inspect --save-reading says, and guess nothing."),
    "text": (list[str], "COL", "The column of texts; twice for a pair, and so on."),
    "id": (list[str], "COL", "The items' ids; repeat it for a key of several columns."),
    "option": (list[str], "COL", "For the task choose: once per option, or a column of lists."),
    "mention": (str, "COL", "For the task tag: the words to be tagged."),
    "embedding": (str, "COL", "Your own vector for each item, as a list of numbers."),
    "sheet": (str, "NAME", "The sheet of a workbook."),
    "encoding": (str, "NAME", "The encoding of text files, such as cp1251."),
    "no_header": (bool, None, "The first row is data; the columns are 'column 1' and so on."),
    "records": (str, "PATH", "Where in nested JSON the rows are, such as data.items."),
    "people_as_rows": (bool, None, "Each row is a person, and each column an item."),
    "machine": (list[str], "NAME", "A column, columns NAME_CLASS or an annotator whose answers are no votes."),
    "question": (list[str], "NAME", "A question to read: its column, or a part of its columns' names. Repeatable."),
    "question_column": (str, "COL", "Which question a row answers, where each has rows of its own."),
    "guideline": (Path, "FILE", "The questions with their wording and classes, in TOML."),
    "label": (list[str], "COL", "The column of votes; once per rater; 'none' for no votes."),
    "counts": (list[str], "COL", "Counts or probabilities: once per class, or one column with all."),
    "annotator": (str, "COL", "Who voted."),
    "annotator_per_file": (bool, None, "Each file holds one person's votes."),
    "annotators": (Path, "FILE", "A row per annotator, with attributes such as age or team."),
    "group": (str, "COL", "Items that stay on one side of any split."),
    "gold": (str, "COL", "The right answers to control questions."),
    "task": (str, "TASK", "classify, choose, tag or tick."),
    "classes": (str, "A,B,C", "The classes in order."),
    "classes_file": (Path, "FILE", "The classes, one per line."),
    "new_class": (list[str], "NAME", "A class that was not yet offered in the files that never use it."),
    "ordinal": (bool, None, "Whether the classes are a scale. By default, numbers are if the votes show it."),
    "missing": (list[str], "VALUE", "A label that stands for no vote. Repeatable."),
    "rename": (list[str], "OLD=NEW", "Rename or merge a class. Repeatable."),
    "vote_separator": (str, "MARK", "What stands between the votes in a cell, or 'none'."),
    "double_picks": (str, "HOW", "drop or split an answer with several labels where one was asked for."),
    "drop_votes": (Path, "FILE", "Leave out the votes that are marked in a list from inspect --doubtful."),
    "drop_annotator": (list[str], "NAME", "Leave out this person's votes. Repeatable."),
    "min_gold_accuracy": (float, "SHARE", "Leave out people with a lower gold accuracy."),
}
_ITEM_OPTIONS = (
    "reading",
    "text",
    "id",
    "option",
    "mention",
    "embedding",
    "sheet",
    "encoding",
    "no_header",
    "records",
    "machine",
)
_ONE_VALUE = {str: list[str], Path: list[Path], float: list[float]}

_SECTIONS = {
    "Finding the items in a file": "reading text id option mention embedding sheet encoding no_header records "
    "people_as_rows",
    "Finding the votes": "label counts annotator annotator_per_file annotators machine group gold vote_separator",
    "Questions and classes": "question question_column guideline task classes classes_file new_class ordinal "
    "missing rename",
    "Leaving votes out": "double_picks drop_votes drop_annotator min_gold_accuracy",
    "Length and speed of training": "preset epochs steps finetune_steps batch_size learning_rate schedule weight_decay "
    "max_gradient_norm train_word_embeddings frozen_layers holdout",
    "How a text is read": "max_length prompt class_words vectors",
    "The methods of Zhang et al.": "targets label_smoothing mixup_beta mixup_weight ramp_steps pseudo_labels",
    "Tags and boxes": "labels_per_item threshold",
    "The computer": "micro_batch_size checkpoint_seconds device precision",
}
SECTIONS = {name: title for title, names in _SECTIONS.items() for name in names.split()}  # of the help


def with_reading(command: Command, names: Collection[str] = _READING.keys()) -> Command:
    """Gives the command's parameter `reading` from the options for files."""
    # Options of one value are taken as lists too, since click would let a second one replace the first unseen.
    flags = [_flag(name, _ONE_VALUE.get(kind, kind), value, about) for name, (kind, value, about) in _READING.items()]
    return _gathering(command, "reading", [flag for flag in flags if flag.name in names], _read_options)


def with_items(command: Command) -> Command:
    """Like `with_reading`, with only the options that find the items and list their classes."""
    names = [name for name in (*_ITEM_OPTIONS, "task", "classes", "ordinal") if name not in ("mention", "machine")]
    return with_reading(command, names)


def flags_about_votes(reading: ReadOptions) -> list[str]:
    given = (name for name in _READING if getattr(reading, name) != getattr(ReadOptions(), name))
    return [as_flag(name) for name in given if name not in _ITEM_OPTIONS]


def with_settings(command: Command) -> Command:
    """Gives the command's parameter `settings` from a flag per field, described as in the class's docstring."""
    described = dict(re.findall(r"^\s+(\w+): (.+)$", Settings.__doc__ or "", re.MULTILINE))
    flags = [_flag("preset", str, "NAME", "The settings of Zhang et al.: paper or paper-typing. They want a GPU.")]
    for field in dataclasses.fields(Settings):
        kind = {"int": int, "float": float, "bool": bool}.get(str(field.type).removesuffix(" | None"), str)
        default = "" if field.default is None or kind is bool else f"  [default: {field.default}]"
        metavar = {int: "N", float: "X", str: "TEXT"}.get(kind)
        flags.append(_flag(field.name, kind, metavar, described.get(field.name, "").replace("`", "'") + default))
    return _gathering(command, "settings", flags, _settings)


def _flag(name: str, kind: Any, metavar: str | None, description: str) -> inspect.Parameter:
    flag = "--ordinal/--no-ordinal" if name == "ordinal" else as_flag(name)
    option = typer.Option(flag, metavar=metavar, help=description, show_default=False)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _gathering(command: Command, target: str, flags: list[inspect.Parameter], build: Callable[..., object]) -> Command:
    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        given = {flag.name: value for flag in flags if (value := values.pop(flag.name)) not in (None, [])}
        command(**values, **{target: build(**given)})

    parameters = [each for each in inspect.signature(command).parameters.values() if each.name != target] + flags
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper


def _read_options(**given: Any) -> ReadOptions:
    for name in (name for name in given if _READING[name][0] in _ONE_VALUE):
        if len(given[name]) > 1:
            raise UnevenError(f"{as_flag(name)} takes one value, but is given {len(given[name])} times.")
        (given[name],) = given[name]
    classes, renamed = given.pop("classes", None), {}
    for pair in given.pop("rename", ()):
        old, _, new = pair.rpartition("=")
        if not (old and new):
            raise UnevenError(f"--rename takes OLD=NEW, not {quoted(pair)}.")
        renamed[old] = new
    listed = None if classes is None else [name for name in classes.split(",") if name.strip()]
    return ReadOptions.of(classes=listed, rename=renamed, **given)


def _settings(*, preset: str | None = None, **given: Any) -> Settings:
    if given.get("label_smoothing", "entropy") != "entropy":
        try:
            given["label_smoothing"] = float(given["label_smoothing"])
        except ValueError as error:
            raise UnevenError("--label-smoothing takes a share, such as 0.1, or 'entropy'.") from error
    return Settings(**given) if preset is None else Settings.preset(preset, **given)
