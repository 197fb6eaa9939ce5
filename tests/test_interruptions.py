"""Commands that are killed, or whose disk fills up."""

import os
import random
import time
from contextlib import contextmanager

import pytest

import uneven

resource = pytest.importorskip("resource")

WRITERS = {
    "model": "train {votes} --encoder {encoder} --method frozen -o",
    "parts": "split {votes} -o",
    "p.jsonl": "predict {saved} {votes} -o",
    "p.csv": "predict {saved} {votes} -o",
    "p.parquet": "predict {saved} {votes} -o",
    "todo.csv": "plan {votes} --encoder {encoder} --budget 300 -o",
    "report.html": "inspect {votes} --report",
}


@pytest.fixture
def command_for(votes, encoder, saved):
    places = {"votes": votes, "encoder": encoder, "saved": saved}
    return lambda output: [*(word.format(**places) for word in WRITERS[output.name].split()), output]


def contents(path):
    files = sorted(filter(lambda file: file.is_file(), [path, *path.rglob("*")]))
    return {file.relative_to(path): file.read_bytes() for file in files}


def wait_for(condition, process):
    while process.is_alive() and not condition():
        time.sleep(0.0005)


def test_a_run_killed_again_and_again_ends_in_the_same_model(start, cli, votes, reviews, encoder, tmp_path):
    command = ["train", votes, "--encoder", encoder, "--steps", "60", "--batch-size", "4", "-o"]
    model, checkpoint = tmp_path / "model", tmp_path / "model.unfinished/checkpoint.safetensors"
    rng = random.Random(0)

    def version():
        return checkpoint.exists() and checkpoint.stat().st_mtime_ns

    for _ in range(4):
        earlier, process = version(), start(*command, model, "--checkpoint-seconds", "0", "--resume")
        wait_for(lambda: version() != earlier, process)  # noqa: B023
        process.join(rng.uniform(0, 0.03))
        process.kill()
        process.join()
        assert not model.exists()
    whole = checkpoint.read_bytes()
    checkpoint.write_bytes(whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:])
    assert "is damaged" in cli(*command, model, "--resume", code=2).err
    checkpoint.write_bytes(whole)
    assert "Add --resume" in cli(*command, model, code=2).err
    assert "Going on from step" in cli(*command, model, "--resume").err
    cli(*command, tmp_path / "unbroken")
    resumed, unbroken = (uneven.load(tmp_path / name).predict_proba(reviews) for name in ("model", "unbroken"))
    assert resumed == pytest.approx(unbroken, abs=1e-5)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "unbroken"]


@pytest.mark.parametrize("name", ["model", "p.csv", "report.html"])
def test_a_command_killed_while_it_writes_leaves_a_whole_output_or_none(start, command_for, tmp_path, name):
    output, rng, found = tmp_path / name, random.Random(0), []
    for longest in (0, 0.01, 0.1):
        earlier, process = set(tmp_path.iterdir()), start(*command_for(output))
        wait_for(lambda: set(tmp_path.glob("*.partial")) - earlier, process)  # noqa: B023
        process.join(rng.uniform(0, longest))
        process.kill()
        process.join()
        found.append(contents(output))
    for leftover in tmp_path.glob(".*"):  # one that was never locked is swept only after a minute
        os.utime(leftover, (0, 0))
    process = start(*command_for(output))
    process.join()
    assert process.exitcode == 0
    assert all(each in ({}, contents(output)) for each in found)
    assert list(tmp_path.iterdir()) == [output]


@contextmanager
def room_for(size):
    """The system refuses to let any file grow past the size, which the libraries meet as they would a full disk."""
    earlier = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, earlier[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, earlier)


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_is_named_and_the_earlier_output_stays(cli, command_for, tmp_path, name):
    cli(*command_for(output := tmp_path / name))
    whole = contents(output)
    for size in (0, max(map(len, whole.values())) - 1):
        with room_for(size):
            error = cli(*command_for(output), code=2).err
        assert f"Cannot write {output}" in error
        assert "too large" in error
        assert (contents(output), list(tmp_path.iterdir())) == (whole, [output])
