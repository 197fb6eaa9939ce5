"""Public corpora with a layout of their own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from uneven.data.classes import NLI_CLASSES
from uneven.data.reading import AnswerColumns, Reading
from uneven.io.formats.sources import is_path
from uneven.io.formats.table import Table, as_list
from uneven.io.formats.text_files import format_ending, open_text
from uneven.io.options import ReadOptions
from uneven.io.source import Source
from uneven.io.tools.questions import answer_by, votes_under
from uneven.support.errors import UnevenError

_OBSERVATIONS, _HYPOTHESES = ("obs1", "obs2"), ("hyp1", "hyp2")


def chaosnli(table: Table, options: ReadOptions) -> Source | None:
    if not table.has("uid", "label_counter", "example"):
        return None
    table = table.unnested("example")[0].without("example.uid", "label_dist", "label_count")
    reading = Reading(id=("uid",), answers=(AnswerColumns(columns=("label_counter",), kind="counts"),))
    if table.has(*_OBSERVATIONS, *_HYPOTHESES):
        return Source(table, reading.but(texts=_OBSERVATIONS, options=_HYPOTHESES))
    return Source(table, reading.but(classes=NLI_CLASSES if table.has("premise") else ()))


def alphanli(table: Table, options: ReadOptions) -> Source | None:
    if not table.has(*_OBSERVATIONS, *_HYPOTHESES):
        return None
    return Source(table, Reading(texts=_OBSERVATIONS, options=_HYPOTHESES, group=table.find("story_id")))


def ufet(table: Table, options: ReadOptions) -> Source | None:
    """Ultra-fine entity typing (Choi et al. 2018): a mention between two lists of tokens."""
    left, mention, right = "left_context_token", "mention_span", "right_context_token"
    if not table.has(left, mention, right):
        return None
    lefts = table.mapped(left, lambda tokens: "".join(token + " " for token in as_list(tokens)))
    rights = table.mapped(right, lambda tokens: "".join(" " + token for token in as_list(tokens)))
    texts = ["".join(parts) for parts in zip(lefts, table[mention].fill_null(""), rights, strict=True)]
    table = table.without(left, right).with_values({"text": texts, "mention_start": list(map(len, lefts))})
    reading = Reading(task="tag", texts=("text",), mention=mention, mention_start="mention_start")
    return Source(table, reading.but(answers=votes_under("y_str") if table.has("y_str") else ()))


def lewidi(table: Table, options: ReadOptions) -> Source | None:
    """In 2023 the labels are joined by commas, in the order of `annotators`; in 2025 each is under its annotator."""
    if not table.has("text", "annotators", "annotations", "soft_label"):
        return None

    def votes_in(annotations: Any) -> list[Any]:
        if isinstance(annotations, dict):
            return [answer_by(person, str(label).split(",")) for person, label in annotations.items()]
        return annotations.split(",") if isinstance(annotations, str) else list(annotations or ())

    texts: tuple[str, ...] = ("text",)
    if all(isinstance(cell, dict) for cell in table.parsed("text")):
        table, texts = table.unnested("text")
    table = table.without("soft_label", "hard_label").with_values(
        {"annotations": table.mapped("annotations", votes_in)}
    )
    return Source(table, Reading(texts=texts, answers=votes_under("annotations"), annotator="annotators"))


def with_label_files(sources: Sequence[Any]) -> list[tuple[Any, Path | None]]:
    """Each source with alphaNLI's line-aligned labels: the `.lst` given after it, or `X-labels.lst` beside it."""
    paired: list[tuple[Any, Path | None]] = []
    for source in sources:
        if not is_path(source):
            paired.append((source, None))
        elif format_ending(Path(source)) != ".lst":
            beside = Path(source).with_name(Path(source).name.partition(".")[0] + "-labels.lst")
            paired.append((source, beside if beside.is_file() else None))
        elif paired:
            paired[-1] = paired[-1][0], Path(source)
        else:
            raise UnevenError(f"{source} holds only labels. Give it after the file of their items.")
    return paired


def with_labels(table: Table, path: Path) -> Table:
    with open_text(path) as text:
        labels = text.read().rstrip().splitlines()
    if len(labels) != len(table):
        raise UnevenError(f"{path} has {len(labels):,} labels, but {table.name} has {len(table):,} items.")
    return table.with_values({"label": labels})
