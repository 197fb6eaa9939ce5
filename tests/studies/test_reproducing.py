import gzip
import json
import random
import re
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from uneven.studies import catalogue, reproducing, runs
from uneven.studies.catalogue import STUDIES
from uneven.studies.corpora import Corpora
from uneven.studies.reproducing import setup_for

WORDS = ["good", "bad", "film", "day", "the", "was", "poor", "fine"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Nonsense in the shape and size of the real files."""
    folder, rng = tmp_path_factory.mktemp("data"), random.Random(0)

    def text(words=2):
        return " ".join(rng.choices(WORDS, k=words))

    def chaos(number, example, classes):
        share = rng.randint(0, 90)
        counts = dict(zip(classes, (share, 95 - share, 5), strict=False))
        return {"uid": f"u{number}", "label_counter": counts, "old_label": classes[0], "example": example}

    def story(number):
        return {"obs1": text(), "obs2": f"day {number}", "hyp1": text(), "hyp2": text()}

    nli = [chaos(n, {"premise": text(4), "hypothesis": f"{text()} {n}"}, "enc") for n in range(1510)]
    pairs = [{"sentence1": text(), "sentence2": f"day {n}", "gold_label": "enc"[n % 3]} for n in range(6100)]
    types = [f"type{n}" for n in range(140)]
    mentions = [
        {"left_context_token": [text()], "mention_span": f"{n}", "right_context_token": [], "y_str": types[n % 9 :: 50]}
        for n in range(520)
    ]
    files = {
        "ufet/train.json": mentions,
        "ufet/dev.json": mentions[:20],
        "ufet/test.json": mentions[20:40],
        "chaosnli/chaosNLI_snli.jsonl": nli,
        "chaosnli/chaosNLI_mnli_m.jsonl": nli[::-1],
        "chaosnli/chaosNLI_alphanli.jsonl": [chaos(n, story(n), "12") for n in range(700)],
        "snli/train_sample.jsonl.gz": pairs,
        "mnli/train_sample.jsonl.gz": pairs,
        "alphanli/train.jsonl": [story(n) | {"label": n % 2 + 1} for n in range(6100)],
    }
    for name, rows in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        content = "".join(json.dumps(row) + "\n" for row in rows).encode()
        (folder / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    (folder / "ufet/types.txt").write_text("\n".join(types))
    return folder


@pytest.fixture
def reproduce(cli, data, nli_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "SMALL_ENCODER", nli_checkpoint)
    monkeypatch.setattr("uneven.scoring.intervals.RESAMPLES", 10)  # studies print no intervals
    common = ("--data", data, "-o", tmp_path, "--encoder", nli_checkpoint, "--steps", 2)
    return lambda study, *options, seeds=1: cli("reproduce", study, *common, "--seeds", seeds, *options)


@pytest.mark.parametrize("study", [study for study in STUDIES if study != "typing"])
def test_every_study_runs_and_writes_its_results(reproduce, tmp_path, study):
    only = {"methods": ("--corpus", "mnli", "--budget", "6k"), "selection": ("--row", "random", "--row", "hard")}
    outcome = reproduce(study, "--json", *only.get(study, ())).json
    assert outcome == json.loads((tmp_path / f"{study}.json").read_text())
    assert all(row["scores"]["kl"] > 0 for table in outcome["tables"] for row in table["rows"] if row["encoder"])
    assert (tmp_path / f"{study}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("study", "score", "sign"), [("small-budget", "kl", -1), ("domain-shift", "accuracy", 1)])
def test_a_claims_gain_is_the_difference_between_its_rows(reproduce, study, score, sign):
    options = (study, "--corpus", "snli")
    table = reproduce(*options, "--json", seeds=2).json["tables"][0]
    (claim,), scores = table["claims"], {row["name"]: row["scores"].get(score) for row in table["rows"]}
    assert claim["gain"] == pytest.approx(sign * (scores[claim["better"]] - scores[claim["worse"]]))
    assert "over seeds and items" in reproduce(*options, seeds=2).out


def test_typing_scores_each_run_at_three_thresholds(cli, data, write, tmp_path):
    vectors = write("vectors.txt", "good 1 0\nbad 0 1\n")
    options = ("--data", data, "-o", tmp_path, "--vectors", vectors, "--steps", 2, "--seeds", 1, "--json")
    tables = cli("reproduce", "typing", *options, "--row", "plain-all", "--row", "mixup-semi").json["tables"]
    half, expected, dev = ({row["name"]: row for row in table["rows"]} for table in tables)
    assert half["mixup-semi"]["published"] == {"mrr": 0.181, "precision": 0.491, "recall": 0.106, "f1": 0.174}
    assert len({table["plain-all"]["scores"]["mrr"] for table in (half, expected, dev)}) == 1
    assert len({table["plain-all"]["scores"]["precision"] for table in (half, expected, dev)}) == 3
    assert half["the two commonest types"]["scores"]["precision"] == pytest.approx(3 / 20)


def test_every_typing_row_has_the_papers_budget(data):
    setup = setup_for("typing", (), (), (), 2, False)
    sizes = {name: setup.typing(name).typed_items(Corpora(data)).sizes() for name in ("plain-single", "mixup-semi")}
    assert [[each[kind] for kind in ("single", "multi", "votes")] for each in sizes.values()] == [
        [500, 0, 500],
        [100, 200, 500],
    ]


def test_a_study_estimates_its_time_and_resumes(reproduce):
    options = ("methods", "--corpus", "snli", "--row", "plain")
    first = reproduce(*options)
    assert "1 run to do, in about" in first.err
    assert "0.279 / 0.502 / 0.633 / 0.628" in first.out
    assert "SNLI, 150k votes: not run. It needs more than 145,000" in first.out
    second = reproduce(*options, seeds=2)
    assert "1 run to do" in second.err
    assert "±" in second.out


def test_progress_tells_rows_of_the_same_method_apart(reproduce):
    told = reproduce("methods", "--corpus", "snli", "--budget", "6k", "--row", "plain", "--row", "plain-single").err
    assert "Run 1 of 2: plain-single on snli" in told
    assert "Run 2 of 2: plain on snli" in told


def test_finished_runs_correct_the_estimate(reproduce, monkeypatch):
    monkeypatch.setattr(reproducing, "_seconds_per_item", lambda run, corpora: 60)
    monkeypatch.setattr(reproducing, "time", SimpleNamespace(perf_counter=count(step=10).__next__))
    told = reproduce("methods", "--corpus", "snli", "--budget", "6k", "--row", "plain", seeds=2).err
    assert re.search(r"seed 0. About [\d.]+ h remaining", told)
    assert re.search(r"seed 1. About \d+ s remaining", told)


def test_frozen_layers_lower_the_estimate(data, make_checkpoint):
    run = setup_for("methods", [make_checkpoint("bert", "")], (), (), 10, False).within("6k", "snli", "plain")
    half_frozen = replace(run, settings=replace(run.settings, frozen_layers=1))
    saved = run.forward_passes(Corpora(data)) - half_frozen.forward_passes(Corpora(data))
    assert saved == pytest.approx(10 * 8 * 2.2 / 2)


@pytest.mark.parametrize(
    ("row", "enough"), [("plain-single", 938), ("plain", 657), ("upsample", 1250), ("mixup", 625), ("curriculum", 655)]
)
def test_the_steps_that_a_row_needs_to_see_every_item(row, enough):
    assert setup_for("methods", (), (), (), 2, False).within("15k", "snli", row).steps_to_see_every_item() == enough


def test_a_budget_that_is_not_seen_whole_gets_a_warning(reproduce):
    told = reproduce("methods", "--corpus", "snli", "--budget", "6k", "--row", "plain").err
    assert "To see all takes --steps 188." in " ".join(told.split())


def test_every_row_of_the_methods_table_spends_the_same_votes_and_steps():
    for table, budget in zip(
        STUDIES["methods"].tables(setup_for("methods", (), ["snli"], (), 80, False)), (6, 15, 150), strict=True
    ):
        assert [row.run.single + row.run.multi * row.run.votes for row in table.rows] == [budget * 1000] * 9
        for run in (row.run for row in table.rows):
            assert run.settings.steps + run.settings.finetune_steps * run.method.endswith("curriculum") == 80


def test_multi_items_come_from_the_pool_and_never_from_the_test_items(data):
    drawn = runs.Run(corpus="snli", encoder="", multi=500).multi_items(Corpora(data))
    assert set(drawn.ids) < {f"u{n}" for n in range(100, 1010)}
    assert Corpora(data).test("snli").ids == [f"u{n}" for n in range(1010, 1510)]
    assert drawn.votes_per_item.tolist() == [10] * 500


def test_selections_follow_the_data_map(data, monkeypatch):
    monkeypatch.setattr(runs, "_data_map", lambda *_: (np.arange(910), np.eye(910)[7]))
    run = runs.Run(corpus="snli", encoder="", multi=1)
    chosen = [replace(run, selection=name).multi_items(Corpora(data)).ids for name in ("easy", "hard", "ambiguous")]
    assert chosen == [["u1009"], ["u100"], ["u107"]]


def test_a_budget_between_the_papers_has_their_claims_but_no_published_figures():
    (table,) = STUDIES["methods"].tables(setup_for("methods", (), ["snli"], ["42k"], None, False))
    assert {row.run.single + row.run.multi * row.run.votes for row in table.rows} == {42_000}
    assert not any(row.published for row in table.rows)
    assert "the curriculum overtakes MixUp" in [claim.wording for claim in table.claims]


@pytest.mark.parametrize("budget", ["5k", "6000", "k", "6.5k"])
def test_a_budget_that_the_rows_cannot_spend_is_refused(cli, tmp_path, budget):
    assert "from 6k up" in cli("reproduce", "methods", "--budget", budget, "-o", tmp_path, code=2).err
