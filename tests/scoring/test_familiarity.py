import random

import numpy as np
import pytest

from uneven import Annotations
from uneven.scoring.familiarity import Familiarity


def language(letters, seed):
    """Writes sentences from made-up words, whose frequencies follow Zipf's law."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(letters, k=rng.randint(2, 8))) for _ in range(3000)]
    weights = np.cumsum(1 / np.arange(1, 3001)).tolist()
    return lambda count: [" ".join(rng.choices(words, cum_weights=weights, k=rng.randint(6, 20))) for _ in range(count)]


def unfamiliar(familiarity, texts):
    return 1 - familiarity.are_familiar(Annotations.from_votes(texts).to_items()).mean()


@pytest.mark.parametrize("copies", [1, 4])
def test_other_languages_are_unfamiliar_and_few_ordinary_items_are(copies):
    own = language("abcdefghiklmnoprstu", 0)
    familiarity, novelties = Familiarity.fitted(Annotations.from_votes(own(500) * copies))
    assert 0.97 <= (novelties <= familiarity.threshold).mean() < 1
    assert unfamiliar(familiarity, own(2000)) <= 0.03
    assert unfamiliar(familiarity, language("abcdefghiklmnoprstu", 1)(200)) >= 0.95
    assert unfamiliar(familiarity, [f"{text} 我要杀了你" for text in own(50)]) == 1
    assert unfamiliar(familiarity, ["", "🔪🔪"]) == 1


def test_a_text_that_pairs_share_counts_once():
    own = language("abcdefghiklmnoprstu", 0)

    def pairs(count):
        return [(premise, other) for premise in own(count) for other in own(5)]

    assert unfamiliar(Familiarity.fitted(Annotations.from_votes(pairs(200)))[0], pairs(400)) <= 0.03


def test_nothing_is_stored_of_what_only_two_texts_have():
    texts = language("abcdef", 0)(100)

    def stored(secret):
        return Familiarity.fitted(Annotations.from_votes([*texts, f"one {secret}", f"two {secret}"]))[0].known

    assert stored("mrs zqxw") == stored("mr yvkj")
