"""From bytes to a table: encodings, headers, class names, and small files that would expand beyond memory."""

from pathlib import Path

import pytest

import uneven
from uneven import UnevenError

CASES = Path(__file__).parent / "cases"


def test_class_labels_have_their_names_and_minus_one_is_no_vote():
    data = uneven.read(CASES / "hf-classlabel.parquet")
    assert data.votes_per_item.tolist().count(0) == 1
    assert len(data.classes) == 3
    assert not any(name.lstrip("-").isdigit() for name in data.classes)


def test_another_encoding_is_named_with_what_it_says(caplog):
    assert uneven.read(CASES / "windows-1251.csv").texts[0] == "Отличный фильм"
    assert "as cp1251, in which it says 'Отличный фильм" in caplog.text


def test_a_wrong_guess_at_the_encoding_can_be_overruled(write):
    assert uneven.read(write("v.csv", "text,label\n¿Qué año?,x\n".encode("cp1252")), encoding="cp1252").texts == [
        "¿Qué año?"
    ]


@pytest.mark.parametrize("text", ["café", "naïve “quotes” – €5", "Größe"])  # noqa: RUF001
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_short_western_files_need_no_option(write, text, encoding):
    assert uneven.read(write("v.csv", f"text,label\n{text},x\n".encode(encoding))).texts == [text]


def test_one_bad_byte_is_named_by_its_line():
    with pytest.raises(UnevenError, match="line 4"):
        uneven.read(CASES / "one-bad-byte.csv", encoding="utf-8")


def test_a_cell_that_swallowed_rows_is_pointed_out(caplog):
    assert len(uneven.read(CASES / "two-stray-quotes.csv")) == 2
    assert "lines 2 to 4: one cell holds what look like 3 rows" in caplog.text


def test_predictions_with_a_header_in_capitals():
    path = CASES / "predictions-upper-header.csv"
    scores = uneven.evaluate({"file": path}, uneven.read(CASES / "gold.csv")).results["file"]
    assert scores.accuracy == 0.875  # one of the four items is a tie


def test_a_prediction_file_takes_the_encoding_of_the_votes(cli, write):
    votes = write("v.csv", "id,text,label\n1,Отличный фильм,хорошо\n2,Скучный день,плохо\n".encode("cp1251"))
    predictions = write("p.csv", "id,p_хорошо,p_плохо\n1,0.9,0.1\n2,0.2,0.8\n".encode("cp1251"))
    found = cli("evaluate", votes, "--predictions", predictions, "--encoding", "cp1251", "--json").json
    assert found["results"][str(predictions)]["accuracy"] == 1


@pytest.mark.parametrize("name", ["far-corner-cell.xlsx", "stray-last-row.xlsx", "expands-to-20gb.parquet"])
def test_a_file_that_would_expand_too_far_is_refused_by_a_limit(name):
    with pytest.raises(UnevenError, match="limit"):
        uneven.read(CASES / name)


def test_thousands_of_rater_columns():
    found = uneven.inspect(uneven.read(CASES / "raters-4000.csv.gz"))
    assert (found.items, found.votes, found.annotators) == (50, 19_945, 3_967)
