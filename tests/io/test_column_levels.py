"""A column stays with the item, the annotator or the vote that it describes, through `split` and back."""

from dataclasses import replace

import polars as pl
import pytest

import uneven
from uneven.data.tables import MACHINE_ANSWERS, user_columns
from uneven.io.writers.splits import write_annotations

ROWS = """id,text,annotator,label,source,gender,seconds
1,one,ann,yes,news,f,3
1,one,bob,no,news,m,4
2,two,bob,no,blog,m,5
2,two,cy,no,blog,m,6
2,two,ann,yes,blog,f,7
3,three,,,forum,,
"""


def levels(data):
    return [list(user_columns(table)) for table in (data.items, data.annotators, data.votes)]


@pytest.fixture
def written_and_read(tmp_path):
    def again(data):
        write_annotations(data, tmp_path / "again.jsonl")
        return uneven.read(tmp_path / "again.jsonl")

    return again


def test_each_column_finds_its_level_and_keeps_it(write, written_and_read, voters):
    first = uneven.read(write("votes.csv", ROWS))
    for data in (first, written_and_read(first)):
        assert levels(data) == [["source"], ["gender"], ["seconds"]]
        assert voters(data) == ["ann", "bob", "bob", "cy", "ann"]
        assert data.annotators.rows() == [("ann", "f"), ("bob", "m"), ("cy", "m")]
        assert data.column_by_vote("seconds").to_list() == ["3", "4", "5", "6", "7"]
        assert data.column("source") == ["news", "blog", "forum"]


def test_an_item_does_not_get_its_first_voters_value(write):
    assert uneven.read(write("votes.csv", ROWS)).column("gender") == [None, None, None]


def test_votes_that_a_budget_keeps_keep_their_columns(write, cli, tmp_path, voters):
    cli("split", write("votes.csv", ROWS), "--test", 0, "--single", 2, "-o", tmp_path / "split")
    data = uneven.read(tmp_path / "split/train.jsonl")
    kept = list(zip(voters(data), data.column_by_vote("gender"), data.column_by_vote("seconds"), strict=True))
    assert kept[0] in [("ann", "f", "3"), ("bob", "m", "4")]
    assert kept[1] in [("bob", "m", "5"), ("cy", "m", "6"), ("ann", "f", "7")]
    assert levels(data) == [["source"], ["gender"], ["seconds"]]


def test_scores_by_a_column_of_annotators_use_each_groups_own_votes(write):
    data = uneven.read(write("votes.csv", ROWS))[:2]
    always_no = uneven.Predictions(data.ids, ["no", "yes"], [[0.9, 0.1]] * 2)
    slices = uneven.evaluate(always_no, data, by="gender").results["model"].by_column["gender"]
    assert [(part.name, part.items, part.accuracy) for part in slices] == [("f", 2, 0), ("m", 2, 1)]


def test_with_one_person_per_item_those_who_come_back_tell():
    rows = [
        {"text": f"t{n}", "annotator": "abc"[n % 3], "label": "xy"[n % 2], "age": 20 + n % 3, "topic": n // 4}
        for n in range(12)
    ]
    assert levels(uneven.read(rows)) == [["topic"], ["age"], []]


def test_a_value_in_an_items_first_row_only_is_the_items_and_a_lone_remark_the_votes(write):
    rows = "text,annotator,label,source,remark\none,a,x,news,\none,b,y,,unsure\ntwo,a,x,blog,\ntwo,b,x,,\n"
    assert levels(uneven.read(write("votes.csv", rows))) == [["source"], [], ["remark"]]


def test_a_text_that_occurs_twice_leaves_the_columns_with_the_items():
    rows = [{"text": text, "label": "xy"[n % 2], "page": n} for n, text in enumerate("abcdefga")]
    assert levels(uneven.read(rows)) == [["page"], [], []]


def test_a_set_of_labels_is_one_vote(write, written_and_read, voters):
    rows = "text,annotator,label\none,ann,a;b\none,bob,b\none,bob,c\ntwo,ann,c\n"
    first = uneven.read(write("tags.csv", rows), task="tag")
    for data in (first, written_and_read(first)):
        assert data.votes["labels"].to_list() == [[0, 1], [1, 2], [2]]
        assert voters(data) == ["ann", "bob", "ann"]
        assert data.counts.toarray().tolist() == [[1, 1, 1], [0, 0, 1]]


def test_machine_answers_follow_their_items_and_are_no_votes(written_and_read):
    answers = [(0, "llm", ["maybe"], None, 0.5), (2, "llm", ["x", "y"], [0.25, 0.75], None)]
    data = uneven.Annotations.from_votes(["a", "b", "c"], ["x", "y", []])
    data = replace(data, machine_answers=pl.DataFrame(answers, schema=MACHINE_ANSWERS, orient="row"))
    again = written_and_read(data[[2, 0]])
    assert again.machine_answers.rows() == [(0, *answers[1][1:]), (1, *answers[0][1:])]
    assert again.votes_per_item.tolist() == [0, 1]


def test_items_of_three_texts_survive(write, written_and_read):
    path = write("three.csv", "q,a,b,label\nwhy,so,no,a\nwhy,so,yes,b\n")
    assert written_and_read(uneven.read(path, text=["q", "a", "b"])).texts == [
        ("why", "so", "no"),
        ("why", "so", "yes"),
    ]


@pytest.mark.parametrize(
    "content", ["text,label\none,+\none,-\ntwo,-\n", "text,votes\none,+;-\ntwo,-\n", "text,r1,r2\none,+,-\ntwo,-,\n"]
)
def test_a_dash_beside_a_plus_is_a_class(write, tally, content):
    assert tally(uneven.read(write("signs.csv", content))) == {"one": {"+": 1, "-": 1}, "two": {"-": 1}}


def test_a_dash_is_otherwise_no_vote():
    assert uneven.Annotations.from_votes(["a", "b"], [["+", "-"], "-"]).votes_per_item.tolist() == [2, 1]
    assert uneven.Annotations.from_votes(["a", "b"], [["x", "-"], "y"]).votes_per_item.tolist() == [1, 1]
