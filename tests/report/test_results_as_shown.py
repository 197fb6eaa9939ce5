"""What a user sees of each result: in the terminal, in a notebook and in its pictures."""

import random

import numpy as np
import polars as pl
import pytest

import uneven

FILLER = ["the", "film", "was", "a", "day", "is"]
TEAMS = {f"{team}{number}": team for team in ("day", "night") for number in range(6)}


def text_ending_in(word, rng):
    return " ".join([*rng.choices(FILLER, k=8), word])


def ratings(gap):
    rng = np.random.default_rng(0)
    labels = np.r_[rng.integers(1, 4, 100), rng.integers(1, 4, 100) + gap]
    return pl.DataFrame({"id": range(200), "model": ["old"] * 100 + ["<new>"] * 100, "label": labels})


def test_compare_names_the_best_system_everywhere(cli, write, tmp_path):
    file, page = write("ratings.csv", ratings(gap=2).write_csv()), tmp_path / "page.html"
    assert cli("compare", file, "--system", "model", "--report", page).out.startswith("'<new>' is best.")
    assert "&lt;new&gt;" in page.read_text(encoding="utf-8")
    assert list(cli("compare", file, "--system", "model", "--json").json["systems"]) == ["<new>", "old"]

    found = uneven.compare(uneven.read(file), system="model")
    means = ratings(gap=2).group_by("model").agg(pl.mean("label")).sort("model")["label"]
    assert found.to_frame()["estimate"].to_list() == pytest.approx(means.to_list())
    assert "is best" in found.summary()
    assert "<new>" not in found._repr_html_()


def test_compare_says_when_systems_cannot_be_told_apart(cli, write):
    file = write("ratings.csv", ratings(gap=0).write_csv())
    assert "cannot be told apart" in cli("compare", file, "--system", "model").out
    assert "CLASS=NUMBER" in cli("compare", file, "--system", "model", "--score", "1=low", code=2).err


@pytest.fixture
def crowd(write):
    """On texts that say nothing, the day team votes `pos` and the night team `neg`."""
    rng, rows = random.Random(0), []
    for number in range(90):
        word = ("good", "bad", "fine")[number % 3]
        text = text_ending_in(word, rng)
        for name, team in TEAMS.items():
            label = {"good": "pos", "bad": "neg"}.get(word, "pos" if team == "day" else "neg")
            label = rng.choice(["pos", "neg"]) if rng.random() < 0.1 else label
            rows.append({"id": number, "text": text, "annotator": name, "label": label})
    people = pl.DataFrame({"annotator": list(TEAMS), "team": list(TEAMS.values())})
    return write("votes.jsonl", rows), "--annotators", write("people.csv", people.write_csv())


def test_groups_that_differ_are_named_and_drawn(cli, crowd):
    shown = cli("inspect", *crowd, "--by", "team", "--details").out
    assert "People vote differently on the same items by 'team'" in shown
    assert "Where people part most by team" in shown

    found = uneven.inspect(uneven.read(crowd[0], annotators=crowd[2]), by="team")
    assert set(found.to_frame()["name"]) == set(TEAMS)
    assert found.summary().startswith("90 items, 1,080 votes, alpha")
    assert any("day (6)" in labels for labels in labels_of_rows(found))


def test_scores_by_group_are_drawn(crowd):
    data = uneven.read(crowd[0], annotators=crowd[2])
    model = uneven.Classifier(encoder="characters").fit(data[:45])
    assert any("night (6)" in labels for labels in labels_of_rows(uneven.evaluate(model, data[45:], by="team")))


def labels_of_rows(result):
    return [[label.get_text() for label in plot.axes[0].get_yticklabels()] for plot in result.plots().values()]


@pytest.fixture
def rubric(write):
    rng, rows = random.Random(0), []
    for number in range(400):
        mood, topic = rng.choice(["good", "bad"]), rng.choice(["city", "singer"])
        rows.append({"id": number, "text": text_ending_in(f"{topic} {mood}", rng), "mood": mood, "topic": topic})
    return write("first.jsonl", rows[:100]), write("later.jsonl", rows[100:])


def test_several_questions_get_a_row_and_a_promise_each(cli, rubric, tmp_path):
    questions, model = ("--question", "mood", "--question", "topic"), tmp_path / "model"
    trained = cli("train", rubric[0], *questions, "--encoder", "characters", "-o", model).out
    assert [line.split()[:2] for line in trained.splitlines() if "  " in line][1:] == [
        ["mood", "100"],
        ["topic", "100"],
    ]

    bounded = cli("calibrate", model, rubric[1], *questions, "--max-error", "0.1", "-o", tmp_path / "shipped").out
    assert bounded.count("at most 10% of the decided items are wrong") == 2

    found = uneven.evaluate(uneven.load(model), uneven.read(rubric[1], question=["mood", "topic"]))
    assert found.to_frame().filter(model="model")["accuracy"].to_list() == [1, 1]
    assert found.summary() == "2 questions: 'mood', 'topic'"
    assert "topic" in found._repr_html_()
