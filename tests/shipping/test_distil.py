import numpy as np
import polars as pl
import pytest

import uneven
from uneven import Annotations, Classifier, Settings, UnevenError

QUICK = Settings(steps=80, learning_rate=3e-3, train_word_embeddings=True)


def test_a_student_learns_from_texts_alone_and_exports_as_a_stock_classifier(
    cli, saved, reviews, encoder, write, tmp_path
):
    texts = write("texts.txt", "\n".join(f"day {text}" for text in reviews.texts))
    options = ["--encoder", encoder, "--steps", 80, "--learning-rate", 3e-3, "--train-word-embeddings"]
    found = cli("distil", saved, texts, "-o", tmp_path / "small", *options, "--json").json["distillation"]
    assert (found["held_out_items"], found["scored_items"], found["student"]["kl"]) == (5, 0, None)
    results = uneven.evaluate({"small": tmp_path / "small"}, reviews, include_seen=True).results
    assert results["small"].kl < 0.5 * results["prior"].kl
    assert results["small"].seen == 80  # through its teacher
    assert (
        "largest difference" in cli("export", tmp_path / "small", "-o", tmp_path / "stock", "--to", "transformers").out
    )
    assert "would be lost" in cli("distil", saved, texts, "-o", saved, code=2).err


def test_votes_outweigh_a_teacher_that_is_wrong(trained, reviews, encoder):
    texts = [f"day {text}" for text in reviews.texts]
    against = Annotations.from_counts(texts, 5000 * np.eye(2)[[1, 0] * 50], classes=["neg", "pos"])
    found = uneven.distil(trained, against, encoder=encoder, settings=QUICK).card_["distillation"]
    assert found["student"]["kl"] < found["teacher"]["kl"] / 2


@pytest.mark.parametrize("task", ["tick", "choose", "classify"])
def test_other_tasks_and_pairs(encoder, reviews, task):
    items = {
        "tick": reviews.texts[:30],
        "choose": [
            {"text": text, "options": ["good", "bad", "fine"][: 2 + len(text) % 2]} for text in reviews.texts[:30]
        ],
        "classify": [(text, "a day") for text in reviews.texts[:30]],
    }[task]
    votes = [[["x", "y"]], [[]]] * 15 if task == "tick" else ["1", "2"] * 15
    teacher = Classifier(encoder=encoder, task=task, settings=Settings(steps=1)).fit(items, votes)
    small = uneven.distil(teacher, Annotations.from_votes(items), encoder=encoder, settings=Settings(steps=5))
    assert small.predict_proba(items) == pytest.approx(teacher.predict_proba(items), abs=0.15)


@pytest.mark.parametrize(("together", "held_out"), [("edits", 8), ("small groups", 8), ("large groups", 10)])
def test_what_belongs_together_is_held_out_together(trained, encoder, together, held_out):
    """There is room for ten items, which is two fours."""
    words = np.random.default_rng(0).choice(10**6, (200, 8)).astype(str)
    rows = np.arange(200)
    table = {"text": [f"{' '.join(words[row // 4 if together == 'edits' else row])} {row}" for row in rows]}
    table["group"] = {"edits": rows, "small groups": rows // 4, "large groups": rows // 100}[together].tolist()
    data = uneven.read(pl.DataFrame(table), text="text", group="group")
    small = uneven.distil(trained, data, encoder=encoder, settings=Settings(steps=1))
    assert small.card_["distillation"]["held_out_items"] == held_out


def test_too_few_texts(trained, reviews):
    with pytest.raises(UnevenError, match="at least 20 texts"):
        uneven.distil(trained, reviews[:5])
    with pytest.raises(UnevenError, match="all the same"):
        uneven.distil(trained, Annotations.from_votes(["a day"] * 30))


def test_settings_that_are_for_train_alone_are_named(trained, reviews, encoder, caplog):
    uneven.distil(trained, reviews, encoder=encoder, settings=Settings(steps=1, holdout=0.3))
    assert "makes no use of --holdout." in caplog.text
    with pytest.raises(UnevenError, match="not for distilling"):
        uneven.distil(trained, reviews, encoder=encoder, settings=Settings(label_smoothing="entropy"))
