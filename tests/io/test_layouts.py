"""The same votes, however they are laid out."""

import csv
import gzip
import io
import json
import logging
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import uneven

CLASSES = ["negative", "neutral", "positive"]
TEXTS = st.text("ab é日,;\"'=\n", min_size=1, max_size=8).map(lambda text: f"t{text}t")
VOTES = st.dictionaries(TEXTS, st.lists(st.sampled_from(CLASSES), min_size=1, max_size=3), min_size=1, max_size=6)
VOTES = VOTES.filter(lambda votes: len({" ".join(text.split()) for text in votes}) == len(votes))

LAYOUTS = {
    "one label per row": lambda text, votes: [{"text": text, "label": vote} for vote in votes],
    "a row per vote": lambda text, votes: [
        {"text": text, "annotator": f"p{n}", "label": vote} for n, vote in enumerate(votes)
    ],
    "joined": lambda text, votes: [{"text": text, "votes": ";".join(votes)}],
    "JSON list": lambda text, votes: [{"text": text, "votes": json.dumps(votes)}],
    "Python list": lambda text, votes: [{"text": text, "votes": repr(votes)}],
    "per rater": lambda text, votes: [{"text": text} | {f"rater{n}": [*votes, "", ""][n] for n in range(3)}],
    "count columns": lambda text, votes: [{"text": text} | {name: votes.count(name) for name in CLASSES}],
    "count map": lambda text, votes: [{"text": text, "counts": json.dumps(Counter(votes))}],
    "class to annotators": lambda text, votes: [
        {
            "text": text,
            "votes": json.dumps({name: [f"p{n}" for n, vote in enumerate(votes) if vote == name] for name in CLASSES}),
        }
    ],
}


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(votes=VOTES, order=st.randoms(), name=st.sampled_from(["v.csv", "v.tsv", "v.jsonl", "v.json", "v.csv.gz"]))
def test_layout_order_and_format_make_no_difference(write, tally, layout, votes, order, name):
    rows = [row for text, own in votes.items() for row in LAYOUTS[layout](text, own)]
    order.shuffle(rows)
    content = rows if "json" in name else as_csv(rows, delimiter="\t" if "tsv" in name else ",")
    data = uneven.read(write(name, gzip.compress(content.encode()) if name.endswith("gz") else content))
    assert tally(data) == {text: Counter(own) for text, own in votes.items()}
    assert list(data.classes) == sorted(data.classes)


WIDE = {"text": ["so good", "so bad"], "rater1": ["pos", "neg"], "rater2": ["neg", None]}
EXPECTED = {"so good": {"neg": 1, "pos": 1}, "so bad": {"neg": 1}}


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_tables_in_memory(make, tally):
    assert tally(uneven.read(make(WIDE))) == EXPECTED


def test_parquet_and_excel(tmp_path, tally):
    pl.DataFrame(WIDE).write_parquet(tmp_path / "v.parquet")
    pl.DataFrame(WIDE).write_excel(tmp_path / "v.xlsx")
    assert tally(uneven.read(tmp_path / "v.parquet")) == tally(uneven.read(tmp_path / "v.xlsx")) == EXPECTED


def test_a_hugging_face_data_set_gives_its_class_names(tally):
    import datasets

    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["neg", "pos"]))
    table = datasets.Dataset.from_dict({"text": ["a", "b", "c"], "label": [1, 0, -1]}, features=features)
    assert tally(uneven.read(table)) == {"a": {"pos": 1}, "b": {"neg": 1}, "c": {}}


def test_crowd_kits_long_frame():
    data = uneven.read(pd.DataFrame({"task": ["t1", "t1", "t2"], "worker": ["a", "b", "a"], "label": [1, 0, 1]}))
    assert (data.ids, data.counts.toarray().tolist()) == (["t1", "t2"], [[1, 1], [0, 1]])


@pytest.mark.parametrize("make", [np.array, pd.DataFrame])
def test_cleanlabs_wide_matrix(make):
    data = uneven.read(make([[0, 1, np.nan], [np.nan, 1, 1], [0, np.nan, 0]]))
    assert (data.classes, data.counts.toarray().tolist()) == (("0", "1"), [[1, 1], [0, 2], [2, 0]])


