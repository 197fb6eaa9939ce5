"""Machines against people: the stand-in test, and the shares of a corpus."""

import numpy as np
import polars as pl
import pytest

import uneven


def rated(items=60, people=4, seed=0):
    """People give the true class four times in five."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=items)
    raters = {f"rater{number}": truth ^ (rng.random(items) < 0.2) for number in range(people)}
    return pl.DataFrame({"text": [f"item {n}" for n in range(items)], **raters, "good": truth, "bad": 1 - truth})


def test_a_right_machine_stands_in_and_a_wrong_one_does_not():
    machines = uneven.inspect(uneven.read(rated(), machine=["good", "bad"])).machines
    assert (machines["good"].can_stand_in, machines["good"].winning_rate, machines["good"].items) == (True, 1, 60)
    assert (machines["bad"].can_stand_in, machines["bad"].winning_rate) == (False, 0)


@pytest.mark.parametrize("caught", [0, 0.2])
def test_a_machine_that_nearly_always_gives_the_common_answer_does_not_stand_in(cli, tmp_path, caught):
    rng = np.random.default_rng(0)
    truth = rng.random(3000) < 0.06
    raters = {f"rater{number}": np.where(truth ^ (rng.random(3000) < 0.02), "abusive", "ok") for number in range(4)}
    answers = np.where(truth & (rng.random(3000) < caught), "abusive", "ok")
    pl.DataFrame({"text": [f"item {n}" for n in range(3000)], **raters, "llm": answers}).write_csv(tmp_path / "v.csv")
    record = cli("inspect", tmp_path / "v.csv", "--machine", "llm", "--json").json["machines"]["llm"]
    assert (record["winning_rate"], record["can_stand_in"], record["missed_classes"]) == (1, False, ["abusive"])
    printed = " ".join(cli("inspect", tmp_path / "v.csv", "--machine", "llm").out.split())
    assert "not clearly better than always giving the same answer" in printed
    assert "mostly misses 'abusive'" in printed


def test_the_advantage_and_the_errors_on_a_table_to_check_on_paper():
    # The machine ties with everyone on the agreed items. On the disputed ones, only c is as far off as it is.
    agreed = [{"rater_a": "x", "rater_b": "x", "rater_c": "x", "llm": "x"}] * 30
    disputed = [{"rater_a": "y", "rater_b": "y", "rater_c": "z", "llm": "None of the above"}] * 10
    gaps = [{"rater_a": "y", "rater_b": "y", "rater_c": "y", "llm": "unsure"}] * 10
    rows = [{"text": f"item {number:02}"} | row for number, row in enumerate(agreed + disputed + gaps)]
    record = uneven.inspect(uneven.read(rows, machine="llm")).machines["llm"]
    assert record.advantage_probability == pytest.approx((0.75 + 0.75 + 1) / 3)
    assert (record.answers_without_class, record.answered_share, record.missed_classes) == (10, 0.8, ("y",))
    assert [(part.name, part.accuracy) for part in record.by_agreement] == [("agreed", 1), ("disputed", 0)]
    assert [(part.name, part.items, part.accuracy) for part in record.by_class] == [("x", 30, 1), ("y", 10, 0)]


@pytest.mark.parametrize(
    ("table", "lacking"),
    [
        (rated(items=20), "30 items"),
        (rated().with_columns(id=pl.row_index(), text=pl.col("text").str.head(6)), "counted once"),
        (rated(100).with_columns(good=pl.when(pl.row_index() < 45).then("good")), "45 of 100 have one"),
        (rated(people=2), "3 annotators"),
        (rated().select("text", "good", "bad", votes=pl.concat_list(pl.col("^rater.*$"))), "who voted"),
    ],
)
def test_too_little_data_gets_no_verdict(table, lacking):
    record = uneven.inspect(uneven.read(table.drop("bad"), machine="good")).machines["good"]
    assert (record.can_stand_in, record.winning_rate) == (None, None)
    assert lacking in record.lacking


@pytest.mark.parametrize("name", ["wax", "mtbench", "framing", "cebab_aspects", "summeval", "10k_prompts"])
def test_the_published_results(public, name):
    known = pl.read_csv(public / "alttest/known_answers.csv").filter(set=name)
    files = [public / f"alttest/{name}_{part}.csv.gz" for part in ("human", "items")]
    answers = pl.read_csv(files[1], infer_schema=False).drop("text", "text_b")
    data = uneven.read(files[0], answers, machine=known["llm"].to_list(), ordinal=known["score"][0] == "neg_rmse")
    machines = uneven.inspect(data, stand_in_margin=known["epsilon"][0]).machines
    for row in known.iter_rows(named=True):
        record = machines[row["llm"]]
        expected = row["winning_rate"], row["advantage_probability"]
        assert (record.winning_rate, record.advantage_probability) == pytest.approx(expected, abs=0.00501), row
        # On the prompts, always answering 4 is closer to the votes than any of the LLMs.
        assert record.can_stand_in == (row["winning_rate"] >= 0.5 and name != "10k_prompts"), row


def corpus(is_voted, machine, seed=0):
    """People say yes to 30% of 2,000 items."""
    rng = np.random.default_rng(seed)
    truth = rng.random(2000) < 0.3
    answers = {"eager": truth | (rng.random(2000) < 0.15), "random": rng.random(2000) < 0.8, "constant": truth > -1}
    votes = np.where(is_voted(truth, rng), np.where(truth, "yes", "no"), "")
    table = {"text": [f"item {n:04}" for n in range(2000)], "label": votes}
    return uneven.read(pl.DataFrame(table | {"llm": np.where(answers[machine], "yes", "no")}), machine="llm")


def at_random(truth, rng):
    return rng.random(len(truth)) < 0.1


@pytest.mark.parametrize(("machine", "most_width"), [("eager", 0.8), ("random", 1.05), ("constant", 1.05)])
def test_shares_are_corrected_and_a_poor_machine_does_no_harm(machine, most_width):
    from scipy import stats

    data = corpus(at_random, machine)
    found, votes = uneven.inspect(data), data.distributions()[data.labelled, 1]
    share = found.class_shares["yes"]
    assert share.low < 0.3 < share.high < share.machine_share
    assert share.high - share.low < most_width * np.ptp(stats.t.interval(0.95, len(votes) - 1, scale=stats.sem(votes)))
    assert found.voted_look_random


def test_voted_items_that_are_no_random_draw_give_no_shares():
    found = uneven.inspect(corpus(lambda truth, rng: rng.random(len(truth)) < np.where(truth, 0.2, 0.05), "eager"))
    assert (found.voted_look_random, found.class_shares) == (False, {})
    assert "--strategy random" in found.class_shares_lacking


def test_a_machine_that_answered_only_the_voted_items_narrows_nothing():
    table = rated(items=100).drop("bad")
    unvoted = pl.DataFrame({"text": [f"next {number}" for number in range(100)]})
    alone, beside = (uneven.inspect(uneven.read(*files, machine="good")) for files in ([table], [table, unvoted]))
    assert beside.class_shares == alone.class_shares


def test_a_class_without_a_vote_gets_about_the_exact_binomial_interval():
    rows = [{"text": f"item {number}", "label": "a", "llm": "a"} for number in range(100)]
    share = uneven.inspect(uneven.read(rows, machine="llm", classes=["a", "b"])).class_shares["b"]
    assert (share.estimate, share.low, share.high) == pytest.approx((0, 0, 1 - 0.025 ** (1 / 100)), abs=0.001)


def test_the_command_gives_verdicts_in_sentences(cli, tmp_path):
    rated().write_csv(path := tmp_path / "votes.csv")
    printed = cli("inspect", path, "--machine", "good", "--machine", "bad", "--report", tmp_path / "r.html").out
    assert "'good' can stand in for a person: it passes against 4 of 4 annotators" in printed
    assert "is not shown to stand in" in (tmp_path / "r.html").read_text()
    found = cli("inspect", path, "--machine", "good", "--machine", "bad", "--json").json
    assert found["machines"]["good"]["can_stand_in"] is True
    assert found["class_shares"]["1"].keys() >= {"estimate", "low", "high"}
