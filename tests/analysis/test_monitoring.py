import json
import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import uneven
from uneven import Annotations, UnevenError
from uneven.api.classifier import from_model
from uneven.io.formats import text_files
from uneven.scoring import drift

GOOD, BAD, FILLER = ["good", "great", "fine"], ["bad", "awful", "poor"], ["the", "film", "was", "a", "day", "is"]
OTHER = {"pos": "neg", "neg": "pos"}


def texts_of(count, seed, good=0.5):
    """One in five says nothing, and is not decided."""
    rng = random.Random(seed)
    ends = (FILLER if rng.random() < 0.2 else GOOD if rng.random() < good else BAD for _ in range(count))
    return [" ".join([*rng.choices(FILLER, k=8), rng.choice(end)]) for end in ends]


def label_of(text):
    word = text.split()[-1]
    return "pos" if word in GOOD else "neg" if word in BAD else random.Random(text).choice(list(OTHER))


def voted(texts, wrong_every=10**9):
    """Four of five people agree."""
    labels = [label_of(text) if (at + 1) % wrong_every else OTHER[label_of(text)] for at, text in enumerate(texts)]
    return Annotations.from_votes(texts, [[label] * 4 + [OTHER[label]] for label in labels])


def fit(data):
    return uneven.Classifier(method="frozen", encoder="characters").fit(data)


@pytest.fixture(scope="module")
def unbounded():
    return fit(voted(texts_of(200, 0)))


@pytest.fixture(scope="module")
def model(unbounded):
    return uneven.calibrate(unbounded, voted(texts_of(600, 1)), max_error=0.05)


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("monitored") / "model")
    return path


@pytest.fixture
def traffic(write):
    return write("traffic.txt", "\n".join(texts_of(500, 2)))


def fill_in(path, model, wrong_every=10**9):
    frame = pl.read_csv(path)
    labels = model.predict(frame["text"].to_list())
    labels = [label if (at + 1) % wrong_every else OTHER[label] for at, label in enumerate(labels)]
    frame.with_columns(votes=pl.Series([";".join([label] * 5) for label in labels])).write_csv(path)


def test_ordinary_traffic_has_the_figures_of_its_predictions(cli, model, folder, traffic):
    found, predictions = cli("monitor", folder, traffic, "--json").json, model.predictions(texts_of(500, 2))
    assert (found["items"], found["drifted"], found["bound_holds"]) == (500, False, None)
    assert found["decided_share"] == pytest.approx(predictions.decided.mean())
    assert found["class_shares"]["pos"] == pytest.approx(predictions.labels.count("pos") / 500)
    assert found["changes"]["decided"]["before"] == pytest.approx(model._model.error_bound.decided_share)
    assert "people's views" in cli("monitor", folder, traffic).out


def test_changed_traffic_exits_with_3(cli, folder, write, tmp_path):
    foreign = [f"<b>ужасный день {number}" for number in range(100)]
    mixed, report = write("mixed.txt", "\n".join(texts_of(400, 2) + foreign)), tmp_path / "report.html"
    found = json.loads(cli("monitor", folder, mixed, "--json", "--report", report, code=3).out)
    assert (found["unfamiliar_share"], found["changes"]["unfamiliar"]["drifted"]) == (0.2, True)
    assert {each["text"] for each in found["most_unfamiliar"]} < set(foreign)
    assert "&lt;b&gt;ужасный" in report.read_text()
    assert "Drift: " in cli("monitor", folder, write("good.txt", "\n".join(texts_of(500, 2, good=0.85))), code=3).out


def test_a_change_must_be_both_large_and_beyond_chance():
    def has_drifted(before, share, items):
        def profile(size, share):
            return drift.Profile(size, {"decided": drift.Sums(size, size * share, size * share)}, {"a": size})

        return drift.changes(profile(before, 0.18), profile(items, share))["decided"].drifted

    assert has_drifted(1000, 0.08, 500)
    assert not has_drifted(10**6, 0.17, 10**6)
    assert not has_drifted(1000, 0.08, 40)
    assert not has_drifted(40, 0.08, 10**6)


