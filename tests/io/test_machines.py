"""Machine answers are read beside the votes, and are never votes."""

from pathlib import Path

import pytest

import uneven
from uneven import UnevenError
from uneven.api.row_reading import read_row_by_row
from uneven.io.options import ReadOptions

VOTES = "id,annotator,label\n1,p,yes\n1,q,no\n2,p,no\n"
WITH_COLUMN = "text,votes,GPT 4o,gpt_4o_confidence\na,yes;yes;no,YES,90\nb,no,,\nc,,No ,55.5%\n"


def answers(data):
    return [(data.texts[item], *rest) for item, *rest in data.machine_answers.rows()]


def test_a_column_of_labels_with_confidences(write):
    data = uneven.read(write("v.csv", WITH_COLUMN), machine="gpt-4o")
    assert answers(data) == [("a", "gpt-4o", ["yes"], None, 0.9), ("c", "gpt-4o", ["no"], None, 0.555)]
    assert (data.votes_per_item.tolist(), data.items.columns[-1]) == ([3, 1, 0], "soft")


def test_a_machine_among_the_raters(write, voters):
    data = uneven.read(write("v.csv", "text,rater1,rater2,rater3\na,x,y,x\n"), machine="rater3")
    assert (voters(data), answers(data)) == (["rater1", "rater2"], [("a", "rater3", ["x"], None, None)])


def test_columns_per_class_in_a_file_of_their_own(write, caplog):
    classes = ["entailment", "neutral", "contradiction"]
    items = [{"uid": "u1", "premise": "a", "hypothesis": "b", "votes": [*classes, "neutral"]}]
    own = write(
        "llm.csv", "uid,stated_e,stated_n,stated_c,sampled_e,sampled_n,sampled_c\nu1,.1,.2,.7,0,3,7\nu9,1,0,0,,,\n"
    )
    for sources in ((items, own), (own, items)):
        data = uneven.read(*sources, machine=["stated", "sampled"])
        assert answers(data) == [
            (("a", "b"), "stated", classes, [0.1, 0.2, 0.7], None),
            (("a", "b"), "sampled", classes, [0, 3, 7], None),
        ]
        assert data.votes_per_item.tolist() == [4]
    assert "1 with machine answers for an id that no other file has" in caplog.text


def test_one_name_may_begin_another(write):
    path = write("v.csv", "text,label,gpt,gpt-mini,gpt-nano\na,1,2,1,3\nb,2,2,2,3\nc,3,1,1,1\n")
    assert [answer[2] for answer in answers(uneven.read(path, machine="gpt"))] == [["2"], ["2"], ["1"]]


def test_classes_below_zero(write):
    data = uneven.read(write("v.csv", "text,votes,m_-1,m_1\na,-1;1;1,0.2,0.8\n"), machine="m")
    assert answers(data) == [("a", "m", ["-1", "1"], [0.2, 0.8], None)]


def test_samples_or_probabilities_in_a_cell():
    rows = [{"text": "a", "label": "x", "m": ["x", "y", "x"]}, {"text": "b", "label": "y", "m": {"x": 0.4, "y": 0.6}}]
    assert [answer[2:4] for answer in answers(uneven.read(rows, machine="m"))] == [
        (["x", "y"], [2, 1]),
        (["x", "y"], [0.4, 0.6]),
    ]


def test_an_annotator_who_is_a_machine(write, voters):
    rows = "a,p,x,5\na,LLM,x,0.5\na,LLM,y,0.75\na,LLM,x,1\nb,q,y,3\nb,LLM,other,\n"
    data = uneven.read(write("v.csv", "text,annotator,label,confidence\n" + rows), machine="llm")
    assert (voters(data), data.classes, len(data.annotators)) == (["p", "q"], ("x", "y"), 2)
    assert answers(data) == [("a", "llm", ["x", "y"], [2, 1], 0.75), ("b", "llm", ["other"], None, None)]


def test_answers_that_are_no_class_are_kept_and_counted(write, caplog):
    path = write("v.csv", 'text,label,m\na,yes,Yep\nb,no,"[""I cannot say"\nc,no,no\nd,yes,n/a\n')
    data = uneven.read(path, machine="m", missing="n/a")
    assert (data.classes, [answer[2] for answer in answers(data)]) == (
        ("no", "yes"),
        [["Yep"], ["I cannot say"], ["no"]],
    )
    assert "In 2 of its 3 answers, the machine 'm'" in caplog.text
    assert answers(uneven.read(path, machine="m", rename={"Yep": "yes"}))[0][2] == ["yes"]


