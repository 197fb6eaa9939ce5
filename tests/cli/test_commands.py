import json
import subprocess
import sys

import pytest

from uneven.cli import app

QUICK = ("--steps", 120, "--finetune-steps", 20, "--learning-rate", 3e-3, "--batch-size", 8)


def test_the_main_job(cli, votes, encoder, tmp_path):
    parts, model, guesses = tmp_path / "parts", tmp_path / "model", tmp_path / "guesses.jsonl"
    sizes = cli(
        "split", votes, "-o", parts, "--test", 10, "--budget", 160, "--multi", 30, "--votes-per-item", 4, "--json"
    ).json
    assert [sizes["train"][key] for key in ("votes", "single", "multi", "unlabelled")] == [160, 40, 30, 20]

    trained = cli("train", parts / "train.jsonl", "-o", model, "--encoder", encoder, *QUICK)
    assert "Calibrated on" in trained.err
    cli("predict", model, parts / "test.jsonl", "-o", guesses)
    lines = [json.loads(line) for line in guesses.read_text().splitlines()]
    assert [list(line)[:3] for line in lines] == [["id", "label", "probabilities"]] * 10

    results = cli("evaluate", parts / "test.jsonl", "--model", model, "--predictions", guesses, "--json").json[
        "results"
    ]
    assert results[str(model)]["kl"] == pytest.approx(results[str(guesses)]["kl"], abs=1e-6)
    assert results[str(model)]["kl"] < results["prior"]["kl"] / 2
    assert (results[str(model)]["accuracy"], results["uniform"]["accuracy_old"]) == (1, None)

    details = cli("evaluate", parts / "test.jsonl", "--model", model, "--details").out
    assert all(title in details for title in ("Too few items", "By agreement", "By majority class", "5 against 5"))
    assert "95% intervals" in cli("evaluate", votes, "--model", model, "--details", "--include-seen").out
    assert (
        cli("calibrate", model, parts / "test.jsonl", "-o", model, "--correction", "temperature", "--json").json["bias"]
        == {}
    )
    assert list(cli("calibrate", model, parts / "test.jsonl", "-o", model, "--json").json["bias"]) == ["neg", "pos"]


def test_inspect_has_the_fixed_keys(cli, write):
    path = write("v.csv", "body,who,says\none,a,1\none,b,2\ntwo,a,1\nthree,a,-1\n")
    result = cli(
        "inspect", path, "--label", "says", "--annotator", "who", "--missing", "-1", "--rename", "2=two", "--json"
    )
    fixed = {"items": 3, "votes": 3, "unlabelled": 1, "single": 1, "multi": 1, "annotators": 2, "classes": ["1", "two"]}
    assert result.json.items() >= (fixed | {"votes_per_class": {"1": 2, "two": 1}, "krippendorff_alpha": 0}).items()
    assert "annotator 'who'; text 'body'; label 'says'" in result.err


def test_predict_goes_row_by_row_and_ignores_votes(cli, saved, write, reviews):
    bad, good = reviews.texts[:2]
    path = write("v.csv", f"text,label\n{good},unknown\n,\n{good},[\n{bad},\n")
    lines = cli("predict", saved, path).out.splitlines()
    assert [(line["id"], line["label"]) for line in map(json.loads, lines)] == [
        ("1", "pos"),
        ("2", "pos"),
        ("3", "neg"),
    ]


def test_predictions_for_a_row_per_vote_can_be_scored(cli, saved, write, tmp_path, reviews):
    bad, good = reviews.texts[:2]
    path = write("v.csv", f"text,label\n{good},pos\n{good},pos\n{bad},neg\n{good},neg\n")
    cli("predict", saved, path, "-o", tmp_path / "p.csv")
    result = cli("evaluate", path, "--predictions", tmp_path / "p.csv", "--include-seen", "--json").json
    assert (result["items"], result["results"][str(tmp_path / "p.csv")]["accuracy"]) == (2, 1)


def test_the_terminal_gets_text_and_never_codes(cli, write):
    hostile = "[bold]x[/] \x1b[2J"
    path = write("v.jsonl", [{"text": hostile, "votes": [hostile, "y"], "annotators": [hostile, "b"]}])
    result = cli("inspect", path, "--details")
    assert "\x1b" not in result.out + result.err
    assert result.out.count("[bold]x[/] \\x1b[2J") == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train absent.csv -o model", "There is no file absent.csv"),
        ("train v.csv -o . --encoder ./absent", "while you are working in it"),
        ("train v.csv -o model --label-smoothing much", "takes a share"),
        ("train v.csv -o model --preset papers", "Did you mean 'paper'"),
        ("train v.csv -o model --device abacus", "is not available"),
        ("predict ./absent v.csv -o out.txt", "names no format"),
        ("predict ./absent v.csv -o v.csv", "one of the inputs"),
        ("predict ./absent v.csv --text body", "Found 'text', 'label'"),
        ("evaluate v.csv --model ./absent --by topic", "no column 'topic'"),
        ("evaluate v.csv --predictions v.csv", "holds no predictions"),
        ("evaluate v.csv --label none", "no votes"),
        ("inspect v.csv --rename x", "OLD=NEW"),
        ("inspect v.csv --report notes.txt", "must end in .html"),
        ("split v.csv -o . --test 1", "while you are working in it"),
        ("reproduce method", "Did you mean 'methods'"),
        ("reproduce methods --data .", "uneven download snli"),
        ("demo .", "while you are working in it"),
    ],
)
def test_a_mistake_exits_2_with_its_remedy_and_touches_nothing(cli, write, tmp_path, monkeypatch, arguments, message):
    path = write("v.csv", "text,label\na,x\nb,y\n")
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments.split(), code=2)
    assert message in result.err
    assert (result.out, list(tmp_path.iterdir()), path.read_text()) == ("", [path], "text,label\na,x\nb,y\n")


@pytest.mark.parametrize("command", [command.callback.__name__ for command in app.registered_commands])
def test_every_command_has_help(cli, command):
    assert f"Usage: uneven {command}" in cli(command, "--help").out


def test_reading_and_scoring_files_never_loads_torch(write, tmp_path):
    votes = write("v.csv", "text,label\na,x\nb,y\n")
    guesses = write("p.csv", "id,p_x,p_y\n1,1,0\n2,0,1\n")
    commands = [
        ["inspect", votes],
        ["split", votes, "-o", tmp_path / "s"],
        ["evaluate", votes, "--predictions", guesses],
    ]
    script = (
        "import json, sys; from uneven.cli import app\n"
        "for words in json.loads(sys.argv[1]): app(words, standalone_mode=False)\n"
        "sys.exit('torch' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, json.dumps(commands, default=str)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_the_working_folder_is_never_replaced(cli, votes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "while you are working in it" in cli("split", votes, "-o", ".", code=2).err
