import numpy as np
import pytest

from uneven import Annotations, UnevenError
from uneven.scoring.calibration import (
    Calibration,
    fit_calibration,
    fit_label_smoothing,
    human_entropy,
    items_to_calibrate_on,
)
from uneven.scoring.metrics import entropy

LOGITS = np.random.default_rng(0).normal(0, 4, (400, 3))


def votes_from(calibration):
    counts = np.random.default_rng(1).multinomial(50, calibration.apply(LOGITS))
    return Annotations.from_counts([str(n) for n in range(400)], counts, classes=list("abc"))


def test_a_known_temperature_and_bias_are_recovered():
    fitted = fit_calibration(LOGITS, votes_from(Calibration(3.0, (0.5, 0.0, -0.5))))
    assert fitted.temperature == pytest.approx(3, abs=0.1)
    assert fitted.bias == pytest.approx((0.5, 0, -0.5), abs=0.05)


def test_smoothing_moves_mass_from_the_top_class_to_all():
    assert Calibration(smoothing=0.3).apply(np.log([[0.8, 0.15, 0.05]]))[0] == pytest.approx([0.6, 0.25, 0.15])


@pytest.mark.parametrize("correction", ["temperature", "smoothing"])
def test_a_correction_can_match_human_entropy(correction):
    data = votes_from(Calibration(2.0))
    fitted = fit_calibration(LOGITS, data, correction=correction, goal="entropy")
    assert entropy(fitted.apply(LOGITS)).mean() == pytest.approx(human_entropy(data))


def test_label_smoothing_can_match_human_entropy():
    data, sharp = votes_from(Calibration(2.0)), Calibration().apply(LOGITS)
    share = fit_label_smoothing(sharp, data)
    assert entropy((1 - share) * sharp + share / 3).mean() == pytest.approx(human_entropy(data))


def test_single_items_cannot_show_human_entropy():
    with pytest.raises(UnevenError, match="needs multi items"):
        fit_calibration(
            LOGITS[:2, :2], Annotations.from_votes(["a", "b"], ["x", "y"]), correction="temperature", goal="entropy"
        )


@pytest.mark.parametrize(("multi", "votes", "chosen"), [(30, 5, 30), (29, 5, 129), (30, 2, 130)])
def test_multi_items_alone_calibrate_only_if_they_are_many_and_deep(multi, votes, chosen):
    data = Annotations.from_votes(map(str, range(multi + 101)), [["a"] * votes] * multi + ["b"] * 100 + [None])
    assert items_to_calibrate_on(data).sum() == chosen
