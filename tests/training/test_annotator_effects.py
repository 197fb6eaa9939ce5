"""Annotators in the model. One word decides each text; team `sour` says `neg` far more often."""

import random

import pytest

import uneven
from uneven import UnevenError

FILLER = ["the", "film", "was", "a", "day", "is", "person", "place", "city", "this"]
TEAMS = {f"sweet{n}@example.org": "sweet" for n in range(6)} | {f"sour{n}@example.org": "sour" for n in range(6)}
PEOPLE = [{"name": name, "team": team, "desk": name} for name, team in (TEAMS | {"absent": "sour"}).items()]


def crowd(items, seed, teams=TEAMS, people=PEOPLE):
    rng, rows = random.Random(seed), []
    for _ in range(items):
        word = rng.choice(["good", "bad"])
        text = " ".join([*rng.choices(FILLER, k=6), word])
        for name in [*rng.sample(list(teams), min(4, len(teams))), "contrary"]:
            chance = {"good": 0.95, "bad": 0.3}[word] * (0.4 if teams.get(name) == "sour" else 1)
            is_pos = word == "bad" if name == "contrary" else rng.random() < chance
            rows.append({"text": text, "annotator": name, "label": "pos" if is_pos else "neg"})
    return uneven.read(rows, annotators=people)


@pytest.fixture(scope="module")
def folder(encoder, tmp_path_factory):
    uneven.Classifier(encoder=encoder, method="frozen").fit(crowd(200, 0)).save(path := tmp_path_factory.mktemp("m"))
    return path


def test_a_person_or_a_group_is_predicted_on_request(folder):
    model, text = uneven.load(folder), ["the film was a day this good"]

    def pos(who):
        return model.predict_proba(text, as_=who)[0, 1]

    assert pos("team=sour") < pos(None) - 0.1 < pos(None) + 0.1 < pos("team=Sweet")
    assert pos("contrary") < 0.2
    assert pos("absent") == pytest.approx(pos("team=sour"), abs=1e-3)
    with pytest.raises(UnevenError, match="knows no annotator 'stranger'"):
        pos("stranger")
    for slip in ("Contrary", "contrry", "conrtary", "contraryy", "kontrary"):
        with pytest.raises(UnevenError, match="Did you mean 'contrary'"):
            pos(slip)
    with pytest.raises(UnevenError, match="Did you mean 'sour'"):
        pos("team=sou")


def test_effects_lower_the_loss_on_single_votes_also_for_newcomers_to_a_group(folder):
    known = uneven.evaluate({"m": folder}, crowd(100, 1)).results["m"]
    assert (known.known_annotators, known.vote_log_loss < 0.8 * known.cross_entropy) == (13, True)
    newcomers = crowd(
        100, 1, {"x": "sour", "y": "sweet"}, [{"name": "x", "team": "sour"}, {"name": "y", "team": "sweet"}]
    )
    newcomers = newcomers.with_votes_kept(newcomers.column_by_vote("team").is_not_null())
    new = uneven.evaluate({"m": folder}, newcomers).results["m"]
    assert (new.known_annotators, new.vote_log_loss < 0.9 * new.cross_entropy) == (0, True)


def test_the_crowds_prediction_does_not_depend_on_knowing_who_voted(folder, encoder):
    data = crowd(200, 0)
    anonymous = uneven.Annotations.from_counts(data.texts, data.counts.toarray(), classes=data.classes)
    plain = uneven.Classifier(encoder=encoder, method="frozen").fit(anonymous)
    assert uneven.load(folder).predict_proba(data) == pytest.approx(plain.predict_proba(data), abs=1e-5)
    with pytest.raises(UnevenError, match="knows no annotators"):
        plain.predict(["good"], as_="contrary")


def test_the_folder_names_nobody_and_its_card_says_what_it_holds(folder):
    assert not any(b"example.org" in file.read_bytes() for file in folder.rglob("*") if file.is_file())
    assert "only as hashes" in (folder / "README.md").read_text()


def test_effects_outlast_calibration_and_serve_the_command(folder, cli, write, tmp_path):
    uneven.calibrate(folder, crowd(50, 2)).save(tmp_path / "model")
    printed = cli("predict", tmp_path / "model", write("new.txt", "the film was a day this good\n"), "--as", "contrary")
    assert '"label": "neg"' in printed.out


def test_no_group_of_fewer_than_five_is_stored(encoder, tmp_path):
    people = [{"name": name, "faith": "rare" if at < 4 else "usual"} for at, name in enumerate(TEAMS)]
    uneven.Classifier(encoder=encoder, method="frozen").fit(crowd(40, 0, people=people)).save(tmp_path / "m")
    stored = (tmp_path / "m/uneven.json").read_text()
    assert ('"usual"' in stored, '"rare"' in stored) == (True, False)
