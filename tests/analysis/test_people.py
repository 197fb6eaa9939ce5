"""Annotators, their groups and their single votes, on simulated crowds."""

import numpy as np
import polars as pl
import pytest

import uneven
from uneven import UnevenError


def as_rows(answers):
    """From each person's label for every item, with -1 for none."""
    rows = [(f"item {at}", name, label) for name, own in answers.items() for at, label in enumerate(own) if label >= 0]
    return pl.DataFrame(rows, {"text": pl.String, "annotator": pl.String, "label": pl.Int64}, orient="row")


def verdicts(answers, **options):
    people = uneven.inspect(uneven.read(as_rows(answers), **options)).annotator_records
    return {person.name: person.flag or person.tendency for person in people if person.flag or person.tendency}


def test_on_a_scale_strict_and_lenient_are_told_from_random():
    rng = np.random.default_rng(0)
    truth = rng.normal(3, 1, 80)
    shifts = {f"usual {number}": 0 for number in range(8)} | {"low": -1.5, "high": 1.5}
    answers = {name: np.rint(truth + by + rng.normal(0, 0.5, 80)).clip(0, 6).astype(int) for name, by in shifts.items()}
    answers |= {"guesser": rng.integers(7, size=80), "upside down": 6 - answers["usual 0"]}
    assert verdicts(answers, ordinal=True) == {
        "low": "strict",
        "high": "lenient",
        "guesser": "random",
        "upside down": "differs steadily",
    }


def test_swapping_classes_or_following_another_view_is_not_random():
    rng = np.random.default_rng(0)
    truth, other_view = rng.integers(3, size=(2, 100))

    def noisy(labels):
        return np.where(rng.random(100) < 0.15, rng.integers(3, size=100), labels)

    answers = {f"usual {number}": noisy(truth) for number in range(30)}
    answers |= {"swapper": noisy(2 - truth), "guesser": rng.integers(3, size=100)}
    answers |= {"ally 1": noisy(other_view), "ally 2": noisy(other_view)}
    steady = dict.fromkeys(["swapper", "ally 1", "ally 2"], "differs steadily")
    assert verdicts(answers) == steady | {"guesser": "random"}


def test_a_large_honest_crowd_has_no_flag_even_with_duplicates():
    rng = np.random.default_rng(0)
    chances = rng.beta(0.6, 0.9, 1500)
    rows = [
        {"id": f"{item}-{copy}", "text": f"item {item}", "annotator": f"p{person}", "label": label}
        for item, chance in enumerate(chances)
        for person, label in zip(rng.choice(200, 3, replace=False), rng.binomial(1, chance, 3).tolist(), strict=True)
        for copy in range(3)
    ]
    assert not [person for person in uneven.inspect(uneven.read(rows)).annotator_records if person.flag]


@pytest.mark.parametrize(("dissents", "sentence"), [(0, "People always agree"), (1, "People nearly always agree")])
def test_unanimous_votes_are_not_called_noise(cli, tmp_path, dissents, sentence):
    answers = {name: np.zeros(40, int) for name in "abcd"}
    answers["a"][:dissents] = 1
    as_rows(answers).write_csv(tmp_path / "votes.csv")
    printed = cli("inspect", tmp_path / "votes.csv").out
    assert sentence in printed
    assert "check the instructions" not in printed
    assert "several votes on" not in printed


