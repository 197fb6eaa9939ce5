"""Exports in `cases`. Label Studio 1.23.2 wrote those in its folder, and argilla 2.8.0 those in its own and
`argilla-flat.csv` and `argilla-to-json.json`. All texts and votes are made up.
"""

import json
import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import uneven
from uneven import UnevenError

CASES = Path(__file__).parent / "cases"
STUDIO = CASES / "label-studio"
SOUP, WAITER = "The soup was cold and dear", "The waiter hummed"


def figures(*names, **options):
    return uneven.inspect(uneven.read(*(CASES / name for name in names), **options))


@pytest.mark.parametrize(
    ("names", "items", "votes_per_class"),
    [
        (["argilla-1-statuses.jsonl"], 2, {"calm": 2, "cross": 1}),
        (["argilla-flat.csv"], 3, {"pos": 2}),
        (["label-studio-empty-second-answer.json"], 2, {"calm": 1, "cross": 1}),
        (["label-studio/old-label-column.csv"], 4, {"negative": 4, "neutral": 8}),
        (["label-studio/old-label-column.json"], 4, {"negative": 4, "neutral": 8}),
        (["label-studio/changed-answer.csv"], 4, {"negative": 1, "neutral": 2, "positive": 2}),
        (["label-studio/pairwise.json"], 2, {"left": 2, "right": 2}),
        (["label-studio/taxonomy.csv"], 6, {"A/x": 9, "A/y": 9}),
        (["prodigy-worklist.jsonl"], 3, {"NEG": 2, "POS": 3}),
        (["appen-worklist.csv"], 3, {"neg": 3, "pos": 3}),
        (["crowd-votes.csv", "mturk-worklist.csv"], 3, {"Negative": 3, "Positive": 6}),
        (["mturk-items-side-by-side.csv"], 2, {"bad": 1, "good": 3}),
    ],
)
def test_items_and_votes(names, items, votes_per_class):
    found = figures(*names)
    assert (found.items, found.votes_per_class) == (items, votes_per_class)


def test_a_changed_answer_is_the_same_in_json():
    assert figures("label-studio/changed-answer.json").votes_per_class == {"negative": 1, "neutral": 2, "positive": 2}


@pytest.mark.parametrize(
    "name", ["good.json", "good.min.json", "good.csv", "csv-worklist.json", "csv-worklist.min.json"]
)
@pytest.mark.parametrize("order", [1, -1])
def test_every_label_studio_form_joins_the_earlier_votes(name, order):
    data = uneven.read(*[STUDIO / "votes.csv", STUDIO / name][::order])
    assert sorted(data.ids) == [f"{number:03}" for number in range(1, 13)]
    assert uneven.inspect(data).votes_per_class == {"negative": 16, "neutral": 11, "positive": 14}


def test_two_forms_of_one_export_count_once():
    assert figures(*(f"label-studio/{name}" for name in ("csv-worklist.json", "csv-worklist.min.json"))).votes == 33


@pytest.mark.parametrize("name", ["prodigy-worklist.jsonl", "appen-worklist.csv", "mturk-worklist.csv"])
def test_a_work_list_keeps_its_ids_through_a_tool(name):
    assert uneven.read(CASES / name).ids == ["001", "002", "003"]


@pytest.mark.parametrize(
    ("name", "votes", "boxes"),
    [
        ("appen-several-boxes.csv", 4, {"food": 2, "noise": 1, "price": 1, "service": 2}),
        ("doccano-two-labels.csv", 3, {"food": 2, "price": 1, "service": 1}),
    ],
)
def test_several_boxes_are_one_vote(name, votes, boxes):
    found = figures(name)
    assert (found.task, found.votes, found.votes_per_class) == ("tick", votes, boxes)


@pytest.mark.parametrize("task", ["tag", "tick"])
def test_prodigy_gives_the_accepted_labels(tally, task):
    data = uneven.read(CASES / "prodigy-one-question-per-label.jsonl", task=task)
    assert tally(data) == {SOUP: {"FOOD": 1}, WAITER: {"NOISE": 1}}


def test_an_empty_answer_is_pointed_out(caplog):
    figures("label-studio-empty-second-answer.json")
    assert "1 empty answer" in caplog.text


