"""What we write reads back the same."""

import csv
import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import uneven
from uneven import Annotations, Predictions, UnevenError
from uneven.io.formats.table import Table
from uneven.io.prediction_files import read_predictions
from uneven.io.writers.predictions import write_predictions
from uneven.io.writers.splits import write_split

TEXTS = ["=SUM(A1)", "'=quoted", '+1 "line"\nbreak', "@cmd", "\x1b[31mred"]
DATA = Annotations.from_votes(TEXTS, ["=x", "-1", "=x", "-1", "=x"])
PREDICTIONS = Predictions(
    tuple(DATA.ids), DATA.classes, np.array([[0.1, 0.9], [0.5, 0.5], [1, 0], [0.3, 0.7], [1e-9, 1 - 1e-9]])
)


def written(path):
    columns = {"text": TEXTS, "label": list("abcde"), "n": [1, 2, 3, 4, None]}
    first = Table.from_columns("t", {name: cells[:2] for name, cells in columns.items() if name != "n"}, range(2))
    second = Table.from_columns("t", {name: cells[2:] for name, cells in columns.items()}, range(3))
    write_predictions([(PREDICTIONS[:2], first), (PREDICTIONS[2:], second)], path, model_name="m")
    return path


@pytest.mark.parametrize("ending", ["jsonl", "jsonl.gz", "csv", "tsv", "parquet", "json"])
def test_predictions_survive_every_format(tmp_path, ending):
    (back,) = read_predictions(written(tmp_path / f"p.{ending}"), DATA).values()
    assert (back.ids, back.classes, back.labels) == (PREDICTIONS.ids, PREDICTIONS.classes, PREDICTIONS.labels)
    assert back.probabilities == pytest.approx(PREDICTIONS.probabilities)


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet", "json"])
def test_training_texts_are_marked_and_rows_are_not_matched_by_number_alone(cli, saved, reviews, write, ending):
    rows = [{"remark": text, "label": "pos"} for text in (reviews.texts[0], "a day", "the film", "good", "bad")]
    file = write("votes.jsonl", rows)
    cli("predict", saved, file, "--text", "remark", "-o", output := file.with_name(f"p.{ending}"))
    (back,) = read_predictions(output, uneven.read(file, text="remark")).values()
    assert back.seen.tolist() == [True, False, False, False, False]
    cli("evaluate", file, "--text", "remark", "--predictions", output)
    for changed in (rows[::-1], [*rows[:3], rows[4], rows[3]], [*rows[:4], {"remark": "new", "label": "pos"}]):
        with pytest.raises(UnevenError, match="other texts under the same ids"):
            uneven.evaluate(output, uneven.read(changed, text="remark"))


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet", "json"])
def test_decisions_are_read_back(tmp_path, ending):
    decided = np.array([True, False, True, False, False])
    chunk = replace(PREDICTIONS, decided=decided), Table.from_columns("t", {"seen": ["true"] * 5}, range(5))
    write_predictions([chunk], path := tmp_path / f"p.{ending}", model_name="m")
    (back,) = read_predictions(path, DATA).values()
    assert (back.decided.tolist(), back.seen) == (decided.tolist(), None)


def test_a_models_predictions_are_not_scored_on_reordered_items(trained):
    texts, votes = ["a day", "the film", "good"], ["pos", "neg", "pos"]
    with pytest.raises(UnevenError, match="other texts under the same ids"):
        uneven.evaluate(trained.predictions(texts), Annotations.from_votes(texts[::-1], votes))


def test_a_spreadsheet_gets_no_formula_and_reading_restores_the_text(tmp_path):
    with written(tmp_path / "p.csv").open(newline="") as file:
        assert [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "+", "@"))] == []
    assert uneven.read(tmp_path / "p.csv", label="none").items["text"].to_list() == TEXTS


def test_the_users_columns_come_along_with_their_types(tmp_path):
    line = json.loads(written(tmp_path / "p.jsonl").read_text().splitlines()[3])
    assert line == {
        "id": "4",
        "label": "=x",
        "probabilities": {"-1": 0.3, "=x": 0.7},
        "text": "@cmd",
        "input_label": "d",
        "n": 4,
    }
    assert pl.read_parquet(written(tmp_path / "p.parquet"))["n"].to_list() == [None, None, 3, 4, None]


def test_a_failure_leaves_the_earlier_output_alone(write):
    def chunks():
        yield PREDICTIONS, Table.from_columns("t", {"text": TEXTS}, range(5))
        raise UnevenError("a bad row")

    path = write("p.jsonl", "earlier")
    with pytest.raises(UnevenError, match="a bad row"):
        write_predictions(chunks(), path, model_name="m")
    assert (path.read_text(), list(path.parent.iterdir())) == ("earlier", [path])


def test_predictions_for_other_texts_are_refused_though_the_row_numbers_match(tmp_path):
    with pytest.raises(UnevenError, match="other texts under the same ids"):
        read_predictions(written(tmp_path / "p.jsonl"), Annotations.from_votes(list("vwxyz")))


@pytest.mark.parametrize(
    "probabilities", [{"a": 0.5, "b": 0.2}, {"a": -1, "b": 2}, {"a": "high"}, {"a": float("nan")}, [1, 0], {}]
)
def test_unsound_probabilities_are_named_with_their_line(write, probabilities):
    with pytest.raises(UnevenError, match="line 1"):
        read_predictions(write("p.jsonl", [{"id": "1", "probabilities": probabilities}]), DATA)


@pytest.mark.parametrize(
    "data",
    [
        Annotations.from_votes(
            TEXTS, [["low", "high"], "low", [], "high", "low"], classes=["low", "mid", "high"], ordinal=True
        ),
        Annotations.from_votes([("a", "b"), ("a", "")], [["x;y", "z"], "None"]),
        Annotations.from_votes(
            [{"text": "q", "options": list("abc")}, {"text": "r", "options": list("ab")}], [[3, 1], 2]
        ),
        Annotations.from_votes(
            [{"text": "to Rome", "mention": "Rome"}, {"text": "I", "mention": "I"}], [["city", "place"], []]
        ),
        Annotations.from_probabilities(["a", "b"], [[0.2, 0.8], [1, 0]], classes=["y", "x"]),
        Annotations.from_counts(["a", "b"], [[5000, 2], [1, 0]], classes=["y", "x"]),
    ],
    ids=["ordinal", "pairs", "choose", "tag", "probabilities", "counts"],
)
def test_a_split_opens_whole(tmp_path, tally, data):
    write_split(uneven.split(data, test=0), tmp_path / "split", {})
    back = uneven.read(tmp_path / "split/train.jsonl")
    assert (tally(back), back.ids, back.soft.tolist()) == (tally(data), data.ids, data.soft.tolist())
    assert (back.classes, back.task, back.ordinal) == (data.classes, data.task, data.ordinal)
