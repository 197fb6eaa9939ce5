"""Surveys with a row per person and a column per item."""

from pathlib import Path

import polars as pl
import pytest

import uneven
from uneven import UnevenError

ITEMS = ["The bus came early", "The bus never came", "Full - and late"]
ANSWERS = [["good", "bad", "bad"], ["good", "bad", "good"], ["good", "good", None]]
EXPECTED = {ITEMS[0]: {"good": 3}, ITEMS[1]: {"bad": 2, "good": 1}, ITEMS[2]: {"bad": 1, "good": 1}}
TIMES = {"Timestamp": ["2026/01/05 9:01:00", "2026/01/05 9:14:00", "2026/01/06 11:40:00"]}


def grid(header, answers=ANSWERS):
    return {header.format(item): list(cells) for item, cells in zip(ITEMS, zip(*answers, strict=True), strict=True)}


def test_a_google_form():
    data = uneven.read(Path(__file__).parent / "cases/survey-people-as-rows.csv")
    found = uneven.inspect(data)
    assert (found.items, found.votes, found.annotators, data.texts[2]) == (3, 8, 3, "The bus was full")


@pytest.mark.parametrize("marks", [TIMES, {"participant": ["p", "q", "r"]}, {}], ids=["a tool", "people", "neither"])
@pytest.mark.parametrize(
    "header", ["Tone? [{}]", " [{}]", "How does it sound? - {}", "{} - How does it sound?", "Rate this: {}", "{}"]
)
def test_however_the_columns_are_called(tally, marks, header):
    data = uneven.read(marks | grid(header), people_as_rows=marks is not TIMES)
    assert (tally(data), len(data.annotators)) == (EXPECTED, 3)


def test_a_workbook(tally, tmp_path):
    pl.DataFrame(TIMES | grid("Tone? [{}]")).write_excel(tmp_path / "form.xlsx")
    assert tally(uneven.read(tmp_path / "form.xlsx")) == EXPECTED


@pytest.mark.parametrize("header", ["Tone? [{}]", "{}"])
def test_other_questions_are_about_the_person(tally, caplog, header):
    people = {
        "Email Address": ["a@example.org", "b@example.org", "c@example.org"],
        "How old are you?": ["20", "61", "20"],
    }
    data = uneven.read(TIMES | people | grid(header) | {"Any comments?": [None, "It took me far too long", None]})
    assert tally(data) == EXPECTED
    assert data.annotators["name"].to_list() == people["Email Address"]
    assert data.annotators["user:How old are you?"].to_list() == ["20", "61", "20"]
    assert "'How old are you?'" in caplog.text


@pytest.mark.parametrize("header", ["Q [{}]", "{} - Q", "{} [Q]"])
def test_several_questions_are_named(tally, header):
    survey = TIMES | grid(header.replace("Q", "Tone?")) | grid(header.replace("Q", "True?"), [["yes"] * 3] * 3)
    with pytest.raises(UnevenError, match=r"--label 'Tone\?'  .*\n  --label 'True\?'"):
        uneven.read(survey)
    assert tally(uneven.read(survey, label="Tone?")) == EXPECTED
    assert tally(uneven.read(survey, label="True?")) == {item: {"yes": 3} for item in ITEMS}


def test_columns_can_be_chosen(tally):
    data = uneven.read(TIMES | grid("Tone? [{}]"), label=[f"Tone? [{item}]" for item in ITEMS[:2]])
    assert tally(data) == {item: EXPECTED[item] for item in ITEMS[:2]}


def test_check_boxes():
    answers = [["time, price", "time", "space"], ["time", "price, space", None], ["price", "time, space", "space"]]
    data = uneven.read(TIMES | grid("Topics [{}]", answers))
    assert (data.task, data.classes, data.votes_per_item.tolist()) == ("tick", ("price", "space", "time"), [3, 3, 2])
    assert data.counts.toarray().tolist() == [[2, 0, 2], [1, 2, 2], [0, 2, 0]]


def test_the_rows_of_two_surveys_are_different_people(write):
    first, second = (
        write(name, pl.DataFrame(TIMES | grid(header)).write_csv())
        for name, header in [("a.csv", "{}"), ("b.csv", "Tone? [{}]")]
    )
    data = uneven.read(first, second)
    assert (data.votes_per_item.tolist(), len(data.annotators)) == ([6, 6, 4], 6)


def test_qualtrics(write, tally, caplog):
    lines = [
        "StartDate,Status,IPAddress,ResponseId,Q1_1,Q1_2",
        "Start Date,Response Type,IP Address,Response ID,Tone? - The bus came early,Tone? - The bus never came",
        ",".join(
            f'"{{""ImportId"":""{name}""}}"'
            for name in ("startDate", "status", "ipAddress", "_recordId", "QID1_1", "QID1_2")
        ),
        "2026-01-05 09:00:00,Survey Preview,,R_0,bad,good",
        "2026-01-05 09:01:00,IP Address,192.0.2.1,R_1,good,bad",
        "2026-01-05 09:02:00,IP Address,192.0.2.2,R_2,good,good",
    ]
    data = uneven.read(write("survey.csv", "\n".join(lines)))
    assert tally(data) == {ITEMS[0]: {"good": 2}, ITEMS[1]: {"bad": 1, "good": 1}}
    assert data.annotators.to_dict(as_series=False) == {"name": ["R_1", "R_2"]}
    assert "1 previews" in caplog.text


def test_columns_that_are_ids_take_their_texts_from_another_file(write, tally):
    votes = write("votes.csv", "worker,s1,s2\np,good,bad\nq,good,good\n")
    data = uneven.read(write("texts.csv", "id,text\ns1,one\ns2,two\n"), votes, people_as_rows=True)
    assert tally(data) == {"one": {"good": 2}, "two": {"bad": 1, "good": 1}}


@pytest.mark.parametrize(
    "table",
    [
        TIMES | {"text": ["a", "b", "c"], "Rating [Ann]": list("xyx"), "Rating [Bo]": list("xyy")},
        {"id": ["a", "b", "c"], "Rating [Ann]": list("xyx"), "Rating [Bo]": list("xyy")},
        TIMES | {"story": ITEMS, "label": list("xyx"), "a first remark": list("xyx"), "a second remark": list("xyy")},
    ],
)
def test_a_table_with_a_row_per_item_is_no_survey(table):
    with pytest.raises(UnevenError, match=r"these:\n  --[^\n]*  3 items, [36] votes") as refusal:
        uneven.read(table)
    assert "--people-as-rows" not in str(refusal.value).splitlines()[1]
