import json

import numpy as np
import pytest

import uneven


def ratings(points, items=200, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.uniform(1, points, (items, 1))
    return np.rint(truth + rng.normal(0, points / 7, (items, 3))).clip(1, points).astype(int)


def ids(shares, items=2000, partner_share=0.0):
    """Slips go to any class. With `partner_share`, the classes also come in similar pairs that stand side by side."""
    rng, classes = np.random.default_rng(0), len(shares)
    truth = rng.choice(classes, (items, 1), p=shares).repeat(3, axis=1)
    votes = np.where(rng.random(truth.shape) < partner_share, truth ^ 1, truth)
    return np.where(rng.random(truth.shape) < 0.3, rng.integers(classes, size=truth.shape), votes)


def rows(votes):
    return [{"text": f"item {number}", "votes": own} for number, own in enumerate(votes.tolist())]


@pytest.mark.parametrize("points", [3, 5, 25])
def test_ratings_are_a_scale_unasked(points):
    found = uneven.inspect(uneven.read(rows(ratings(points))))
    assert found.ordinal
    assert found.krippendorff_alpha_ordinal > found.krippendorff_alpha + 0.1


@pytest.mark.parametrize(
    "votes",
    [ids([0.2] * 5), ids([0.45, 0.1, 0.45]), ids([0.25] * 4, partner_share=0.25), ids([0.1] * 10, partner_share=0.25)],
    ids=["even", "rare middle", "two pairs", "five pairs"],
)
def test_ids_that_are_numbers_stay_nominal(votes):
    assert not uneven.read(rows(votes)).ordinal


def test_one_vote_each_shows_no_scale():
    assert not uneven.read(rows(ratings(5)[:, :1])).ordinal


def test_python_lists_are_treated_as_files_are():
    texts, votes = [f"item {number}" for number in range(200)], ratings(5).tolist()
    assert uneven.Annotations.from_votes(texts, votes).ordinal
    assert not uneven.Annotations.from_votes(texts, votes, ordinal=False).ordinal


def test_no_ordinal_survives_a_split(cli, tmp_path):
    path = tmp_path / "votes.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows(ratings(5))))
    cli("split", path, "--no-ordinal", "-o", tmp_path / "nominal")
    cli("split", path, "-o", tmp_path / "scale")
    assert not uneven.read(tmp_path / "nominal" / "train.jsonl").ordinal
    assert uneven.read(tmp_path / "scale" / "test.jsonl").ordinal
