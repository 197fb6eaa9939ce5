from dataclasses import replace

import polars as pl

from uneven import Annotations
from uneven.data.machines import answers_of, machine_names
from uneven.data.tables import MACHINE_ANSWERS

ROWS = [
    (0, "llm", ["pos"], None, 0.9),
    (1, "llm", ["I cannot say"], None, None),
    (3, "llm", ["pos", "neg", "unsure"], [6, 2, 2], None),
    (2, "rule", ["neg"], None, None),
]
DATA = replace(
    Annotations.from_votes(list("abcd"), classes=["neg", "pos"]),
    machine_answers=pl.DataFrame(ROWS, MACHINE_ANSWERS, orient="row"),
)


def test_answers_become_shares_of_the_classes():
    answers = answers_of(DATA, "llm")
    assert machine_names(DATA) == ["llm", "rule"]
    assert answers.shares.tolist() == [[0, 1], [0, 0], [0, 0], [0.25, 0.75]]
    assert (answers.labels.tolist(), answers.confidence[0]) == ([1, -1, -1, 1], 0.9)


def test_a_machine_that_answered_nothing_has_only_gaps():
    assert not answers_of(DATA[:2], "rule").given.any()
