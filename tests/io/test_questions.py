"""Several questions in one data set: reading them, and the commands that need no model."""

import json

import numpy as np
import polars as pl
import pytest

import uneven
from uneven import UnevenError
from uneven.data.new_classes import is_early

QUESTIONS = ["food", "tone"]
VOTES = [
    ("1", "Tasty.", "ann", "good", "kind"),
    ("1", "Tasty.", "bo", "bad", "rude"),
    ("2", "Cold.", "ann", "bad", ""),
]
EXPECTED = {
    "food": {"Tasty.": {"good": 1, "bad": 1}, "Cold.": {"bad": 1}},
    "tone": {"Tasty.": {"kind": 1, "rude": 1}, "Cold.": {}},
}
GUIDELINE = """
[questions.food]
wording = "How was the food?"
ordinal = true
classes = { bad = "They disliked it.", fair = "", good = "They liked it." }

[questions.tone]
classes = ["rude", "kind"]
"""


def label_studio():
    def answer(person, **labels):
        chosen = [(name, label) for name, label in labels.items() if label]
        result = [{"type": "choices", "from_name": name, "value": {"choices": [label]}} for name, label in chosen]
        return {"completed_by": {"email": person}, "result": result}

    tasks = {}
    for number, text, person, food, tone in VOTES:
        task = tasks.setdefault(number, {"id": int(number), "data": {"text": text}, "annotations": []})
        task["annotations"].append(answer(person, food=food, tone=tone))
    return list(tasks.values())


LAYOUTS = {
    "a column each.csv": "id,text,annotator,food,tone\n" + "\n".join(map(",".join, VOTES)),
    "raters.csv": "text,food_1,food_2,tone_1,tone_2\nTasty.,good,bad,kind,rude\nCold.,bad,,,\n",
    "a row each.csv": "id,text,annotator,question,label\n1,Tasty.,ann,food,good\n1,Tasty.,bo,food,bad\n"
    "2,Cold.,ann,food,bad\n1,Tasty.,ann,tone,kind\n1,Tasty.,bo,tone,rude\n",
    "label studio.json": label_studio(),
    "mturk.csv": "HITId,WorkerId,AssignmentId,AssignmentStatus,Input.text,Answer.food,Answer.tone\n"
    + "\n".join(f"h{at},{who},a{at}{who},Approved,{text},{food},{tone}" for at, text, who, food, tone in VOTES),
}