def test_probabilities_without_counts(write):
    data = uneven.read(write("v.csv", "text;p_yes;p_no\nsome text;0,25;0,75\n"))
    assert (data.classes, data.distributions().tolist(), data.soft.tolist()) == (("no", "yes"), [[0.75, 0.25]], [True])


def test_files_in_different_layouts_make_one_data_set(write, tally, caplog):
    caplog.set_level(logging.INFO, "uneven")
    files = (
        write("a.csv", "text,label\none,x\ntwo,y\n"),
        write("b.jsonl", [{"text": "one", "votes": ["x", "y"]}]),
        write("c.txt", "three, or so\n"),
    )
    assert tally(uneven.read(*files)) == {"one": {"x": 2, "y": 1}, "two": {"y": 1}, "three, or so": {}}
    assert "1 item joined across files" in caplog.text


def test_equal_ids_in_two_files_do_not_join_different_texts(write):
    assert len(uneven.read(write("a.csv", "id,text,label\n1,one,x\n"), write("b.csv", "id,text,label\n1,two,y\n"))) == 2


def test_a_file_per_annotator(write, voters):
    files = write("first.csv", "text,label\none,x\none,y\n"), write("second.csv", "text,label\none,x\n")
    data = uneven.read(*files, annotator_per_file=True)
    assert (voters(data), data.votes["labels"].to_list()) == (["first", "second"], [[1], [0]])


def test_votes_by_id_meet_texts_from_another_file(write, tally):
    files = write("texts.csv", "id,text\n7,one\n8,two\n"), write("votes.csv", "id,worker,label\n8,a,x\n8,b,y\n")
    assert tally(uneven.read(*files)) == {"one": {}, "two": {"x": 1, "y": 1}}


def test_options_make_the_task_choose(write):
    data = uneven.read(
        write("v.csv", "question,option_a,option_b,option_c,votes\nwhich?,red,blue,,A;blue;2\nand?,x,y,z,c\n")
    )
    assert (data.task, data.classes, data.counts.toarray().tolist()) == (
        "choose",
        ("1", "2", "3"),
        [[1, 2, 0], [0, 0, 1]],
    )


def test_sets_of_labels_are_joined_for_the_task_tag(tally, caplog):
    rows = [{"text": "t", "annotator": "a", "labels": ["x", "y"]}, {"text": "t", "annotator": "b", "labels": ["x"]}]
    assert tally(uneven.read(rows, task="tag")) == {"t": {"x": 1, "y": 1}}
    assert "joined into one" in caplog.text


def test_a_text_column_can_serve_as_id_or_group(tally):
    pairs = {"premise": ["a", "a"], "hypothesis": ["b", "c"], "label": ["x", "y"]}
    grouped = uneven.read(pairs, group="premise")
    assert (tally(grouped), grouped.column("group")) == ({"a | b": {"x": 1}, "a | c": {"y": 1}}, ["a", "a"])
    assert tally(uneven.read(WIDE, id="text")) == EXPECTED


@pytest.mark.parametrize("counts", [{"x": 2, "y": 1}, {"start": 2, "end": 1}, {"question": 2, "answer": 1}])
def test_counted_classes_may_be_called_like_the_keys_of_a_span_or_an_answer(tally, counts):
    assert tally(uneven.read([{"text": "a", "counts": counts}])) == {"a": counts}


def test_a_column_without_a_known_name_is_offered(write, offers):
    assert offers(write("v.csv", "text,tone\na,x\nb,y\n")) == {
        "--label tone": (2, None, {"x": 1, "y": 1}),
        "--label none": (2, None, {}),
    }


def test_a_list_of_counts_follows_the_order_of_the_classes(write):
    file = write("counts.jsonl", [{"text": "good film", "counts": [3, 1]}, {"text": "bad film", "counts": [0, 4]}])
    data = uneven.read(file, counts="counts", classes=["pos", "neg"])
    assert (data.classes, data.counts.toarray().tolist()) == (("pos", "neg"), [[3, 1], [0, 4]])
    with pytest.raises(uneven.UnevenError, match="Name the 2 classes in that order"):
        uneven.read(file, counts="counts")
