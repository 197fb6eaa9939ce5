import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

import uneven
from uneven import Annotations, UnevenError
from uneven.io.writers.splits import write_split
from uneven.planning.item_estimates import ItemEstimates
from uneven.planning.learner import Learner
from uneven.planning.planner import Planner, forecast_for
from uneven.planning.problem import Problem
from uneven.planning.ranking import ranked
from uneven.training.ridge import Features

HAVE = np.repeat([6, 1, 0], [60, 100, 1500])


@pytest.fixture(scope="module")
def world():
    """Votes from a linear model that each item strays from, and the learner that has seen them."""
    rng = np.random.default_rng(0)
    places = rng.normal(0, 40**-0.5, (len(HAVE), 40)).astype(np.float32)
    truth = np.array([rng.dirichlet(5 * row) for row in softmax(places @ rng.normal(0, 1.5, (40, 3)), axis=1)])
    data = Annotations.from_counts([f"t{n}" for n in range(len(HAVE))], rng.multinomial(HAVE, truth), classes="abc")
    return truth, Learner.fitted(data, Features(places, np.zeros((len(HAVE), 3))), rng)


@pytest.fixture(scope="module")
def ask(world):
    learner, forecasts = world[1], {}

    def ask(budget, goal="distribution", item_cost=0, strategy="gain"):
        problem = Problem(learner.data, budget, goal, item_cost, strategy, 10, 0)
        forecasts[goal] = forecasts.get(goal) or forecast_for(problem, learner)
        return Planner(problem, [learner], [forecasts[goal]]).plan()

    return ask


def test_free_items_get_one_vote_and_dear_ones_several(ask):
    free, dear = ask(600).options[0], ask(2000, item_cost=5).options[0]
    assert (free.new_single, free.cost, dear.cost, dear.new_single) == (600, 600, 2000, 0)
    assert dear.votes_on_new_multi >= 3 * dear.new_multi > 0
    assert dear.votes_on_labelled > 0


def test_a_plan_says_why_it_buys_votes_that_teach_less(world, ask):
    have = np.minimum(HAVE, 2)
    data = Annotations.from_counts(
        world[1].data.texts, np.random.default_rng(0).multinomial(have, world[0]), classes="abc"
    )
    learner = Learner.fitted(data, world[1].features, np.random.default_rng(0))
    problem = Problem(data, 600, "distribution", 0, "gain", 10, 0)
    short_of_multi = Planner(problem, [learner], [forecast_for(problem, learner)]).plan()
    assert short_of_multi.options[0].votes_on_labelled == 150
    assert any("teach a model less" in note for note in short_of_multi.notes)
    assert not any("teach a model less" in note for note in ask(600).notes)


def test_the_outcome_falls_in_the_interval(ask, world):
    (truth, learner), plan, rng = world, ask(600, strategy="random"), np.random.default_rng(1)
    added = np.bincount([each.position for each in plan.work], minlength=len(HAVE))
    trained_on, tested_on = np.flatnonzero(HAVE + added), np.flatnonzero(HAVE + added == 0)
    predicted = learner.replayed(trained_on, (learner.counts + rng.multinomial(added, truth))[trained_on], tested_on)
    outcome = uneven.scoring.metrics.kl(rng.multinomial(6, truth[tested_on]) / 6, predicted).mean()
    assert 0 <= plan.options[0].score.low < outcome < plan.options[0].score.high
    assert plan.options[0].score.expected < plan.options[2].score.expected < plan.now.expected


@pytest.mark.parametrize(("goal", "sign"), [("accuracy", 1), ("items", -1)])
def test_votes_improve_the_other_goals_too(ask, goal, sign):
    plan = ask(1000, goal)
    assert sign * (plan.options[0].score.expected - plan.now.expected) > 0
    assert sum(each.votes for each in plan.work) == 1000


@pytest.mark.parametrize(
    ("budget", "note"), [(0, "budget is zero"), (10, "told apart"), (5000, "far beyond"), (10**6, "cannot be spent")]
)
def test_the_plan_says_what_it_cannot_do(ask, budget, note):
    assert note in " ".join(ask(budget, strategy="random").notes)


