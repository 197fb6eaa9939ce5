"""`compare`: which system is best, from a few people's votes and many answers of machines that judge."""

from collections.abc import Mapping, Sequence
from typing import Any

from uneven.analysis.systems.comparison import comparison_of
from uneven.api.results import ByQuestion, SystemComparison
from uneven.data.annotations import Annotations
from uneven.data.reading import CARRIED
from uneven.support.errors import UnevenError, listing, require_whole
from uneven.tasks import TASKS


def compare(
    data: Annotations, *, system: str | Sequence[str], score: Mapping[Any, float] | None = None, seed: int = 0
) -> SystemComparison | ByQuestion[SystemComparison]:
    """Score and rank the systems that produced the items. Every machine in the data serves as a judge.

    Args:
        system: The column that names each item's system, or any other slice of the corpus. For battles, the two
            columns that name the first and the second side.
        score: A number for each class that is no number. In battles, the first side's share of the win.
        seed: For the folds in which the judges are calibrated.

    >>> rows = [{"id": at, "model": "AB"[at % 2], "label": 3 + at % 2 + at % 3 // 2} for at in range(60)]
    >>> found = uneven.compare(uneven.read(rows), system="model")
    >>> found.best, round(found.systems["B"].estimate, 2)
    ('B', 4.33)
    """
    require_whole("seed", seed)
    columns = [system] if isinstance(system, str) else list(system)
    if not isinstance(data, Annotations):
        raise UnevenError("Give the data as uneven.read returns it.")
    if len(columns) not in (1, 2) or len(set(columns)) < len(columns):
        raise UnevenError("Give --system once for ratings, or for battles once for each side's own column.")
    scores = {str(name): value for name, value in (score or {}).items()}
    return ByQuestion.or_one(
        {name: _compared(part, columns, scores, seed) for name, part in data.by_question().items()}
    )


def _check_outputs_are_apart(data: Annotations) -> None:
    for account in data.accounts:
        reading, rows = account.reading, account.rows - sum(account.left_out.values())
        if reading.answers and reading.texts and not (reading.id or reading.annotator) and rows > len(data):
            raise UnevenError(
                f"{account.file}: rows with the same text were read as one item, but may be several outputs. "
                "Name the outputs' ids with --id."
            )


def _compared(data: Annotations, columns: Sequence[str], scores: Mapping[str, float], seed: int) -> SystemComparison:
    TASKS[data.task].require("comparing")
    if not data.labelled.any():
        roles = {name: role for account in data.accounts for name, role in account.columns.items()}
        unread = [name for name, role in roles.items() if role == CARRIED and name not in columns]
        others = f", perhaps among {listing(unread)}" if unread else ""
        raise UnevenError(
            "Comparing systems takes some votes by people, or a judge's bias would pass for a result. Name their "
            f"column with --label{others}, or get some: `uneven plan --strategy random` draws items."
        )
    _check_outputs_are_apart(data)
    return SystemComparison.of(comparison_of(data, columns, scores, seed), None)