def test_repeats_and_training_texts_are_no_evidence(model):
    assert uneven.monitor(model, texts_of(10, 2, good=1) * 50).drifted is None
    found = uneven.monitor(model, voted(texts_of(200, 0)))
    assert (found.seen, found.items, found.drifted, found.bound_holds) == (200, 0, None, None)


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_records_are_not_predicted_again(cli, folder, traffic, tmp_path, monkeypatch, ending):
    expected = cli("monitor", folder, traffic, "--json", "--audit", 20, "-o", tmp_path / "a.csv").json
    cli("predict", folder, traffic, "-o", records := tmp_path / f"records.{ending}")
    monkeypatch.setattr("uneven.predictor.model.Model.predict", None)
    monkeypatch.setattr(text_files, "ROWS_PER_CHUNK", 70)
    found = cli("monitor", folder, records, "--json", "--audit", 20, "-o", tmp_path / "b.csv").json
    assert (found["audit"], found["decided_error"]) == (expected["audit"], None)
    for name, change in expected["changes"].items():
        assert found["changes"][name] == pytest.approx(change)


def test_the_servers_answers_and_those_of_another_model(cli, model, folder, write, tmp_path):
    records = list(model.predictions(texts_of(200, 2)).records())
    log = write("log.jsonl", [{"time": "noon", "predictions": records[at : at + 4]} for at in range(0, 200, 4)])
    found = cli("monitor", folder, log, "--json").json
    assert (found["items"], found["drifted"], "novelty" in found["changes"]) == (200, False, False)
    assert "these items have none" in cli("monitor", folder, log, "--audit", 5, "-o", tmp_path / "a.csv", code=2).err
    with pytest.raises(UnevenError, match="another threshold"):
        uneven.monitor(model, [{"label": "pos", "probabilities": {"neg": 0.5, "pos": 0.5}, "decided": True}])


@pytest.mark.parametrize(("wrong_every", "holds"), [(1000, True), (20, None), (5, False)])
def test_an_audit_says_whether_the_bound_holds(cli, model, folder, traffic, tmp_path, wrong_every, holds):
    cli("monitor", folder, traffic, "--audit", 200, "-o", audit := tmp_path / "audit.csv")
    assert model.predictions(uneven.read(audit)).decided.tolist() == [True] * 200
    assert cli("monitor", folder, audit, "--json").json["unanswered"] == 200
    fill_in(audit, model, wrong_every)
    for files, drifted in (([audit], None), ([traffic, audit], False)):
        found = json.loads(cli("monitor", folder, *files, "--json", code=3 * (holds is False)).out)
        assert (found["bound_holds"], found["drifted"], found["voted_items"]) == (holds, drifted, 200)
        assert found["decided_error"] == pytest.approx(200 // wrong_every / 200)
    assert found["items"] == 500
    assert ("uneven calibrate" in cli("monitor", folder, audit, code=3 * (holds is False)).out) == (holds is False)


def test_an_audit_for_a_team_and_for_label_studio(cli, model, folder, write, tmp_path):
    log = write("log.jsonl", [{"id": at % 3, "text": text} for at, text in enumerate(texts_of(300, 2))])
    cli("monitor", folder, log, "--audit", 90, "--people", "ann,bob,cy", "-o", sheets := tmp_path / "sheets")
    for name in ("ann", "bob", "cy"):
        frame = pl.read_csv(sheets / f"{name}.csv", infer_schema=False)
        frame.with_columns(votes=model.predict(frame["text"].to_list())).write_csv(sheets / f"{name}.csv")
    found = cli("monitor", folder, sheets, "--json").json
    assert (found["voted_items"], found["bound_holds"], found["assumes_random"]) == (90, True, False)

    cli("monitor", folder, log, "--audit", 90, "--people", "ann,bob", "-o", tasks := tmp_path / "audit.json")
    vote = {"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": ["pos"]}}
    done = [task | {"annotations": [{"result": [vote]}]} for task in json.loads(tasks.read_text())]
    assert {task["data"]["votes_wanted"] for task in done} == {2}
    found = uneven.monitor(model, write("export.json", done))
    assert (found.voted_items, found.bound_holds, found.assumes_random) == (90, False, False)


