"""Answers with several labels, or with none: the task `tick`, and double picks."""

import json

import numpy as np
import pytest

import uneven
from uneven import UnevenError
from uneven.data.splits import whole_counts

# Who ticked what. Cy answered the second item, and ticked nothing.
ANSWERS = [
    ("We won again", "ann", ["joy", "surprise"]),
    ("We won again", "bo", ["joy"]),
    ("Who took my seat", "ann", ["anger"]),
    ("Who took my seat", "cy", []),
]
TEXTS = ["We won again", "Who took my seat"]


def row_each(cell):
    return [{"text": text, "annotator": person, "labels": cell(boxes)} for text, person, boxes in ANSWERS]


def item_each(cells):
    return [{"text": text} | cells({who: boxes for of, who, boxes in ANSWERS if of == text}) for text in TEXTS]


LAYOUTS = {
    "a list": row_each(list),
    "a Python list": row_each(repr),
    **{f"joined by {mark!r}": row_each(mark.join) for mark in (";", "|", ",", ", ", "\n", "#")},
    "a row per box": [
        {"text": text, "annotator": person, "label": box} for text, person, boxes in ANSWERS for box in boxes or [""]
    ],
    "answers in a cell": item_each(lambda of: {"votes": [{"annotator": who, "label": of[who]} for who in of]}),
    "parallel lists": item_each(lambda of: {"votes": list(of.values()), "annotators": list(of)}),
}


def answers_in(data):
    names, texts = data.annotators["name"], data.texts
    votes = data.votes.select("item", "annotator", "labels").rows()
    return sorted((texts[item], names[who], sorted(data.classes[at] for at in boxes)) for item, who, boxes in votes)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_vote_is_one_row_whatever_it_ticks(layout):
    assert answers_in(uneven.read(LAYOUTS[layout], task="tick")) == ANSWERS


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "a row per box"])
def test_many_answers_with_several_labels_make_the_task_tick(layout, caplog):
    data = uneven.read(LAYOUTS[layout])
    assert (data.task, answers_in(data)) == ("tick", ANSWERS)
    assert "--task tag" in caplog.text


def test_an_empty_answer_lowers_the_shares_and_no_answer_does_not():
    rows = [{"text": "a", "votes": [["x"], []]}, {"text": "b", "votes": [["x"]]}, {"text": "c", "votes": []}]
    from_values = uneven.Annotations.from_votes(["a", "b", "c"], [row["votes"] for row in rows], task="tick")
    for data in (uneven.read(rows, task="tick"), from_values):
        assert (data.votes_per_item.tolist(), data.distributions().tolist()) == ([2, 1, 0], [[0.5], [1], [0]])


def test_a_persons_last_set_stands():
    rows = [{"text": "a", "annotator": "ann", "labels": boxes} for boxes in (["x", "y"], ["z"])]
    assert answers_in(uneven.read(rows, task="tick")) == [("a", "ann", ["z"])]


def test_the_task_tag_still_joins_an_items_sets(tally):
    expected = {"We won again": {"joy": 1, "surprise": 1}, "Who took my seat": {"anger": 1}}
    assert tally(uneven.read(LAYOUTS["a list"], task="tag")) == expected


def test_inspect_gives_each_boxs_share_of_the_votes(cli, write, tmp_path):
    path = write("v.jsonl", LAYOUTS["a list"])
    found = cli("inspect", path, "--task", "tick", "--json").json
    assert (found["items"], found["votes"], found["annotators"]) == (2, 4, 3)
    assert found["votes_per_class"] == {"anger": 1, "joy": 2, "surprise": 1}
    assert "50.0%" in cli("inspect", path, "--task", "tick", "--report", tmp_path / "r.html").out


def test_sets_go_through_split_and_back(cli, write, tmp_path):
    rows = [*LAYOUTS["a list"], {"text": "Nobody saw this", "labels": None}]
    cli("split", write("v.jsonl", rows), "--task", "tick", "--test", 1, "-o", tmp_path / "s")
    data = uneven.read(tmp_path / "s/train.jsonl", tmp_path / "s/test.jsonl")
    assert (data.task, answers_in(data), data.sizes()["unlabelled"]) == ("tick", ANSWERS, 1)


def test_a_budget_counts_whole_answers():
    data = uneven.Annotations.from_votes(list("abcd"), [[["x", "y"]] * 3] * 4, task="tick")
    train = uneven.split(data, test=1, single=1, multi=1, votes_per_item=2).train
    assert train.votes["labels"].to_list() == [[0, 1]] * 3


def test_who_only_gave_empty_answers_can_be_dropped():
    assert answers_in(uneven.read(LAYOUTS["a list"], task="tick", drop_annotator="cy")) == ANSWERS[:3]


def test_counts_cannot_say_how_many_people_answered():
    with pytest.raises(UnevenError, match="how many people answered"):
        uneven.read([{"text": "a", "counts": {"x": 2, "y": 1}}], task="tick")


def test_an_empty_answer_is_no_vote_for_a_class_and_erases_none(tally, caplog):
    rows = [{"text": "a", "annotator": "ann", "label": answer} for answer in ([["x"]], [[]])]
    assert tally(uneven.read(rows)) == {"a": {"x": 1}}
    assert "1 empty answers" in caplog.text


ONE_DOUBLE_PICK = [
    {
        "text": f"text {number // 2}",
        "annotator": f"p{number % 2}",
        "label": ["calm", "cross"] if number == 1 else ["calm"],
    }
    for number in range(20)
]


def test_a_rare_double_pick_is_dropped_or_split(tally):
    with pytest.raises(UnevenError, match=r"(?s)record 1: one person gave.*--double-picks drop.*--double-picks split"):
        uneven.read(ONE_DOUBLE_PICK)
    assert tally(uneven.read(ONE_DOUBLE_PICK, double_picks="drop"))["text 0"] == {"calm": 1}
    halved = uneven.read(ONE_DOUBLE_PICK, double_picks="split")
    assert tally(halved)["text 0"] == {"calm": 1.5, "cross": 0.5}
    found = uneven.inspect(halved)
    assert (found.votes, found.votes_per_class) == (20, {"calm": 19.5, "cross": 0.5})
    assert [(person.votes, person.agreement) for person in found.annotator_records] == [(10, 0.95), (10, 1)]


def test_halves_are_rounded_to_as_many_whole_votes():
    counts = np.array([[0.5, 0.5, 0], [2, 0, 1], [1 / 3, 1 / 3, 4 / 3]] * 100)
    whole = whole_counts(counts, np.random.default_rng(0))
    assert whole.sum(axis=1).tolist() == [1, 3, 2] * 100
    assert (np.abs(whole - counts) < 1).all()
    assert whole[::3, 0].mean() == pytest.approx(0.5, abs=0.15)


def test_a_split_double_pick_goes_through_split_and_back(cli, write, tally, tmp_path):
    cli("split", write("v.jsonl", ONE_DOUBLE_PICK[:2]), "--double-picks", "split", "--test", 0, "-o", tmp_path / "s")
    assert json.loads((tmp_path / "s/train.jsonl").read_text())["votes"] == ["calm", ["calm", "cross"]]
    assert tally(uneven.read(tmp_path / "s/train.jsonl")) == {"text 0": {"calm": 1.5, "cross": 0.5}}
