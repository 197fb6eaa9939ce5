import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from uneven import Classifier
from uneven.data.types import Item
from uneven.networks.transformer import TransformerEncoder
from uneven.networks.vector_cache import cached


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("UNEVEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/vectors/vectors.sqlite"


@pytest.fixture
def encoded(monkeypatch):
    """The items that any transformer was given."""
    items, forward = [], TransformerEncoder.forward
    monkeypatch.setattr(TransformerEncoder, "forward", lambda self, new: items.extend(new) or forward(self, new))
    return items


def numbered(numbers):
    return [Item(str(number)) for number in numbers]


def encode(items):
    return np.array([[float(item.text)] * 1000 for item in items], np.float32)


def test_a_second_run_encodes_nothing_and_gives_the_same_model(encoder, reviews, encoded, cache):
    first = Classifier(encoder=encoder, method="frozen").fit(reviews)
    encoded.clear()
    second = Classifier(encoder=encoder, method="frozen").fit(reviews)
    assert not encoded
    assert (first.predict_proba(reviews) == second.predict_proba(reviews)).all()
    assert b"film" not in cache.read_bytes()


def test_other_weights_in_the_same_folder_are_another_encoder(encoder, make_checkpoint, reviews, encoded, tmp_path):
    for source in (encoder, make_checkpoint("roberta", head="")):
        encoded.clear()
        Classifier(encoder=shutil.copytree(source, tmp_path / "own", dirs_exist_ok=True), method="frozen").fit(reviews)
        assert len(encoded) >= reviews.labelled.sum()


def test_a_fine_tuned_encoder_is_not_cached(encoder, reviews, quick, cache):
    Classifier(encoder=encoder, settings=quick).fit(reviews)
    assert not cache.exists()


def test_the_least_recently_used_vectors_make_room(monkeypatch, cache):
    monkeypatch.setenv("UNEVEN_CACHE_MB", "1")
    for start in range(0, 1000, 50):
        cached("encoder", numbered(range(start, start + 50)), encode)
        cached("encoder", numbered([0]), lambda items: pytest.fail("it was in use"))
    assert cache.stat().st_size < 1.3e6
    assert (cached("encoder", numbered([1]), lambda items: -encode(items)) == -1).all()


def test_several_writers_share_it(caplog):
    def work(start):
        return cached("encoder", numbered(range(start, start + 40)), encode)[:, 0].tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(0, 160, 10))) == [list(range(at, at + 40)) for at in range(0, 160, 10)]
    assert not caplog.text


def test_a_damaged_cache_costs_only_time(cache, caplog):
    cache.parent.mkdir(parents=True)
    cache.write_bytes(b"no database" * 100)
    assert (cached("encoder", numbered([3]), encode) == 3).all()
    assert "safe to delete" in caplog.text