def test_an_audit_speaks_only_for_its_own_bound(unbounded, model, traffic, tmp_path):
    first = uneven.monitor(model, traffic, audit=200)
    first.write_audit(audit := tmp_path / "audit.csv")
    fill_in(audit, model)
    assert not set(first.audit) & set(uneven.monitor(model, traffic, audit, audit=100).audit)
    found = uneven.monitor(uneven.calibrate(unbounded, voted(texts_of(600, 1)), max_error=0.2), audit)
    assert (found.bound_holds, found.decided_error, found.not_random) == (None, None, 200)
    with pytest.raises(UnevenError, match="drawn at random"):
        uneven.calibrate(unbounded, uneven.read(audit), max_error=0.05)


def test_votes_that_were_not_drawn_at_random_give_no_verdict(model, traffic, write):
    texts = texts_of(300, 3)
    found = uneven.monitor(model, traffic, Annotations.from_votes(texts, model.predict(texts)))
    assert (found.bound_holds, found.assumes_random) == (True, True)
    assert uneven.monitor(model, traffic, voted(texts_of(300, 3, good=1))).decided_error is None
    rows = [f"{at},{text},for a first vote,1,{label_of(text)}" for at, text in enumerate(texts)]
    found = uneven.monitor(model, write("todo.csv", "\n".join(["id,text,picked,votes_wanted,votes", *rows])))
    assert (found.bound_holds, found.decided_error, found.drifted) == (None, None, None)


def test_dissent_among_fewer_votes_does_not_break_the_bound(model):
    texts = texts_of(500, 3)
    votes = [label_of(text) if at % 5 else OTHER[label_of(text)] for at, text in enumerate(texts)]
    found = uneven.monitor(model, Annotations.from_votes(texts, votes))
    assert (found.bound_holds, found.dissent) == (None, pytest.approx(0.2, abs=0.03))
    assert uneven.monitor(model, voted(texts, wrong_every=5)).bound_holds is False


def test_a_model_without_a_reference_says_what_to_do(unbounded, model):
    older = from_model(replace(model._model, output=replace(model._model.output, reference=None)))
    for each, message in ((unbounded, "no error bound"), (older, "earlier release")):
        with pytest.raises(UnevenError, match=f"{message}.*--max-error"):
            uneven.monitor(each, ["a day"])


def test_an_export_keeps_the_reference(trained, tmp_path, monkeypatch):
    texts = texts_of(200, 1)
    bounded = uneven.calibrate(trained, Annotations.from_votes(texts, trained.predict(texts)), max_error=0.1)
    uneven.export(bounded, tmp_path / "export")
    monkeypatch.chdir(tmp_path)
    new = Annotations.from_votes(texts_of(100, 2), trained.predict(texts_of(100, 2)))
    found, expected = uneven.monitor("export", new), uneven.monitor(bounded, new)
    assert vars(found.changes["confidence"]) == pytest.approx(vars(expected.changes["confidence"]), abs=1e-3)
    assert (expected.bound_holds, found.bound_holds) == (True, None)  # it may have been trained on these


def test_several_questions(cli, traffic, tmp_path):
    def both(texts):
        mood = voted(texts).with_question(name="mood", classes=("sad", "glad"))
        return Annotations.of_questions([voted(texts).with_question(name="tone"), mood])

    uneven.calibrate(fit(both(texts_of(200, 0))), both(texts_of(600, 1)), max_error=0.05).save(folder := tmp_path / "m")
    cli("predict", folder, traffic, "-o", records := tmp_path / "records.csv")
    found = cli("monitor", folder, records, "--audit", 100, "-o", audit := tmp_path / "audit.csv", "--json").json
    assert [each["drifted"] for each in found["questions"].values()] == [False, False]
    frame = pl.read_csv(audit)
    labels = np.array(list(map(label_of, frame["text"])))
    frame.with_columns(votes_tone=labels, votes_mood=np.where(labels == "pos", "sad", "glad")).write_csv(audit)
    found = json.loads(cli("monitor", folder, traffic, audit, "--json", "--report", tmp_path / "r.html", code=3).out)
    assert found["questions"]["mood"]["bound_holds"] is False
    assert found["questions"]["tone"]["decided_error"] < 0.05
    assert "== mood ==" in cli("monitor", folder, audit, code=3).out
