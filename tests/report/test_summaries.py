"""What results say in words, and how they show themselves in Python."""

import re
from dataclasses import asdict

import numpy as np
import pytest

import uneven
from uneven import Annotations, Predictions, UnevenError

HOSTILE = "<script>x</script>\x1b[31m"


def test_a_model_that_nearly_always_says_one_class_is_called_out():
    majorities = np.array([0] * 260 + [1] * 200 + [2] * 40)
    data = Annotations.from_counts(map(str, range(500)), np.eye(3)[majorities], classes=list("abc"))
    shares = np.array([0.52, 0.4, 0.08]) + 0.04 * (np.eye(3)[majorities] - 1 / 3)
    shares[253:268] = [0.4, 0.52, 0.08]
    same, never, accuracy = uneven.evaluate(Predictions(data.ids, data.classes, shares), data).cautions
    assert "485 of 500 items the same class, 'a'" in same
    assert "never predicts 'c'" in never
    assert "not clearly better" in accuracy
    assert uneven.evaluate(Predictions(data.ids, data.classes, np.eye(3)[majorities]), data).cautions == ()


def test_two_items_get_no_verdict(cli, saved, write):
    out = cli(
        "evaluate", write("two.csv", "text,label\ngood good,pos\nbad bad,neg\n"), "--model", saved, "--details"
    ).out
    assert out.startswith("Caution: Too few items for a verdict: 2")
    assert not re.search(r"beats|\[", out)


def test_each_command_opens_with_what_it_found_and_what_to_do(cli, saved, votes, encoder, tmp_path):
    openings = {
        ("inspect", votes): "People often disagree",
        ("train", votes, "--encoder", encoder, "--method", "frozen", "-o", tmp_path / "m"): "The model is ",
        (
            "evaluate",
            votes,
            "--model",
            saved,
            "--include-seen",
        ): f"Caution: {saved} was trained on 80 of these 80 items",
        ("plan", votes, "--encoder", encoder, "--budget", 20): "Get ",
    }
    for command, opening in openings.items():
        paragraph = cli(*command).out.partition("\n\n")[0]
        assert paragraph.startswith(opening)
        assert "\nNext, " in paragraph


def test_the_help_of_train_starts_with_an_example_and_five_options(cli):
    sections = dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", cli("train", "--help").out, re.MULTILINE))
    assert list(sections)[:3] == ["Example", "Arguments", "Most needed"]
    sizes = {title: len(re.findall("^  -", body, re.MULTILINE)) for title, body in sections.items()}
    assert (sizes["Most needed"], max(sizes.values()) <= 12) == (5, True)


@pytest.fixture(scope="module")
def results(reviews, encoder):
    rows = [
        {
            "text": f"{text} {HOSTILE}",
            "annotator": f"{person}{HOSTILE}",
            "label": ["x", HOSTILE][(at + (person > 3)) % 2],
        }
        for at, text in enumerate(reviews.texts)
        for person in range(5 if at < 60 else 1)
    ]
    data = uneven.read(rows)
    predictions = Predictions(data.ids, data.classes, 0.1 + 0.8 * data.distributions())
    evaluation = uneven.evaluate({HOSTILE: predictions}, data)
    plan = uneven.plan(data, budget=30, encoder=encoder)
    return [data, predictions, uneven.split(data), evaluation.results[HOSTILE], uneven.inspect(data), evaluation, plan]


def test_results_are_short_and_escaped(results):
    for result in results:
        assert len(repr(result)) < 300
        assert not re.search("<script|\x1b", result._repr_html_())
        assert "\x1b" not in repr(result)
    assert "&lt;script&gt;" in results[0]._repr_html_()


def test_results_become_data_frames(results):
    data, predictions, parts, scores, inspection, evaluation, plan = (each.to_frame() for each in results)
    assert (data["votes"].sum(), predictions.shape, parts.height, inspection.height) == (340, (100, 4), 100, 5)
    assert evaluation.row(0, named=True)["kl"] == scores["kl"].item() == results[3].kl
    assert (evaluation["kl_low"] <= evaluation["kl_high"]).all()
    assert plan["votes"].sum() == 30


def test_results_give_their_plots_and_their_report(results, write, tmp_path):
    assert [list(each.plots()) for each in results[-3:]] == [["entropy"], ["entropy", "error"], ["budget"]]
    assert results[-1].plots()["budget"]._repr_png_().startswith(b"\x89PNG")
    for result in results[-3:]:
        result.report(tmp_path / "page.html")
        assert "Next, " in (tmp_path / "page.html").read_text()
        assert "_source" not in asdict(result)
    with pytest.raises(UnevenError, match="--force"):
        results[-1].report(write("mine.html", "<p>mine</p>"))