def teams(gap, seed, people=30):
    """Team a says 1 more often by `gap`. It also got more of the items that everyone calls 1."""
    rng = np.random.default_rng(seed)
    chance, answers = np.linspace(0.2, 0.6, 150), {}
    for number in range(people):
        in_a = number % 2 == 0
        labels = rng.random(150) < chance + gap * in_a + rng.normal(0, 0.07)
        is_asked = rng.random(150) < (np.linspace(0.05, 0.5, 150) if in_a else np.linspace(0.5, 0.05, 150))
        answers[f"p{number}"] = np.where(is_asked, labels, -1)
    people = pl.DataFrame({"person": list(answers), "team": ["a", "b"] * (people // 2)})
    return uneven.read(as_rows(answers), annotators=people)


def test_groups_are_compared_on_the_same_items():
    found = uneven.inspect(teams(0.25, seed=0), by="team").groups["team"]
    first, second = found.groups
    low, high = first.gaps["1"].interval
    assert found.differs
    assert 0 < low < 0.25 < high
    assert (first.annotators, second.gaps["1"].estimate) == (15, pytest.approx(-first.gaps["1"].estimate))
    assert found.most_dividing[0].counts != found.most_dividing[0].others_counts


def test_groups_that_do_not_differ_are_seldom_said_to():
    assert sum(uneven.inspect(teams(0, seed), by="team").groups["team"].differs for seed in range(30)) <= 4


def test_small_groups_get_no_verdict():
    (group, _) = uneven.inspect(teams(0.4, seed=0, people=8), by="team").groups["team"].groups
    assert (group.too_small, group.differs, group.gaps["1"].interval) == (True, False, None)


def test_a_column_about_items_has_no_groups_to_compare():
    data = uneven.read(as_rows({"a": [0, 1], "b": [0, 0]}).with_columns(topic=pl.col("text").str.slice(5)))
    with pytest.raises(UnevenError, match="cannot be compared on the same items"):
        uneven.inspect(data, by="topic")


def test_evaluate_scores_each_group_against_its_own_votes():
    answers = {"ann": [1, 1], "bea": [1, 1], "cem": [0, 1]}
    data = uneven.read(as_rows(answers), annotators=[{"name": name, "team": name < "c"} for name in answers])
    results = uneven.evaluate(uneven.Predictions(data.ids, "01", [[0.2, 0.8]] * 2), data, by="team").results
    of_cem, of_others = results["model"].by_column["team"]
    assert (of_others.kl, of_others.annotators, of_others.too_small) == (pytest.approx(-np.log(0.8)), 2, True)
    assert of_cem.kl == pytest.approx(-np.log(0.2 * 0.8) / 2)
    assert results["prior"].by_column["team"][0].kl == pytest.approx(np.log(2))
    assert results["model"].vote_error == pytest.approx(1 / 6)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("people.csv", "age;Rater\n30.0;Ann0\n;Ann1\n41;Ann7\n"),
        ("people.json", '{"Ann0": {"age": "30",}, "Ann1": {"age": "nan", "note": "a, }"},}'),
        ("people.json", '{"0": {"age": 30.0}, "1": {"age": null}}'),
    ],
)
def test_attributes_come_from_a_file(write, name, content):
    data = uneven.read(as_rows({"Ann0": [0, -1], "Ann1": [-1, 1]}), annotators=write(name, content))
    assert data.column("age") == ["30", None]


@pytest.mark.parametrize(
    ("content", "message"),
    [("who,age\nx,1\n", "No column .* has the annotators"), ("who,age\na,1\na,2\n", "two differ")],
)
def test_a_file_of_attributes_that_does_not_fit(write, content, message):
    with pytest.raises(UnevenError, match=message):
        uneven.read(as_rows({"a": [0], "b": [1]}), annotators=write("people.csv", content))


@pytest.fixture(scope="module")
def slipped():
    """One person slips on item 3. Another always says 1 where the others say 2."""
    truth = np.arange(60) % 3
    answers = {f"usual {number}": truth.copy() for number in range(4)} | {"=steady": truth.clip(0, 1)}
    answers["usual 0"][3] = 2
    return as_rows(answers)


def test_a_slip_is_more_doubtful_than_a_steady_view(slipped):
    first, second, *_ = uneven.inspect(uneven.read(slipped)).doubtful_votes
    assert (first.id, first.annotator, first.label) == ("4", "usual 0", "2")
    assert first.probability > 2 * second.probability


def test_only_the_votes_that_are_marked_are_dropped(cli, slipped, tmp_path):
    slipped.write_csv(votes := tmp_path / "votes.csv")
    cli("inspect", votes, "--doubtful", review := tmp_path / "review.csv")
    assert ",'=steady," in review.read_text()
    assert cli("inspect", votes, "--drop-votes", review, "--json").json["votes"] == 300
    review.write_text(review.read_text().replace("\n,4,usual 0,", "\nx,4,usual 0,"))
    assert uneven.read(votes, drop_votes=review).counts.toarray()[3].tolist() == [4, 0, 0]
    assert "not as uneven wrote it" in cli("inspect", votes, "--doubtful", review, code=2).err


def test_a_marked_list_serves_a_part_of_the_data_but_not_other_data(write, caplog):
    review = write("review.csv", "drop,id,annotator,label\nx,a,ann,pos\nx,b,ann,pos\n")
    part = [{"id": "a", "text": "one", "annotator": name, "label": "pos"} for name in ("ann", "bo")]
    assert uneven.read(part, drop_votes=review).votes_per_item.tolist() == [1]
    assert "Passing over 1 marked vote" in caplog.text
    with pytest.raises(uneven.UnevenError, match="no such vote"):
        uneven.read([row | {"id": "c"} for row in part], drop_votes=review)


def test_numbers_as_classes_bring_a_hint_unless_they_are_ordinal(cli, write):
    votes = write("votes.csv", "text,votes\none,1;2;2\ntwo,3;3;2\n")
    assert "add --ordinal" in cli("inspect", votes).out
    assert "add --ordinal" not in cli("inspect", votes, "--ordinal").out


def test_a_model_judges_single_votes_and_says_if_it_saw_them(trained, reviews, caplog):
    texts = ["the day is good", "this film is good", "this day is bad"]
    data = uneven.Annotations.from_votes(texts, ["pos", "neg", "neg"])
    assert not uneven.inspect(data).doubtful_votes
    assert uneven.inspect(data, model=trained).doubtful_votes[0].id == "2"
    assert uneven.inspect(reviews, model=trained).doubtful_votes == uneven.inspect(reviews).doubtful_votes
    assert "no say on 80 items" in caplog.text
