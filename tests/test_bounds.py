"""Sizes at the limits, and what goes wrong around a run."""

import json
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import polars as pl
import pyarrow.parquet
import pytest

import uneven
from uneven import Annotations, UnevenError
from uneven.analysis import doubtful_votes
from uneven.data.splits import draw_votes
from uneven.io.formats.sources import chunks_of
from uneven.io.options import ReadOptions
from uneven.planning.curves import Curves

BILLION = 10**9


@pytest.fixture(scope="module")
def characters(reviews, tmp_path_factory):
    uneven.Classifier(encoder="characters").fit(reviews).save(folder := tmp_path_factory.mktemp("characters") / "model")
    return folder


@pytest.mark.parametrize("ending", ["txt", "jsonl", "csv", "parquet", "arrow"])
@pytest.mark.parametrize("kinds", [1, 100])
def test_long_rows_come_in_small_chunks(tmp_path, ending, kinds):
    texts = [f"{number % kinds} " + "word " * 20_000 + "end" for number in range(100)]
    frame, path = pl.DataFrame({"text": texts}), tmp_path / f"long.{ending}"
    writers = {"jsonl": frame.write_ndjson, "csv": frame.write_csv, "parquet": frame.write_parquet}
    writers |= {"arrow": frame.write_ipc, "txt": lambda path: path.write_text("\n".join(texts))}
    writers[ending](path)
    chunks = list(chunks_of(path, ReadOptions()))
    assert max(map(len, chunks)) <= 45
    assert [text for chunk in chunks for text in chunk["text"]] == texts
    assert np.diff([number for chunk in chunks for number in chunk.numbers]).tolist() == [1] * 99


def test_doubting_votes_needs_no_table_of_classes_by_classes():
    data = Annotations.from_votes(list(map(str, range(50))), np.arange(5000).reshape(50, 100).tolist())
    doubtful_votes.doubtful_votes(data[:2])  # imports
    tracemalloc.start()
    found = doubtful_votes.doubtful_votes(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found) == 5000
    assert peak < 50e6  # one such table has 200 MB


def test_the_chance_after_the_others_is_that_of_the_whole_table():
    counts = np.array([[3, 1, 0, 0], [0, 2, 2, 1], [1, 0, 0, 0], [1, 0, 4, 0]], float)
    weighted = counts * np.array([1 / 3, 1 / 4, 0, 1 / 4])[:, None]
    pairs = weighted.T @ counts - np.diag(weighted.sum(axis=0)) + 0.5 / 4
    following = pairs / pairs.sum(axis=1, keepdims=True)
    item, label = counts.nonzero()
    data = Annotations.from_counts(list("wxyz"), counts, classes=list("abcd"))
    found = doubtful_votes._chance_after_the_others(data, doubtful_votes._Votes(item, item, label))
    assert found == pytest.approx((counts @ following - following.diagonal())[item, label])


def test_a_footer_that_would_abort_pyarrow_is_named(tmp_path):
    pyarrow.parquet.write_table(
        pl.DataFrame({"text": ["a"], "label": ["x"]}).to_arrow(), path := tmp_path / "v.parquet"
    )
    # The schema now says that the column has no nulls, whereas its statistics still count them.
    optional, required = b"\x25\x02\x18\x05label", b"\x25\x00\x18\x05label"
    assert optional in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(optional, required))
    with pytest.raises(UnevenError, match=r"v.parquet is not a readable Parquet file.*footer"):
        uneven.read(path)


def test_a_billion_votes_are_scored_and_one_more_names_the_limit(cli, write, characters):
    def counts(most):
        return write("counts.csv", f"text,pos,neg\ngood,{most},{most}\nbad,3,9\n")

    assert cli("evaluate", counts(BILLION), "--model", characters, "--json").json["results"]["uniform"]["kl"] == (
        pytest.approx((0.25 * np.log(0.5) + 0.75 * np.log(1.5)) / 2)
    )
    assert "limit of 1,000,000,000" in cli("inspect", counts(BILLION + 1), code=2).err


def test_votes_are_drawn_from_billions():
    counts = np.array([[BILLION, 0, BILLION, 2], [BILLION, BILLION, BILLION, 0]])
    drawn = draw_votes(counts, np.array([BILLION, 3 * BILLION]), np.random.default_rng(0))
    assert drawn.sum(axis=1).tolist() == [BILLION, 3 * BILLION]
    assert drawn / BILLION == pytest.approx(np.array([[0.5, 0, 0.5, 0], [1, 1, 1, 0]]), abs=1e-3)


def test_a_learning_curve_takes_a_billion_votes():
    one = np.ones(1)
    curves = Curves(floor=0 * one, height=one, knee=one, exponent=one, concentration=2 * one, item_std=0)
    assert curves.loss(np.array([BILLION])) == pytest.approx(1 / (1 + 3), abs=1e-3)


def test_an_output_that_cannot_be_replaced_is_named_before_training(cli, votes, model_copy, tmp_path, monkeypatch):
    monkeypatch.setattr(uneven.Classifier, "fit", None)
    (tmp_path / "loop").symlink_to("loop")
    assert "leads back to itself" in cli("train", votes, "-o", tmp_path / "loop", code=2).err
    monkeypatch.setattr(os, "access", lambda path, need: not (path == model_copy and need & os.W_OK))  # root may do all
    assert "permissions" in cli("train", votes, "-o", model_copy, "--force", code=2).err


def test_a_model_that_cannot_take_its_place_is_kept_beside_it(cli, votes, write, tmp_path, monkeypatch):
    fit = uneven.Classifier.fit

    def fit_while_the_place_is_taken(*arguments, **options):
        write("model/notes.txt", "mine")
        return fit(*arguments, **options)

    monkeypatch.setattr(uneven.Classifier, "fit", fit_while_the_place_is_taken)
    write("model-2", "mine too")
    said = cli("train", votes, "--encoder", "characters", "-o", tmp_path / "model", code=2).err
    assert f"saved in {tmp_path / 'model-3'}" in said
    assert uneven.load(tmp_path / "model-3").predict(["good"]).tolist() == ["pos"]
    assert [file.name for file in (tmp_path / "model").iterdir()] == ["notes.txt"]


def test_predict_starts_without_the_slow_imports(characters, write):
    command = [sys.executable, "-X", "importtime", "-m", "uneven", "predict", characters, write("one.txt", "good")]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(run.stdout)["label"] == "pos"
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert not imported & {"sklearn", "torch", "pandas", "scipy.optimize"}
