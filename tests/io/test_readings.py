"""Files that can be misread: each is read rightly, or stops with options that each give a right reading."""

import re
from pathlib import Path

import polars as pl
import pytest

import uneven
from uneven import UnevenError
from uneven.data.tables import user_columns

CASES = Path(__file__).parent / "cases"


def sizes(data):
    found = uneven.inspect(data)
    return found.items, found.votes, found.annotators


# Nothing that looks like votes is dropped quietly


def test_one_odd_cell_in_a_count_column_is_named():
    with pytest.raises(UnevenError, match=r"line 2, column 'n_negative': 'n/a'.*--missing 'n/a'|--missing n/a"):
        uneven.read(CASES / "counts-one-na-cell.csv")
    assert sizes(uneven.read(CASES / "counts-one-na-cell.csv", missing="n/a")) == (4, 1244, None)


@pytest.mark.parametrize("odd", ["?", "#VALUE!", "12 votes", "two"])
@pytest.mark.parametrize(
    "header", ["positive,negative,neutral", "joy_votes,fear_votes,anger_votes", "n_yes,n_no,n_unsure"]
)
def test_whatever_the_odd_cell_and_the_names(write, header, odd):
    with pytest.raises(UnevenError, match="line 3, column"):
        uneven.read(write("v.csv", f"text,{header}\na,1,2,0\nb,3,0,{odd}\nc,0,1,2\n"))


def test_counts_with_unknown_names_keep_their_odd_column_in_the_offer(write):
    with pytest.raises(UnevenError, match="--counts joy --counts fear --counts anger --missing n/a"):
        uneven.read(write("v.csv", "text,joy,fear,anger\na,1,2,0\nb,3,0,n/a\nc,0,1,2\n"))


def test_a_class_with_an_unknown_name_is_counted_beside_known_ones(write, tally, offers):
    even = write("a.csv", "text,n_pos,n_neg,n_other,n_words\na,1,1,1,7\nb,3,0,0,9\n")
    assert tally(uneven.read(even)) == {"a": {"neg": 1, "other": 1, "pos": 1}, "b": {"pos": 3}}
    assert uneven.read(write("b.csv", "text,n_pos,n_neg,n_likes\na,2,1,40\nb,3,0,7\n")).classes == ("neg", "pos")
    assert dict(list(offers(write("c.csv", "text,n_pos,n_neg,n_other\na,1,1,4\nb,3,0,1\n")).items())[:2]) == {
        "--counts n_pos --counts n_neg --counts n_other": (2, None, {"neg": 1, "other": 5, "pos": 4}),
        "--counts n_pos --counts n_neg": (2, None, {"neg": 1, "pos": 4}),
    }


def test_counts_come_before_the_probabilities_beside_them(write):
    assert sizes(uneven.read(write("v.csv", "text,p_yes,p_no,n_yes,n_no\na,.25,.75,1,3\n"))) == (1, 4, None)


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("text,rater1,rater2,expert\na,x,y,x\nb,y,y,x\n", "expert"),
        ("text,annotator,label,rude\na,p,x,no\na,q,y,yes\nb,p,y,yes\nb,q,y,no\n", "rude"),
    ],
)
def test_a_column_that_may_hold_votes_is_pointed_out(write, caplog, content, column):
    uneven.read(write("v.csv", content))
    assert re.search(f"'{column}'.*--label", caplog.text)


def test_machines_are_not_taken_for_raters(write, caplog):
    items = write("items.csv", "id,text,gpt-4o,llama-3\n1,a,yes,yes\n2,b,no,yes\n")
    assert sizes(uneven.read(items, write("votes.csv", "id,worker,label\n1,p,yes\n2,p,no\n"))) == (2, 2, 1)
    assert "'gpt-4o'" in caplog.text
    with pytest.raises(UnevenError, match="--label none"):
        uneven.read(items)


# Several questions


def test_two_questions_are_no_raters(offers):
    assert offers(CASES / "two-questions.csv") == {
        "--label toxic": (2, 2, {"no": 2, "yes": 2}),
        "--label sarcastic": (2, 2, {"no": 3, "yes": 1}),
        "--label toxic --label sarcastic --task tick": (2, 2, {"sarcastic": 1, "toxic": 2}),
        "--label none": (2, None, {}),
    }