def test_the_papers_strategies_bring_labelled_items_to_ten_votes(ask, world):
    learner, sureness = world[1], {}
    for strategy in ("easy", "hard", "ambiguous"):
        work = ask(200, strategy=strategy).work
        at = [each.position for each in work]
        assert HAVE[at].all()
        assert np.median([HAVE[each.position] + each.votes for each in work]) == 10
        sureness[strategy] = (learner.probabilities * learner.data.distributions())[at].sum(axis=1).mean()
    assert sureness["easy"] > sureness["hard"] + 0.2


def test_an_item_known_to_split_evenly_gains_least():
    counts = np.array([[0, 0], [1, 0], [10, 10]])
    gains = ItemEstimates(np.full((3, 2), 0.5), 3.0, counts, 5, 0).gains[:, 1]
    assert gains[0] > gains[1] > 5 * gains[2]


def test_near_duplicates_are_not_all_chosen(world):
    places = world[1].features.components.copy()
    places[-50:] = 3 * places[-1] + np.random.default_rng(0).normal(0, 0.01, (50, 40))
    learner = replace(world[1], features=Features(places, world[1].features.logits))
    assert (ranked("gain", [learner], np.arange(len(HAVE)), 100)[:100] >= len(HAVE) - 50).sum() == 1


@pytest.mark.parametrize("votes", [[], ["a", "b"]])
def test_without_multi_items_it_proposes_a_pilot_and_opens_no_encoder(votes):
    data = Annotations.from_votes([f"t{n}" for n in range(900)], votes + [None] * (900 - len(votes)))
    plan = uneven.plan(data, budget=5000, encoder="./absent")
    assert (plan.is_pilot, plan.multi_items, len(plan.work)) == (True, 100, 400)


@pytest.mark.parametrize(
    "change", [{"budget": -1}, {"budget": 2.5}, {"item_cost": float("nan")}, {"goal": "item"}, {"max_votes": 1}]
)
def test_unusable_options_are_named(reviews, change):
    with pytest.raises(UnevenError, match=next(iter(change)).replace("_", "-")):
        uneven.plan(reviews, **{"budget": 10} | change)


def test_the_whole_cycle(cli, reviews, encoder, saved, tmp_path):
    write_split(uneven.split(reviews, test=0), tmp_path / "parts", {})
    votes, todo, page = tmp_path / "parts/train.jsonl", tmp_path / "todo.csv", tmp_path / "plan.html"
    options = ("--budget", 30, "--encoder", encoder)
    shown = cli("plan", votes, *options, "-o", todo, "--report", page, "--model", saved).out
    assert all(words in shown and words in page.read_text() for words in ("three votes each", "95% interval"))

    rows = list(csv.DictReader(todo.read_text("utf-8-sig").splitlines()))
    with todo.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"votes": ";".join(["pos"] * int(row["votes_wanted"]))} for row in rows)
    assert uneven.read(votes, todo).sizes().items() >= {"items": 100, "votes": 440 + 30}.items()
    assert cli("plan", votes, todo, *options, "--json").json["options"][0]["cost"] == 30
    assert "not as uneven wrote it" in cli("plan", votes, *options, "-o", todo, code=2).err


@pytest.mark.parametrize("ending", ["csv", "json"])
def test_awkward_texts_come_back_to_their_items(cli, write, tmp_path, ending):
    texts = ["=1+1", 'two\nlines, "quoted"', "'=x", " été ", "007"]
    source = write("v.jsonl", [{"premise": text, "hypothesis": "-so", "label": "x"} for text in texts])
    cli("plan", source, "--budget", 20, "-o", todo := tmp_path / f"todo.{ending}")
    if ending == "csv":
        assert "\n1,'=1+1,'-so,4,\n" in todo.read_text()
        filled = write("done.csv", todo.read_text().replace(",4,\n", ",4,y;y\n"))
    else:
        answer = {"completed_by": 1, "result": [{"from_name": "label", "value": {"choices": ["y"]}}]}
        tasks = json.loads(todo.read_text())
        answers = [answer, answer | {"completed_by": 2}]
        filled = write("done.json", [task | {"id": 90 + n, "annotations": answers} for n, task in enumerate(tasks)])
    assert uneven.read(source, filled).counts.toarray().tolist() == [[1, 2]] * 5
