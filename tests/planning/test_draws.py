"""A work list records which items were drawn at random, and what rests on a random draw uses only those."""

import numpy as np
import polars as pl
import pytest

import uneven
from uneven.data import draws

WORDS = ["good", "great", "fine", "bad", "awful", "poor"]


@pytest.fixture(scope="module")
def corpus():
    rng = np.random.default_rng(0)
    words = rng.integers(len(WORDS), size=600)
    texts = [" ".join([*rng.choice(["the", "film", "was", "a", "day", "is"], 6), WORDS[word]]) for word in words]
    return pl.DataFrame(
        {"id": [f"t{at}" for at in range(600)], "text": texts, "llm": np.where(words < 3, "pos", "neg")}
    )


def filled(path, corpus):
    work = pl.read_csv(path).join(corpus.select("id", "llm"), on="id", maintain_order="left")
    votes = pl.col("llm").repeat_by("votes_wanted").list.join(";")
    work.with_columns(votes=votes).drop("llm").write_csv(path)
    return work


def test_two_rounds_and_a_random_one(cli, corpus, encoder, tmp_path):
    corpus.write_csv(pool := tmp_path / "pool.csv")
    files, options = [pool], ["--machine", "llm", "--encoder", encoder]
    rounds = []
    for number, more in enumerate([["--budget", 200], ["--budget", 200], ["--budget", 150, "--strategy", "random"]]):
        cli("plan", *files, *options, *more, "-o", path := tmp_path / f"round{number}.csv")
        rounds.append(filled(path, corpus))
        files.append(path)
    pilot, last = (set(work.filter(drawn=draws.RANDOM)["id"]) for work in rounds[::2])
    chosen = set(rounds[1].filter(picked=draws.CHOSEN)["id"])
    assert (len(pilot), pilot & chosen) == (40, set())
    assert len(chosen) > 100
    assert last & chosen  # a draw from the rest alone would be no random one

    assert cli("inspect", *files[:3], "--machine", "llm", "--json").json["class_shares_items"] == 40
    assert cli("inspect", *files, "--machine", "llm", "--json").json["class_shares_items"] == len(pilot | last)
    cli("split", *files, "--machine", "llm", "-o", tmp_path / "parts", "--test", 0.9)
    test = uneven.read(tmp_path / "parts/test.jsonl")
    assert set(test[test.labelled].ids) <= pilot | last
    train = uneven.read(tmp_path / "parts/train.jsonl")
    assert set(np.array(train.ids)[draws.chosen(train)]) == chosen - last


def test_the_record_survives_label_studio(write):
    answer = {"completed_by": 1, "result": [{"type": "choices", "from_name": "q", "value": {"choices": ["a"]}}]}
    tasks = [
        {
            "id": at,
            "data": {"item_id": f"t{at}", "text": f"text {at}", "picked": mark, "votes_wanted": 1},
            "annotations": [answer],
        }
        for at, mark in enumerate([draws.CHOSEN, draws.TOPPED_UP, None])
    ]
    assert draws.chosen(uneven.read(write("export.json", tasks))).tolist() == [True, False, False]