def test_a_double_pick_can_be_dropped_or_split(cli):
    path = CASES / "label-studio-one-double-pick.json"
    remedies = re.findall(r"--double-picks \w+", cli("inspect", path, code=2).err)
    assert [cli("inspect", path, *shlex.split(remedy), "--json").json["votes"] for remedy in remedies] == [19, 20]


def test_doccano_files_are_named_after_their_annotators(voters):
    data = uneven.read(CASES / "marshall.jsonl", CASES / "doccano-rater.two.jsonl")
    assert set(voters(data)) == {"marshall", "doccano-rater.two"}


def test_argilla_without_statuses_names_the_export_that_has_them(caplog):
    figures("argilla-to-json.json")
    assert re.search("no status per answer.*to_datasets", caplog.text)


ARGILLA = ["datasets.csv", "datasets.jsonl", "datasets.parquet", "pandas.csv", "list.json", "dict.json", "index.json"]


@pytest.mark.parametrize("name", ARGILLA)
def test_argilla_gives_the_same_votes_in_every_form(tally, caplog, name):
    def votes(question):
        return tally(uneven.read(CASES / "argilla" / name, label=question))

    assert votes("tone") == {SOUP: {"cross, very": 1, "calm": 1}, WAITER: {"it's fine": 1}, "Fine bread": {}}
    assert votes("topics") == {SOUP: {"food": 2, "price": 1}, WAITER: {"service": 1, "noise": 1}, "Fine bread": {}}
    assert votes("stars") == {SOUP: {"1": 1, "2": 1}, WAITER: {"4": 1}, "Fine bread": {}}
    assert "1 drafts; 1 discarded" in caplog.text
    assert "no status" not in caplog.text


@pytest.mark.parametrize("name", ["datasets.csv", "to-json.json"])
def test_argilla_asks_which_question_and_refuses_a_ranking(name):
    with pytest.raises(UnevenError) as error:
        uneven.read(CASES / "argilla" / name)
    assert re.findall(r"  --label (\w+)", str(error.value)) == ["tone", "topics", "stars"]
    with pytest.raises(UnevenError, match="ranking"):
        uneven.read(CASES / "argilla" / name, label="order")


def test_a_changed_answer_is_found_in_any_order_of_rows(write):
    rows = pl.read_csv(STUDIO / "changed-answer.csv", infer_schema=False)
    for seed in range(5):
        path = write("shuffled.csv", rows.sample(fraction=1, shuffle=True, seed=seed).write_csv())
        assert uneven.inspect(uneven.read(path)).votes_per_class == {"negative": 1, "neutral": 2, "positive": 2}


def test_a_work_list_for_label_studio_is_unlabelled_as_it_is(write):
    tasks = [{"data": task["data"]} for task in json.loads((STUDIO / "good.json").read_text(encoding="utf-8"))]
    data = uneven.read(STUDIO / "votes.csv", write("todo.json", tasks))
    assert (len(data), uneven.inspect(data).votes) == (12, 8)


@pytest.mark.parametrize("name", ["several.json", "several-snapshot.json", "several.min.json", "several.csv"])
def test_label_studio_with_several_questions_and_an_imported_column_named_like_one(tally, name):
    with pytest.raises(UnevenError) as error:
        uneven.read(STUDIO / name)
    offered = re.findall(r"--label (\S+)", str(error.value))
    tone = {SOUP: {"calm": 1, "cross": 1}, WAITER: {"calm": 2}, "Fine bread": {}}
    assert [tally(uneven.read(STUDIO / name, label=question)) for question in [*offered, "label"]] == [
        tone,
        {SOUP: {"1": 1, "2": 1}, WAITER: {"4": 2}, "Fine bread": {}},
        {SOUP: {"food": 2, "price": 1}, WAITER: {"noise": 1, "price": 1}, "Fine bread": {}},
        tone,
    ]


def test_doccanos_label_is_the_annotators_and_not_an_imported_one(write):
    data = uneven.read(write("a.csv", "id,text,label,label,Comments\n1,good,neg,pos,\n2,bad,pos,neg,\n"))
    assert (data.classes, data.counts.toarray().tolist()) == (("neg", "pos"), [[0, 1], [1, 0]])


def test_labels_in_fasttexts_format_are_not_taken_for_text(write):
    with pytest.raises(UnevenError, match="fastText"):
        uneven.read(write("a.txt", " unseen \n__label__pos good food \n"))
