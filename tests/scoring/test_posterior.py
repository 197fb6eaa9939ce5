import csv

import numpy as np
import pytest

from uneven import Annotations, Predictions
from uneven.scoring.posterior import fit_concentration, with_votes


def test_the_model_counts_as_so_many_votes():
    # Two votes' worth of an even prediction are Beta(1, 1), and one vote makes that Beta(2, 1), whose CDF is x².
    voted = Annotations.from_counts(["x"], [[1, 0]], classes=["a", "b"])
    combined = with_votes(Predictions(("1",), ("a", "b"), np.array([[0.5, 0.5]])), voted, 2.0)
    assert combined.probabilities[0] == pytest.approx([2 / 3, 1 / 3])
    assert combined.intervals[0, 0] == pytest.approx(np.sqrt([0.05, 0.95]))


@pytest.mark.parametrize("concentration", [1, 12])
def test_the_weight_is_recovered_and_the_intervals_hold(concentration):
    rng = np.random.default_rng(0)
    model = rng.dirichlet([4, 4, 4], 2000)
    truth = np.array([rng.dirichlet(concentration * row) for row in model])
    counts = rng.multinomial(8, truth).astype(float)
    fitted = fit_concentration(model, counts)
    assert fitted == pytest.approx(concentration, rel=0.15)
    voted = Annotations.from_counts(map(str, range(len(model))), counts, classes=list("abc"))
    low, high = with_votes(Predictions(voted.ids, voted.classes, model), voted, fitted).intervals.T
    assert ((low < truth.T) & (high > truth.T)).mean() == pytest.approx(0.9, abs=0.02)


def test_single_votes_say_nothing_about_the_weight():
    assert fit_concentration(np.full((2, 2), 0.5), np.eye(2)) is None


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_predict_with_votes_joins_rows_and_can_be_scored(cli, saved, write, tmp_path, ending):
    votes = write("v.csv", "text,says\n" + "this is good,neg\n" * 400 + "this is great,\n")
    cli("predict", saved, votes, "--label", "says", "--with-votes", "-o", output := tmp_path / f"p.{ending}")
    scores = cli("evaluate", votes, "--label", "says", "--predictions", output, "--json").json["results"]
    assert scores[str(output)]["accuracy"] == 1
    if ending == "csv":
        outvoted, unlabelled = csv.DictReader(output.read_text().splitlines())
        assert (outvoted["label"], outvoted["own_votes"], unlabelled["label"]) == ("neg", "400", "pos")
        assert float(outvoted["low_neg"]) < float(outvoted["p_neg"]) < float(outvoted["high_neg"])
    assert "--with-votes" in cli("predict", saved, votes, "--label", "says", code=2).err
