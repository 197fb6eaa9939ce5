from dataclasses import replace

import polars as pl
import pytest

import uneven
from uneven import Annotations, UnevenError
from uneven.data.machines import answers_of


def asked(name, rows, **options):
    columns = ("id", "text", "annotator", "label", "gold", "llm")
    rows = [dict(zip(columns, row, strict=True)) for row in rows]
    return uneven.read(rows, gold="gold", machine="llm", **options).with_question(name=name)


FOOD = asked("food", [("a", "tasty", "ann", "good", "good", "good"), ("b", "slow", "bo", "bad", None, "good")])
SERVICE = asked("service", [("a", "tasty", "cy", "3", None, "1"), ("b", "slow", "ann", "1", "1", "1")], ordinal=True)
BOTH = Annotations.of_questions([FOOD, SERVICE])


def voters(data):
    return data.annotators["name"].gather(data.votes["annotator"]).to_list()


@pytest.mark.parametrize("part", [FOOD, SERVICE])
def test_a_view_has_all_that_belongs_to_its_question(part):
    view = BOTH.question(part.asked.name)
    assert view.questions == part.questions
    assert view.items.equals(part.items)
    assert view.distributions().tolist() == part.distributions().tolist()
    assert voters(view) == voters(part)
    assert answers_of(view, "llm").labels.tolist() == answers_of(part, "llm").labels.tolist()


def test_a_subset_keeps_each_items_questions_together():
    second = BOTH[[1]]
    assert second.question("food").distributions().tolist() == [[1, 0]]
    assert second.question("service").items["gold"].to_list() == ["1"]
    assert voters(second.question("service")) == ["ann"]


def test_questions_are_never_mixed():
    with pytest.raises(UnevenError, match="'food', 'service'"):
        BOTH.distributions()
    with pytest.raises(UnevenError, match="service"):
        BOTH.question("servise")


def test_questions_need_their_own_names_and_the_same_items():
    with pytest.raises(UnevenError, match="a name of its own"):
        Annotations.of_questions([FOOD, FOOD])
    with pytest.raises(UnevenError, match="same items"):
        Annotations.of_questions([FOOD, replace(SERVICE, items=SERVICE.items.with_columns(pl.col("id").reverse()))])
