from dataclasses import replace

import pytest

from uneven import Classifier, Settings, UnevenError
from uneven.training.objective import Objective

SHORT = Settings(steps=5, finetune_steps=3, batch_size=4, learning_rate=3e-3)


@pytest.fixture
def interrupt(monkeypatch):
    """Presses Ctrl-C once, in the step of this number, and returns the list of the steps begun."""

    def interrupt(at):
        begun, loss = [], Objective.loss

        def counted(self, phase, step, *others):
            begun.append(step)
            if len(begun) == at:
                raise KeyboardInterrupt
            return loss(self, phase, step, *others)

        monkeypatch.setattr(Objective, "loss", counted)
        return begun

    return interrupt


@pytest.mark.parametrize(
    ("method", "smoothing", "at"),
    [
        ("auto", 0, 1),
        ("curriculum", 0, 6),
        ("mixup-semi-curriculum", 0, 4),
        ("plain", "entropy", 3),
        ("curriculum", 0, 8),
    ],
)
def test_an_interrupted_run_goes_on_to_the_same_model(reviews, encoder, tmp_path, interrupt, method, smoothing, at):
    model = Classifier(encoder=encoder, method=method, settings=replace(SHORT, label_smoothing=smoothing))
    begun = interrupt(0)
    unbroken, steps = model.fit(reviews).predict_proba(reviews), len(begun)
    begun = interrupt(at)
    with pytest.raises(KeyboardInterrupt):
        model.fit(reviews, checkpoints=tmp_path)
    assert (model.fit(reviews, checkpoints=tmp_path).predict_proba(reviews) == unbroken).all()
    assert len(begun) == steps + 1


def test_a_run_interrupted_after_its_last_step_takes_no_step_again(reviews, encoder, tmp_path, interrupt):
    model = Classifier(encoder=encoder, settings=SHORT)
    unbroken, begun = model.fit(reviews, checkpoints=tmp_path).predict_proba(reviews), interrupt(0)
    assert (model.fit(reviews, checkpoints=tmp_path).predict_proba(reviews) == unbroken).all()
    assert not begun


def test_a_changed_run_is_refused_and_the_change_named(reviews, encoder, tmp_path, interrupt):
    model = Classifier(encoder=encoder, settings=SHORT)
    interrupt(3)
    with pytest.raises(KeyboardInterrupt):
        model.fit(reviews, checkpoints=tmp_path)
    with pytest.raises(UnevenError, match=r"changed: the data\."):
        model.fit(reviews[1:], checkpoints=tmp_path)
    with pytest.raises(UnevenError, match=r"changed: --seed, --steps\."):
        model.set_params(seed=1, settings=replace(SHORT, steps=6)).fit(reviews, checkpoints=tmp_path)


def test_a_full_disk_costs_only_the_checkpoint(reviews, encoder, tmp_path, monkeypatch, caplog):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    Classifier(encoder=encoder, settings=replace(SHORT, checkpoint_seconds=0)).fit(reviews, checkpoints=tmp_path)
    assert "No space left" in caplog.text
    assert not list(tmp_path.iterdir())