@pytest.fixture
def tallies(tally):
    return lambda data: {name: tally(part) for name, part in data.by_question().items()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_votes_and_survives_a_split_and_a_replay(cli, write, tallies, tmp_path, layout):
    path = write(layout, LAYOUTS[layout])
    assert tallies(uneven.read(path, question=QUESTIONS)) == EXPECTED
    asked = ["--question", "food", "--question", "tone"]
    found = cli("inspect", path, *asked, "--save-reading", tmp_path / "reading.json", "--json").json
    assert [each["votes"] for each in found["questions"].values()] == [3, 2]
    assert tallies(uneven.read(path, reading=tmp_path / "reading.json")) == EXPECTED
    cli("split", path, *asked, "--test", 1, "-o", tmp_path / "parts")
    parts = [tmp_path / "parts" / name for name in ("train.jsonl", "test.jsonl")]
    assert [len(uneven.read(part)) for part in parts] == [1, 1]
    assert tallies(uneven.read(*parts)) == EXPECTED
    assert tallies(uneven.read(*parts, question="tone")) == {"tone": EXPECTED["tone"]}


@pytest.mark.parametrize("layout", ["a column each.csv", "raters.csv", "label studio.json", "mturk.csv"])
def test_the_first_suggestion_is_all_questions(cli, write, layout):
    first = cli("inspect", write(layout, LAYOUTS[layout]), code=2).err.splitlines()[1]
    assert first.startswith("  --question food --question tone  2 items")


def test_a_survey_with_a_grid_for_each_question(write, tallies):
    columns = [f"{question} [{text}]" for question in QUESTIONS for text in ("Tasty.", "Cold.", "Dry.")]
    rows = "2024-01-01,ann,good,bad,bad,kind,,kind\n2024-01-02,bo,bad,,,rude,,\n"
    found = tallies(uneven.read(write("survey.csv", f"Timestamp,Name,{','.join(columns)}\n{rows}"), question=QUESTIONS))
    assert found == {"food": EXPECTED["food"] | {"Dry.": {"bad": 1}}, "tone": EXPECTED["tone"] | {"Dry.": {"kind": 1}}}


def test_a_guideline_states_each_questions_classes_and_words(write, cli, tmp_path):
    path, guideline = write("votes.csv", LAYOUTS["a column each.csv"]), write("rubric.toml", GUIDELINE)
    cli("split", path, "--guideline", guideline, "--test", 1, "-o", tmp_path / "parts")
    for data in (uneven.read(path, guideline=guideline), uneven.read(tmp_path / "parts/train.jsonl")):
        food, tone = data.questions
        assert (food.classes, food.ordinal, food.wording) == (("bad", "fair", "good"), True, "How was the food?")
        assert (food.descriptions["bad"], tone.classes, tone.ordinal) == ("They disliked it.", ("rude", "kind"), False)
    plain = write("plain.csv", "text,label\nTasty.,good\n")
    assert uneven.read(plain, guideline=guideline, question="food").counts.toarray().tolist() == [[0, 0, 1]]
    with pytest.raises(UnevenError, match="nothing says which of the questions"):
        uneven.read(plain, guideline=guideline)


def test_machines_answer_each_question_from_columns_or_rows(write):
    votes = write(
        "votes.csv", "id,text,ann_food,bo_food,ann_tone,bo_tone,llm_food,llm_tone\n1,a,x,y,u,v,x,v\n2,b,y,x,v,u,y,u\n"
    )
    answers = write("answers.jsonl", [{"id": "2", "text": "b", "question": "tone", "other": {"u": 0.25, "v": 0.75}}])
    data = uneven.read(votes, answers, question=QUESTIONS, machine=["llm", "other"])
    assert data.annotators["name"].to_list() == ["ann", "bo"]
    assert data.question("food").machine_answers["labels"].to_list() == [["x"], ["y"]]
    assert data.question("tone").machine_answers.filter(machine="other")["item"].to_list() == [1]


def test_a_mistyped_question_is_an_error(write):
    with pytest.raises(UnevenError, match="Did you mean 'food'"):
        uneven.read(write("votes.csv", LAYOUTS["a column each.csv"]), question=["fod", "tone"])


def rubric(items=120, seed=0):
    """Six careful people, and one who guesses on 14 items. The last question is the hardest."""
    rng, parts = np.random.default_rng(seed), []
    truth = rng.integers(3, size=(items, 4))
    for person in range(7):
        noise = [0.2, 0.2, 0.25, 0.5] if person else 1
        labels = np.where(rng.random(truth.shape) < noise, rng.integers(3, size=truth.shape), truth)
        columns = {f"q{at}": np.array(["x", "y", "z"])[own] for at, own in enumerate(labels.T)}
        rows = pl.DataFrame({"id": range(items), "text": [f"item {at}" for at in range(items)], **columns})
        parts.append(rows.with_columns(annotator=pl.lit(f"p{person}")).head(items if person else 9))
    return uneven.read(pl.concat(parts), question=["q0", "q1", "q2", "q3"])


def test_the_checks_on_annotators_pool_the_questions(tmp_path):
    data = rubric()
    assert not [person for person in uneven.inspect(data.question("q0")).annotator_records if person.flag]
    found = uneven.inspect(data)
    assert [person.name for person in found.questions["q0"].annotator_records if person.flag] == ["p0"]
    assert found.weakest == "q3"
    found.report(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count('<section class="question">') == 4


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_a_file_of_predictions_is_scored_by_question(cli, write, ending):
    shares = {"food": {"bad": 0.25, "good": 0.75}, "tone": {"kind": 0.5, "rude": 0.5}}
    rows = [{"id": at, "questions": {name: {"probabilities": own} for name, own in shares.items()}} for at in "12"]
    table = "id,food_p_bad,food_p_good,tone_p_kind,tone_p_rude\n1,.25,.75,.5,.5\n2,.25,.75,.5,.5\n"
    guesses = write(f"guesses.{ending}", rows if ending == "jsonl" else table)
    command = ["evaluate", write("votes.csv", LAYOUTS["a column each.csv"]), "--predictions", guesses]
    command += ["--question", "food", "--question", "tone"]
    found = json.loads(cli(*command, "--json").out)["questions"]
    assert found["food"]["results"][str(guesses)]["kl"] == pytest.approx((np.log(4 / 3) / 2 + np.log(4)) / 2)
    assert (found["tone"]["items"], found["tone"]["results"][str(guesses)]["kl"]) == (1, 0)
    assert cli(*command).out.split()[:3] == ["question", "score", "items"]


def old_and_new(write):
    old = "text,label\n" + "".join(f"old {n},{('ok', 'bad')[n % 2]}\n" for n in range(90))
    new = "text,label\n" + "".join(f"new {n},{('ok', 'bad', 'spam')[n % 3]}\n" for n in range(60))
    return write("old.csv", old), write("new.csv", new)


def test_a_class_that_one_file_lacks_is_pointed_out(write, caplog):
    old, new = old_and_new(write)
    assert not is_early(uneven.read(old, new)).any()
    assert "--new-class 'spam'" in caplog.text
    caplog.clear()
    uneven.read(new, write("few.csv", "text,label\na,ok\nb,bad\nc,ok\n"))
    assert "--new-class" not in caplog.text


def test_votes_from_before_a_new_class_stay_marked_through_a_split(cli, write, tmp_path):
    files = old_and_new(write)
    cli("split", *files, "--new-class", "Spam", "--test", "30", "-o", tmp_path / "parts")
    for data in (uneven.read(*files, new_class="spam"), uneven.read(tmp_path / "parts/train.jsonl")):
        assert is_early(data).to_list() == [text.startswith("old") for text in data.texts]


def test_a_new_class_must_be_a_class(write):
    with pytest.raises(uneven.UnevenError, match="spam"):
        uneven.read(*old_and_new(write), new_class="spma")


def test_early_votes_do_not_score_a_model(write):
    data = uneven.read(*old_and_new(write), new_class="spam")
    even = uneven.Predictions(data.ids, data.classes, [[1 / 3] * 3] * len(data))
    assert uneven.evaluate(even, data).items == 60


def test_rows_without_a_text_or_an_id_are_not_paired_by_their_order(write, offers):
    path = write("v.csv", "doc,criterion,label\na,tone,1\nb,tone,2\nb,facts,2\na,facts,1\n")
    assert list(offers(path, "--question-column", "criterion")) == ["--id doc"]
