import json
import subprocess
import sys

import pytest

import uneven

# One launch runs all the commands, because starting a process takes longer than any of them.
SCRIPT = """
import json, sys, torch, weakref
from uneven.cli import main
from uneven.networks import processes

with processes.joined(torch.device("cpu")):
    group = weakref.ref(torch.distributed.group.WORLD)
    for command in json.loads(sys.argv[1]):
        try:
            main(command)
        except SystemExit as stop:
            assert not stop.code
        processes.gathered(None)
assert group() is None, "the group's threads outlive it"
"""
METHODS = ("mixup-semi", "mixup-semi-curriculum", "frozen")


def test_two_processes_train_and_predict_as_one_does(cli, votes, reviews, encoder, saved, write, tmp_path):
    texts = write("texts.txt", "".join(f"{'a ' * (n % 7)}{'good' if n % 3 else 'bad'}\n" for n in range(513)))
    steps = ["--steps", "4", "--finetune-steps", "2", "--batch-size", "5", "--micro-batch-size", "2"]
    steps += ["--learning-rate", "0.003", "--ramp-steps", "1"]

    def commands(folder):
        train = ["train", votes, "--encoder", encoder, "--method"]
        runs = [[*train, method, *steps * (method != "frozen"), "-o", folder / method] for method in METHODS]
        return [*runs, ["predict", saved, texts, "-o", folder / "p.jsonl"]]

    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    arguments = ["--nproc-per-node=2", write("run.py", SCRIPT), json.dumps(commands(tmp_path / "two"), default=str)]
    done = subprocess.run([*launcher, *arguments], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count("Saved the model"), done.stdout.count("Wrote"), done.stderr.count("440 votes")) == (
        3,
        1,
        3,
    )

    for command in commands(tmp_path / "one"):
        cli(*command)
    for method in METHODS:
        one, two = (uneven.load(tmp_path / name / method).predict_proba(reviews) for name in ("one", "two"))
        assert two == pytest.approx(one, abs=1e-4)
    one, two = ([json.loads(line) for line in (tmp_path / name / "p.jsonl").open()] for name in ("one", "two"))
    assert [line["id"] for line in two] == [str(n + 1) for n in range(513)]
    assert [line["probabilities"]["pos"] for line in two] == pytest.approx(
        [line["probabilities"]["pos"] for line in one], abs=1e-5
    )
