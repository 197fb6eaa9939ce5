import numpy as np
import pytest
from scipy.special import softmax

import uneven
from uneven import Annotations, Classifier, Settings, UnevenError
from uneven.networks import hypotheses
from uneven.training.efforts import EFFORTS, Effort

TEXTS = ["the film was fine", "a poor day", "this city"]


@pytest.fixture(autouse=True)
def tiny_defaults(encoder, nli_checkpoint, monkeypatch):
    monkeypatch.setitem(EFFORTS, "normal", Effort(encoder, encoder, nli_checkpoint))


def test_without_votes_each_class_gets_the_logit_that_the_text_entails_its_name(cli, write, nli_checkpoint, tmp_path):
    texts, model = write("texts.txt", "\n".join(TEXTS)), tmp_path / "model"
    done = cli("train", texts, "--classes", "good,bad", "-o", model, "--json")
    assert "uncalibrated" in done.err
    assert "uncalibrated" in (model / "README.md").read_text()
    assert (done.json["zero_shot"], done.json["held_out"]) == (True, None)

    pairs = Annotations.from_votes([(text, f"It is {name}.") for text in TEXTS for name in ("good", "bad")])
    nli = uneven.load(nli_checkpoint)._model
    entailment = nli.logits(pairs)[:, nli.classes.index("entailment")].reshape(3, 2)
    expected = softmax(entailment / hypotheses.TEMPERATURE, axis=1)
    assert uneven.load(model).predict_proba(TEXTS) == pytest.approx(expected, abs=1e-5)
    assert np.ptp(expected[:, 0]) > 1e-3

    assert cli("plan", texts, "--classes", "good,bad", "--model", model, "--budget", 9, "--json").json["is_pilot"]


@pytest.mark.parametrize(
    ("votes", "from_names"),
    [(["good", "bad", "good"], True), (["1", "2", "1"], False), (["yes", "no", "yes"], False)],
)
def test_few_votes_start_from_the_names_if_those_mean_something(votes, from_names, encoder, nli_checkpoint):
    assert Classifier().fit(TEXTS, votes).card_["encoder"] == (nli_checkpoint if from_names else encoder)


def test_first_votes_may_all_be_for_one_class():
    def chance_of_good(votes):
        return (
            Classifier().fit(Annotations.from_votes(TEXTS, votes, classes=["good", "bad"])).predict_proba(TEXTS)[:, 0]
        )

    assert (chance_of_good(["good", "good", []]) > chance_of_good(None)).all()


def test_a_prompt_and_class_words_make_the_hypotheses():
    data = Annotations.from_votes(TEXTS, classes=["0", "1"])
    with pytest.raises(UnevenError, match="--class-words"):
        Classifier().fit(data)
    model = Classifier(settings=Settings(prompt="{text} This is about {mask}.", class_words="0=a city,1=a film")).fit(
        data
    )
    assert model._model.scorer.encoder.config.hypotheses == ("This is about a city.", "This is about a film.")


def test_what_cannot_start_from_names_is_refused(encoder):
    named = Annotations.from_votes(TEXTS, classes=["good", "bad"])
    for classifier, data, remedy in [
        (Classifier(), Annotations.from_votes(TEXTS), "give --classes"),
        (Classifier(encoder=encoder), named, "Leave --encoder out"),
        (Classifier(settings=Settings(epochs=2)), named, "leave out --epochs"),
        (Classifier(method="plain"), named, "no votes to train on"),
        (Classifier(), Annotations.from_votes([TEXTS[:2]], classes=["good", "bad"]), "single texts"),
    ]:
        with pytest.raises(UnevenError, match=remedy):
            classifier.fit(data)