@pytest.mark.parametrize(
    "header",
    [
        "text,user,first,second",
        "text,WorkerId,sentiment,mood",
        "text,rater,label1,label2",
    ],
)
def test_a_row_per_person_never_has_a_column_per_rater(write, offers, header):
    path = write("v.csv", f"{header}\na,p,up,up\na,q,down,up\nb,p,down,down\nb,q,down,up\n")
    first, second = header.split(",")[2:]
    found = offers(path)
    assert found[f"--label {first}"] == (2, 2, {"down": 3, "up": 1})
    assert found[f"--label {second}"] == (2, 2, {"down": 1, "up": 3})
    readings = [own for each in found.values() for own in (each.values() if isinstance(each, dict) else [each])]
    assert all(people in (2, None) for _, people, _ in readings)


@pytest.mark.parametrize(
    "names",
    ["toxic,sarcastic", "is_long,is_new", "Q1,Q2", "rater_fluency,rater_tone", "Would you buy it?,Did it work?"],
)
def test_questions_are_told_from_raters_by_their_names(write, offers, names):
    found = offers(write("v.csv", f"text,{names}\na,yes,no\nb,yes,yes\nc,no,no\n"))
    each = [(3, None, {"no": 1, "yes": 2}), (3, None, {"no": 2, "yes": 1})]
    assert list(found.values())[:3] == [dict(zip(names.split(","), each, strict=True)), *each]


def test_people_are_offered_as_raters(write, offers):
    found = offers(write("v.csv", "text,Eric,Tony,Ada\na,yes,no,no\nb,yes,yes,no\n"))
    assert next(iter(found.items())) == ("--label Eric --label Tony --label Ada", (2, 3, {"no": 3, "yes": 3}))


@pytest.mark.parametrize("names", ["a1_toxic,a2_toxic,a1_fun,a2_fun", "eve_toxic,bo_toxic,eve_fun,bo_fun"])
def test_a_column_for_each_rater_and_question(write, offers, names):
    found = offers(write("v.csv", f"text,{names}\na,yes,yes,no,no\nb,yes,no,no,no\n"))
    assert next(iter(found.values())) == {"toxic": (2, 2, {"no": 1, "yes": 3}), "fun": (2, 2, {"no": 4})}


def test_a_row_for_each_question(write, offers):
    rows = "1,a,p,fluency,4\n1,a,p,relevance,1\n1,a,q,fluency,5\n1,a,q,relevance,1\n"
    assert offers(write("v.csv", "id,text,annotator,criterion,rating\n" + rows)) == {
        "--question-column criterion": {"fluency": (1, 2, {"4": 1, "5": 1}), "relevance": (1, 2, {"1": 2})},
        "--label fluency": (1, 2, {"4": 1, "5": 1}),
        "--label relevance": (1, 2, {"1": 2}),
        "--text text --text criterion --group id": (2, 2, {"1": 2, "4": 1, "5": 1}),
    }


# Plausibility


def test_a_label_that_never_differs_within_an_item_may_be_the_items_own(offers):
    assert list(offers(CASES / "item-label-beside-votes.jsonl")) == ["--label gold", "--label label"]
    assert uneven.read(CASES / "item-label-beside-votes.jsonl", label="gold").counts.toarray().tolist() == [[1, 1]] * 2


def test_people_may_simply_agree(write):
    rows = "a,p,x,young,3\na,q,x,old,4\nb,p,y,young,5\nb,q,y,old,1\n"
    assert sizes(uneven.read(write("v.csv", "text,annotator,label,age,seconds\n" + rows))) == (2, 4, 2)


def test_rows_with_one_text_may_differ_in_a_second(write, offers):
    assert offers(write("v.csv", "text,topic,label\na,tax,for\na,war,against\nb,tax,for\n")) == {
        "--text text --text topic": (3, None, {"against": 1, "for": 2}),
        "--id text": (2, None, {"against": 1, "for": 2}),
    }


@pytest.mark.parametrize("mark", ["+", " / ", " & ", " and ", " "])
def test_a_class_that_joins_other_classes(write, offers, mark):
    several, boxes, one = offers(write("v.csv", f"text,label\na,food{mark}price\nb,food\nc,price\n")).values()
    assert several == boxes == (3, None, {"food": 2, "price": 2})
    assert one == (3, None, {"food": 1, f"food{mark}price": 1, "price": 1})


