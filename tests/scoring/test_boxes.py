import numpy as np
import pytest

import uneven
from uneven.scoring.boxes import best_thresholds


def test_a_common_box_gets_the_threshold_that_parts_its_items_and_a_rare_one_that_of_all():
    votes = [[["high"] * (at < 50) + ["low"] * (at >= 50) + ["rare"] * (at == 0)] for at in range(100)]
    data = uneven.Annotations.from_votes([f"text {at}" for at in range(100)], votes, task="tick")
    shares = np.array([[0.9, 0.1, 0.02]] * 50 + [[0.7, 0.3, 0.02]] * 50)
    assert data.classes == ("high", "low", "rare")
    assert best_thresholds(shares, data) == pytest.approx([0.8, 0.2, 0.2])