@pytest.mark.parametrize("label", [None, "none"])
def test_without_votes_the_classes_are_the_machines(write, label):
    data = uneven.read(write("v.csv", "text,site,m\na,blog,yes\nb,news,no\n"), machine="m", label=label)
    assert (data.classes, data.labelled.any(), data.column("site")) == (("no", "yes"), False, ["blog", "news"])


def test_further_machines_are_not_taken_for_raters(write):
    items = write("items.csv", "id,text,one,other\n1,a,yes,yes\n2,b,no,yes\n")
    data = uneven.read(items, write("votes.csv", VOTES), machine="one")
    assert (data.votes_per_item.tolist(), len(data.machine_answers)) == ([2, 1], 2)


def test_a_machine_chooses_among_options(write):
    data = uneven.read(write("v.csv", "question,option_a,option_b,votes,m\nq,red,blue,1,blue\n"), machine="m")
    assert data.machine_answers["labels"].to_list() == [["2"]]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (WITH_COLUMN, "gpt-4", "names no column.*Did you mean"),
        ("text,label,m,m_confidence\na,x,x,high\n", "m", "line 2, column 'm_confidence': 'high' is no confidence"),
        ("text,label,m,m_confidence\na,x,x,4\n", "m", "go up to 4"),
        ("text,label,m_x,m_y\na,x,1,0\nb,y,2,?\nc,y,2,2\n", "m", "line 3, column 'm_y'"),
    ],
)
def test_mistakes(write, content, name, message):
    with pytest.raises(UnevenError, match=message):
        uneven.read(write("v.csv", content), machine=name)


@pytest.mark.parametrize("named_again", [None, "gpt-4o"])
def test_answers_go_through_split_and_are_outside_the_budget(cli, write, tmp_path, named_again):
    path = write("v.csv", WITH_COLUMN)
    cli("split", path, "--machine", "gpt-4o", "--test", 0, "--budget", 1, "-o", tmp_path / "s")
    data = uneven.read(tmp_path / "s/train.jsonl", machine=named_again)
    assert (answers(data), data.sizes()["votes"]) == (answers(uneven.read(path, machine="gpt-4o")), 1)


def test_rows_to_predict_bring_their_answers(write):
    ((data, _),) = read_row_by_row([write("v.csv", WITH_COLUMN)], ReadOptions(machine=("gpt-4o",)))
    assert answers(data) == [("a", "gpt-4o", ["YES"], None, 0.9), ("c", "gpt-4o", ["No"], None, 0.555)]


@pytest.mark.parametrize("name", ["suggestions", "model", "tone.suggestion"])
@pytest.mark.parametrize("form", ["list.json", "dict.json", "pandas.csv", "to-json.json"])
def test_argillas_suggestions(form, name):
    path = Path(__file__).parent / "cases/argilla" / form
    data = uneven.read(path, label="tone", machine=name)
    assert answers(data)[0] == ("The soup was cold and dear", name, ["calm"], None, 0.5)
    assert data.votes.equals(uneven.read(path, label="tone").votes)


def test_label_studios_predictions(write):
    def result(label):
        return [{"from_name": "tone", "type": "choices", "value": {"choices": [label]}}]

    predictions = [
        {"model_version": "old", "score": 0.6, "result": result("x")},
        {"model_version": "new", "score": 0.9, "result": result("y")},
    ]
    tasks = [
        {
            "id": 1,
            "data": {"text": "a"},
            "annotations": [{"completed_by": 1, "result": result("x")}],
            "predictions": [],
        },
        {"id": 2, "data": {"text": "b"}, "annotations": [], "predictions": predictions},
    ]
    data = uneven.read(write("export.json", tasks), machine=["predictions", "old"], classes=["x", "y"])
    assert answers(data) == [("b", "predictions", ["y"], None, 0.9), ("b", "old", ["x"], None, 0.6)]
    assert data.votes_per_item.tolist() == [1, 0]
    for prediction in predictions:
        prediction["result"][0]["from_name"] = "another question"
    with pytest.raises(UnevenError, match="'predictions'"):
        uneven.read(write("export.json", tasks), machine="predictions")