@pytest.mark.parametrize(
    "labels",
    [
        ["C#", "C", "C++"],
        ["FOOD#PRICE", "FOOD#TASTE"],
        ["very good", "good", "not good"],
        ["Yes, often", "No, often", "Yes"],
    ],
)
def test_marks_inside_one_label_stay(labels):
    assert set(uneven.read({"text": labels, "label": labels}).classes) == set(labels)


def test_votes_that_never_agree_may_be_sets(write, offers):
    found = offers(write("v.csv", "text,labels\n" + "".join(f"text {n},joy;pride\n" for n in range(12))))
    assert list(found) == ["--task tick", "--task tag", "--task classify"]
    assert all(each == (12, None, {"joy": 12, "pride": 12}) for each in found.values())


def test_further_answers_that_never_agree_may_be_boxes(write, offers):
    assert offers(write("v.csv", "text,annotator,label\na,p,x\na,p,y\na,q,x\nb,p,x\nb,p,z\n")) == {
        "--task tick": (2, 2, {"x": 3, "y": 1, "z": 1}),
        "--task tag": (2, 2, {"x": 2, "y": 1, "z": 1}),
        "--task classify": (2, 2, {"x": 1, "y": 1, "z": 1}),
    }


def test_one_id_with_two_texts_in_two_files_is_shown(caplog):
    assert sizes(uneven.read(CASES / "same-id-a.csv", CASES / "same-id-b.csv")) == (3, 4, None)
    assert re.search(r"'The bus came early' at .*a.csv, line 2, but 'The bus came early\.' at", caplog.text)


def test_one_id_with_two_texts_in_one_file_may_be_a_group(write):
    path = write("v.csv", "id,text,label\n1,a,x\n1,b,y\n")
    with pytest.raises(UnevenError, match=r"'a' at .*line 2, and 'b' at .*\n  --group id  "):
        uneven.read(path)
    assert uneven.read(path, group="id").column("group") == ["1", "1"]


# A column per box


def test_a_column_per_box_and_a_row_per_person():
    data = uneven.read(CASES / "box-columns-per-rater.csv")
    assert (data.task, sizes(data), data.classes) == ("tick", (2, 4, 3), ("anger", "joy", "surprise"))
    assert data.distributions().tolist() == [[0, 1, 0.5], [0.5, 0, 0]]
    assert data.votes["labels"].list.len().to_list() == [2, 1, 1, 0]


@pytest.mark.parametrize(("on", "off"), [("1", "0"), ("TRUE", "FALSE"), ("x", ""), ("1.0", ""), ("yes", "no")])
@pytest.mark.parametrize("named", [None, ["joy", "fear", "neutral", "pride"]])
def test_however_boxes_are_marked(write, on, off, named):
    rows = "a,p,+,-,-,+\na,q,-,-,-,-\nb,p,-,-,+,-\n".replace("+", on).replace("-", off)
    data = uneven.read(write("v.csv", "text,rater,joy,fear,neutral,pride\n" + rows), task="tick", label=named)
    assert (data.classes, sizes(data)) == (("fear", "joy", "neutral", "pride"), (2, 3, 2))
    assert data.distributions().tolist() == [[0, 0.5, 0, 0.5], [0, 0, 1, 0]]


def test_a_flag_is_no_box_and_a_blank_row_no_answer(write):
    rows = "a,p,False,1,1,0\na,q,True,0,0,0\nb,p,False,,,\n"
    data = uneven.read(write("v.csv", "text,rater_id,example_very_unclear,joy,fear,pride\n" + rows))
    assert (data.classes, data.votes_per_item.tolist()) == (("fear", "joy", "pride"), [2, 0])


def test_one_box_a_row_is_a_class(write, tally):
    data = uneven.read(write("v.csv", "text,worker,positive,negative\na,p,1,0\na,q,0,1\nb,p,0,1\n"))
    assert (data.task, sizes(data), tally(data)["a"]) == ("classify", (2, 3, 2), {"negative": 1, "positive": 1})


def test_an_odd_cell_among_boxes_is_named(write):
    path = write("v.csv", "text,rater,joy,fear,pride\na,p,1,0,1\na,q,0,?,0\nb,p,0,1,0\nb,q,1,1,0\n")
    with pytest.raises(UnevenError, match=r"line 3, column 'fear'.*\n  --missing '\?'"):
        uneven.read(path)
    assert uneven.read(path, missing="?").class_totals().tolist() == [2, 2, 1]


