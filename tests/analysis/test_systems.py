"""`compare`, on tables small enough to check on paper and on simulated judges."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import uneven
from uneven import UnevenError

SIDES = ["model_a", "model_b"]


def ratings(means, items=400, voted=40, bias=(), seed=0):
    """Each system answers the same prompts. The judge sees quality well, and adds `bias` for each system."""
    rng, parts = np.random.default_rng(seed), []
    of_prompts = rng.normal(0, 0.8, items)
    for number, mean in enumerate(means):
        quality = mean + of_prompts + rng.normal(0, 0.5, items)
        votes, judge = (np.rint(quality + rng.normal(0, 0.3, items)).clip(1, 7).astype(int) for _ in range(2))
        columns = {"system": "ABCDE"[number], "story": range(items), "llm": judge + (bias[number] if bias else 0)}
        parts.append(pl.DataFrame(columns).with_columns(label=pl.when(pl.col("story") < voted).then(pl.Series(votes))))
    return pl.concat(parts).with_row_index("id")


def compared(rows, system="system", score=None, **options):
    return uneven.compare(uneven.read(rows, label="label", **options), system=system, score=score)


def battles(strengths, count=3000, voted=400, seed=0):
    """The judge votes like a person, except that half of the time it picks the first side."""
    rng, names = np.random.default_rng(seed), np.array(list("PQRST"))
    first, second = rng.integers(len(strengths), size=(2, count))
    wins = rng.random(count) < expit(np.take(strengths, first) - np.take(strengths, second))
    votes, judge = (np.where(each, "model_a", "model_b") for each in (wins, wins | (rng.random(count) < 0.5)))
    rows = pl.DataFrame({"id": range(count), "model_a": names[first], "model_b": names[second], "llm": judge})
    return rows.with_columns(label=pl.when(pl.col("id") < voted).then(pl.Series(votes)))


def test_with_votes_on_all_items_the_estimate_is_their_mean():
    votes = {"A": [["good", "bad"], ["good"], ["good"]], "B": [["bad"], ["bad"], ["good", "bad", "bad", "bad"]]}
    rows = [{"id": f"{name}{at}", "system": name, "label": own} for name in votes for at, own in enumerate(votes[name])]
    found = compared(rows, score={"good": 1, "bad": 0})
    assert [each.estimate for each in found.systems.values()] == pytest.approx([2.5 / 3, 0.25 / 3])
    assert (found.best, found.contenders) == (None, ("A", "B"))
    with pytest.raises(UnevenError, match="no score for 'bad'"):
        compared(rows, score={"good": 1})


def test_with_votes_on_all_items_a_judge_changes_no_estimate():
    found = compared(ratings([4, 3.5], items=40), machine="llm").systems.values()
    assert [each.estimate for each in found] == pytest.approx([each.from_votes for each in found])


def test_a_row_for_each_output_and_question_needs_no_id(cli, tmp_path):
    rows = ratings([5, 3], items=40).select("system", "label", text=pl.format("{} {}", "system", "story"))
    rows = rows.join(pl.DataFrame({"aspect": ["style", "facts"]}), how="cross")
    rows.write_csv(path := tmp_path / "ratings.csv")
    found = cli("compare", path, "--system", "system", "--question-column", "aspect", "--json").json["questions"]
    assert [(each["best"], each["items"]) for each in found.values()] == [("A", 80)] * 2


def test_a_judge_that_flatters_the_worse_system_is_named_and_corrected():
    found = compared(ratings([4, 3.4, 3.4, 3.4], bias=(0, 2, 0, 0)), machine="llm", group="story")
    flattered = found.systems["B"]
    assert (found.best, found.systems["A"].rank_high) == ("A", 1)
    assert flattered.low < 3.4 < flattered.high < 4 < 5 < flattered.from_machines["llm"]
    assert flattered.low < flattered.estimate < flattered.high
    assert (found.machines["llm"].flatters, found.machines["llm"].slights) == (("B",), ())


def test_a_good_judge_and_pairing_each_narrow_a_difference():
    rows = ratings([4, 3.8], voted=100)

    def width(rows, **options):
        (gap,) = compared(rows, **options).differences
        return gap.high - gap.low

    alone = width(rows.drop("llm"))
    assert width(rows, machine="llm") < 0.75 * alone
    assert width(rows.drop("llm"), group="story") < 0.8 * alone


def test_intervals_cover_with_few_skewed_ratings():
    rng, covered = np.random.default_rng(0), []
    for _ in range(12):
        rows = {
            "id": range(100),
            "system": np.arange(100) % 10,
            "label": rng.choice([1, 3, 5], 100, p=[0.05, 0.1, 0.85]),
        }
        covered += [each.low <= 4.6 <= each.high for each in compared(pl.DataFrame(rows)).systems.values()]
    assert np.mean(covered) >= 0.93


def test_a_system_without_votes_gets_only_a_guess(cli, tmp_path):
    rows = ratings([4, 3, 5]).with_columns(label=pl.when(pl.col("system") != "C").then("label"))
    rows.write_csv(path := tmp_path / "ratings.csv")
    guess = cli("compare", path, "--system", "system", "--machine", "llm", "--json").json["systems"]["C"]
    assert (guess["is_guess"], guess["low"], guess["rank_low"], guess["from_votes"]) == (True, None, None, None)
    assert guess["estimate"] == pytest.approx(5, abs=0.4)
    printed = cli("compare", path, "--system", "system", "--machine", "llm", "--report", tmp_path / "page.html").out
    assert printed.startswith("'A' is best of the systems with votes.")
    assert "(a guess)" in (tmp_path / "page.html").read_text()


def test_votes_that_are_no_random_draw_are_refused():
    rows = ratings([4, 4], voted=400).with_columns(label=pl.when(pl.col("llm") > 4).then("label"))
    with pytest.raises(UnevenError, match="no random draw"):
        compared(rows, machine="llm")


def test_a_judge_that_answered_only_the_voted_items_narrows_nothing():
    rows = ratings([4, 3]).with_columns(llm=pl.when(pl.col("label").is_not_null()).then("llm"))
    found, alone = compared(rows, machine="llm"), compared(rows.drop("llm"))
    assert not found.machines["llm"].used
    assert found.systems["A"].low == alone.systems["A"].low


def test_battles_recover_the_strengths_and_name_the_liking_for_the_first_side():
    strengths = np.array([1.0, 0.0, -1.0])
    found = compared(battles(strengths, count=6000, voted=2000), SIDES, machine="llm")
    assert (list(found.systems), found.best) == (["P", "Q", "R"], "P")
    assert [each.estimate for each in found.systems.values()] == pytest.approx(expit(strengths).tolist(), abs=0.03)
    assert all(0.02 < each.high - each.low < 0.06 for each in found.systems.values())
    assert found.machines["llm"].favours_position
    assert found.machines["llm"].first_share == pytest.approx(0.75, abs=0.03)
    assert set(found.plots()) == {"scores", "ranks"}
    assert found.to_frame()["from llm"].to_list() == [each.from_machines["llm"] for each in found.systems.values()]


@pytest.mark.parametrize(
    "spellings",
    [
        ("model_a", "model_b", "tie (bothbad)"),
        ("A", "B", "Tie"),
        ("Response A is better", "right", "draw"),
        ("P", "Q", "tie"),
    ],
)
def test_the_usual_spellings_of_a_side(spellings):
    labels = np.repeat(spellings, [50, 10, 40])
    found = compared(pl.DataFrame({"id": range(100), "model_a": "P", "model_b": "Q", "label": labels}), SIDES)
    # P takes 70% of the wins, so it is as far above the average as Q is below.
    assert found.systems["P"].estimate == pytest.approx(expit(np.log(7 / 3) / 2), abs=0.002)


def test_another_spelling_is_asked_about():
    rows = pl.DataFrame({"id": range(40), "model_a": "P", "model_b": "Q", "label": [1, 1, 1, 0] * 10})
    with pytest.raises(UnevenError, match="Which side wins"):
        compared(rows, SIDES)
    assert next(iter(compared(rows, SIDES, score={1: 0, 0: 1}).systems)) == "Q"


def test_a_few_wins_in_a_row_give_a_finite_score_and_no_verdict():
    found = compared(pl.DataFrame({"id": range(4), "model_a": "P", "model_b": "Q", "label": "A"}), SIDES)
    assert (found.best, found.systems["P"].low < 0.5 < found.systems["P"].estimate < 0.99) == (None, True)


def test_systems_that_never_met_are_refused():
    rows = pl.DataFrame({"id": range(4), "model_a": list("PPRR"), "model_b": list("QQSS"), "label": list("ABAB")})
    with pytest.raises(UnevenError, match="No battles connect 'P', 'Q' with 'R', 'S'"):
        compared(rows, SIDES)


def outputs_with_a_stock_answer():
    """`b` refuses one prompt in three, and `a` one in twenty. A refusal is rated 1."""
    refuses = {"a": 20, "b": 3}
    rows = [(prompt, name, prompt % every == 0) for prompt in range(120) for name, every in refuses.items()]
    return pl.DataFrame(
        {"id": prompt, "system": name, "text": "I cannot." if no else f"{name} on {prompt}", "label": 1 if no else 4}
        for prompt, name, no in rows
    )


@pytest.mark.parametrize("dropped", [[], ["id"], ["text"], ["id", "text"]])
def test_outputs_that_share_an_id_or_a_text_stay_apart(cli, tmp_path, dropped):
    outputs_with_a_stock_answer().drop(dropped).write_csv(tmp_path / "r.csv")
    systems = cli("compare", tmp_path / "r.csv", "--system", "system", "--json").json["systems"]
    assert {name: (each["items"], round(each["estimate"], 2)) for name, each in systems.items()} == {
        "a": (120, 3.85),
        "b": (120, 3.0),
    }


def test_outputs_that_were_merged_by_their_text_are_refused():
    with pytest.raises(uneven.UnevenError, match="several outputs"):
        uneven.compare(uneven.read(outputs_with_a_stock_answer().drop("id")), system="system")


def test_battles_may_share_a_prompts_id(cli, tmp_path):
    sides = [(prompt, *pair) for prompt in range(40) for pair in ("xy", "yz", "xz")]
    battles = pl.DataFrame(sides, ["question_id", "model_a", "model_b"], orient="row")
    battles.with_columns(winner=pl.lit("model_a")).write_csv(tmp_path / "b.csv")
    found = cli("compare", tmp_path / "b.csv", "--label=winner", "--system=model_a", "--system=model_b", "--json").json
    assert (found["items"], list(found["systems"])) == (120, ["x", "y", "z"])