def test_boxes_without_people(write, offers, tally):
    path = write("v.csv", "text,red,blue,green\na,1,1,0\nb,0,0,0\nc,0,1,0\n")
    assert offers(path)["--label red --label blue --label green --task tick"][2] == {"blue": 2, "green": 0, "red": 1}
    assert tally(uneven.read(path, task="tag")) == {"a": {"blue": 1, "red": 1}, "b": {}, "c": {"blue": 1}}


def test_a_set_in_each_raters_column(write):
    data = uneven.read(write("v.csv", "text,rater1,rater2\na,joy;pride,joy\nb,fear;joy,\n"))
    assert (data.task, sizes(data), data.class_totals().tolist()) == ("tick", (2, 3, 2), [1, 3, 1])


def test_one_double_pick_in_an_export(offers):
    found = offers(CASES / "label-studio-one-double-pick.json")
    votes = {options: sum(per_class.values()) for options, (_, _, per_class) in found.items()}
    assert votes == {"--double-picks drop": 19, "--double-picks split": 20, "--task tick": 21, "--task tag": 21}


# People


def test_a_column_about_the_annotator_stays_with_each():
    data = uneven.read(CASES / "column-about-the-annotator.csv")
    assert (data.annotators.rows(), user_columns(data.items)) == ([("a", "young"), ("b", "old")], {})


@pytest.mark.parametrize("label", [None, ["Score1", "Score2", "Score3"]])
def test_scores_beside_their_workers(voters, label):
    data = uneven.read(CASES / "score-and-rater-slots.csv", label=label, text="Request")
    assert (voters(data), data.texts[1]) == (["w1", "w2", "w3", "w2", "w4", "w1"], "Fix it now")
    assert [data.classes[label] for (label,) in data.votes["labels"]] == list("454121")


@pytest.mark.parametrize(
    "header",
    [
        "annotator_1,label_1,annotator_2,label_2",
        "rater A id,rater A vote,rater B id,rater B vote",
        "worker1,tone1,worker2,tone2",
    ],
)
def test_however_the_slots_are_called(write, tally, voters, header):
    data = uneven.read(write("v.csv", f"text,{header}\na,p,x,q,x\nb,r,y,p,x\nc,q,y,,\n"))
    assert (voters(data), tally(data)) == (list("pqrpq"), {"a": {"x": 2}, "b": {"x": 1, "y": 1}, "c": {"y": 1}})


def test_rater_columns_that_hold_labels_are_no_slots_for_names(write, voters):
    data = uneven.read(write("v.csv", "text,rater1,rater2,confidence1,confidence2\na,x,y,3,2\nb,y,x,1,1\n"))
    assert (voters(data), data.classes) == (["rater1", "rater2"] * 2, ("x", "y"))


def test_a_name_may_have_a_comma_or_brackets(voters):
    assert voters(uneven.read(CASES / "annotator-names.csv")) == ["Team A, day shift", "w2", "[deleted]"]
    rows = [{"text": text, "annotator": "Lee, Ann", "labels": boxes} for text, boxes in [("a", "x;y"), ("b", "x")]]
    assert voters(uneven.read(rows)) == ["Lee, Ann"] * 2


def test_a_persons_file_may_have_dots_in_its_name(write, voters):
    assert voters(uneven.read(write("rater.two.csv", "text,label\na,x\n"), annotator_per_file=True)) == ["rater.two"]


# Texts


def test_a_prompt_with_two_responses_is_offered_first(offers):
    found = offers(CASES / "judgments-with-side-text.json")
    assert next(iter(found.items())) == (
        "--text instruction --text response1 --text response2",
        (3, 3, {"0": 3, "1": 5, "2": 1}),
    )


def test_an_empty_column_is_not_the_text(write, offers):
    assert list(offers(write("v.csv", "input,story,label\n,The bus came early,x\n"))) == ["--text story", "--text none"]


def test_a_series_of_texts(write):
    assert uneven.read(write("v.csv", "text1,text2,text3,label\na,b,c,x\n")).texts == [("a", "b", "c")]


def test_responses_may_be_votes(write):
    path = write("v.csv", "question,response1,response2\na,strongly agree,strongly agree\nb,not sure,strongly agree\n")
    assert sizes(uneven.read(path, text="question")) == (2, 4, None)


@pytest.mark.parametrize("seed", range(3))
def test_twins_stay_on_one_side(seed):
    parts = uneven.split(uneven.read(CASES / "trailing-space-duplicates.csv"), test=0.4, seed=seed)
    train, test = ({text.strip() for text in part.texts} for part in (parts.train, parts.test))
    assert test
    assert not train & test


def test_a_file_without_a_header(tally):
    data = uneven.read(CASES / "no-header.tsv", no_header=True, text="column 1", label="column 2")
    assert (sizes(data), tally(data)["The bus never came"]) == ((4, 4, None), {"bad": 1})


@pytest.mark.parametrize("row", ["{label}\t{text}", "{n}\t{text}\t{label}", "{text}\t{label}\tid{n}"])
@pytest.mark.parametrize(
    "texts", [["The bus came early", "The bus never came", "The bus was full"], ["ace", "dud", "top"]]
)
def test_its_columns_are_offered_by_their_cells(write, offers, row, texts):
    rows = [row.format(n=n, text=text, label=n % 2) for n, text in enumerate(texts)]
    options, figures = next(iter(offers(write("v.tsv", "\n".join(rows)), "--no-header").items()))
    assert options.startswith(f"--text 'column {row.split().index('{text}') + 1}' --label")
    assert figures == (3, None, {"0": 2, "1": 1})


# Sizes


def test_ten_million_votes_in_a_cell_are_split_without_a_row_each(cli, tmp_path):
    options = ["--counts", "n_a", "--counts", "n_b", "--test", "1", "--budget", "3", "--json"]
    found = cli("split", CASES / "counts-1e7.csv", *options, "-o", tmp_path / "s").json
    assert (found["train"]["votes"], found["test"]["votes"] // 10**6) == (3, 19)
    assert (tmp_path / "s/test.jsonl").stat().st_size < 1000
    assert sizes(uneven.read(tmp_path / "s/test.jsonl"))[1] == found["test"]["votes"]


def test_hundreds_of_rater_columns():
    cells = pl.read_csv(CASES / "raters-400.csv.gz").drop("text")
    people = sum(column.count() > 0 for column in cells)
    assert sizes(uneven.read(CASES / "raters-400.csv.gz")) == (len(cells), sum(cells.count().row(0)), people)


def test_votes_without_a_text_or_a_known_id_do_not_become_items_of_their_own(write):
    path = write("v.csv", "Cheese,Judge,Scores\n1,A,1\n2,A,3\n1,B,2\n2,B,3\n")
    with pytest.raises(UnevenError, match="--id Cheese"):
        uneven.read(path)
    assert uneven.read(path, id="Cheese").votes_per_item.tolist() == [2, 2]


def test_a_models_scores_beside_a_label_and_another_number_are_no_votes(write):
    rows = "text,label,positive,negative,year\na,positive,0.9,0.1,2020\nb,negative,0.2,0.8,2021\n"
    data = uneven.read(write("votes.csv", rows))
    assert (data.classes, data.counts.toarray().tolist()) == (("negative", "positive"), [[0, 1], [1, 0]])


def test_items_and_people_under_unknown_names_are_asked_about(write, offers):
    rows = [f"{cheese},{taster},{1 + cheese % 2}\n" for cheese in range(4) for taster in "AB"]
    assert offers(write("v.csv", "Cheese,Taster,Rating\n" + "".join(rows))) == {
        "--id Cheese --annotator Taster": (4, 2, {"1": 4, "2": 4}),
        "--id Taster --annotator Cheese": (2, 4, {"1": 4, "2": 4}),
    }


def test_raters_who_are_numbered_like_the_classes_are_a_header_above_row_names(write, caplog):
    data = uneven.read(
        write("v.csv", ",1,2,3\nV1,1.0,1.0,\nV2,2.0,2.0,3.0\nV3,3.0,3.0,3.0\nV4,1.0,2.0,1.0\n"), label="1..3"
    )
    assert sizes(data) == (4, 11, 3)
    assert "no header" not in caplog.text


def test_rows_of_uneven_length_are_not_read_as_texts(write):
    with pytest.raises(UnevenError, match=r"line \d: \d cells, but the header has"):
        uneven.read(write("v.tsv", "Coder\tLengths\n1\t2\t3\t3\n2\t2\t8\t1\n3\t2\t1\t2\t3\t1\n"))


def test_half_of_a_pair_is_not_passed_over(write, offers):
    rows = "".join(f"{('good day', 'bad day')[n % 2]},{n},{'xy'[n % 2]}\n" for n in range(12))
    assert "--text sentence1" in " ".join(offers(write("v.csv", "sentence1,sentence2,label\n" + rows)))
