"""No output destroys what is not its own, and the system's refusals take one line."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from uneven import UnevenError
from uneven.support.atomic import new_file
from uneven.support.outputs import new_output, new_output_folder

COMMANDS = {
    **{f"p.{ending}": "predict {saved} {votes} -o" for ending in ("csv", "tsv.gz", "jsonl", "json", "parquet")},
    "todo.csv": "plan {votes} --encoder {encoder} --budget 30 -o",
    "todo.json": "plan {votes} --encoder {encoder} --budget 30 -o",
    "doubtful.csv": "inspect {votes} --doubtful",
    "scores.html": "evaluate {votes} --report",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_only_an_earlier_output_or_an_empty_file_is_replaced(cli, saved, votes, encoder, write, name):
    own = b"id,label,text\n1,pos,mine\n"
    command = [*COMMANDS[name].format(saved=saved, votes=votes, encoder=encoder).split(), path := write(name, own)]
    assert "--force" in cli(*command, code=2).err
    assert path.read_bytes() == own
    cli(*command, "--force")
    cli(*command)
    path.chmod(0o444)
    assert "read-only" in cli(*command, code=2).err
    path.chmod(0o644)
    path.write_bytes(edited := path.read_bytes() + b"mine")
    assert "is not as uneven wrote it" in cli(*command, code=2).err
    assert path.read_bytes() == edited
    path.write_bytes(b"")
    cli(*command)
    assert path.stat().st_size


@pytest.mark.parametrize(
    ("command", "marker", "own"),
    [
        ("split {votes}", "split.json", "train.jsonl"),
        ("train {votes} --encoder {encoder} --method frozen", "uneven.json", "encoder/config.json"),
    ],
)
def test_a_folder_is_replaced_only_if_it_is_ours_and_unchanged(cli, votes, encoder, write, command, marker, own):
    mine, notes, folder = write(f"out/{own}", "mine"), write("out/notes/a", "a"), write(f"out/{marker}", "{}").parent
    (folder / "link").symlink_to("notes")
    command = [*command.format(votes=votes, encoder=encoder).split(), "-o", folder]
    assert "--force" in cli(*command, code=2).err
    assert mine.read_text() == "mine"
    cli(*command, "--force")
    cli(*command)
    mine.write_text("mine")
    assert f"{mine} is not as uneven wrote it" in cli(*command, code=2).err
    assert (mine.read_text(), notes.read_text(), (folder / "link").is_symlink()) == ("mine", "a", True)


@pytest.mark.parametrize("name", ["README.md", "encoder/notes.txt"])
@pytest.mark.parametrize("has_receipt", [True, False])
def test_what_the_user_wrote_into_a_model_stays(trained, model_copy, name, has_receipt):
    if not has_receipt:
        (model_copy / ".uneven-receipt").unlink()
    with (model_copy / name).open("a") as file:
        file.write("- Licence: MIT\n")
    with pytest.raises(UnevenError, match=f"{name} is not as uneven wrote it"):
        trained.save(model_copy)


@pytest.mark.parametrize("has_attributes", [True, False])
def test_a_file_that_is_edited_during_the_work_stays(tmp_path, monkeypatch, has_attributes):
    if not has_attributes:
        monkeypatch.delattr(os, "setxattr", raising=False)

    def write(text, kind="a result", meanwhile=None):
        with new_output(tmp_path / "out", kind, force=False) as scratch:
            scratch.write_text(text)
            if meanwhile:
                (tmp_path / "out").write_text(meanwhile)

    write("first")
    write("second")
    with pytest.raises(UnevenError, match="a report from uneven"):
        write("third", kind="a report")
    with pytest.raises(UnevenError, match="--force"):
        write("third", meanwhile="mine")
    assert (tmp_path / "out").read_text() == "mine"


def test_predictions_do_not_replace_a_models_description(cli, model_copy, votes):
    assert "--force" in cli("predict", model_copy, votes, "-o", model_copy / "uneven.json", code=2).err


def test_a_writer_that_finishes_leaves_anothers_scratch_alone(tmp_path):
    with new_file(tmp_path / "out") as slow:
        slow.write_text("slow")
        with new_file(tmp_path / "out") as quick:
            quick.write_text("quick")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "slow")]


def test_writers_of_one_folder_all_end_cleanly_with_one_whole_result(tmp_path):
    def write(number):
        with new_output_folder(tmp_path / "out", "a result", force=False) as folder:
            for name in ("marker", "data"):
                (folder / name).write_text(str(number))

    write(0)
    (tmp_path / "out/notes").write_text("mine")
    with ThreadPoolExecutor(2) as pool:
        for number in range(100):
            list(pool.map(write, (2 * number, 2 * number + 1)))
    found = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert (found["data"], found["notes"]) == (found["marker"], "mine")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("place", ["x" * 300, "new/" + "x" * 300, "/proc/model"], ids=["long", "long below", "closed"])
def test_an_output_that_cannot_be_written_is_found_before_anything_is_read(cli, tmp_path, place):
    error = cli("train", tmp_path / "absent.csv", "-o", tmp_path / place, code=2).err
    assert error.startswith("Error: Cannot write")
    assert not list(tmp_path.iterdir())


def test_the_longest_name_that_the_system_allows_can_be_written(cli, votes, tmp_path):
    cli("inspect", votes, "--report", path := tmp_path / ("x" * 250 + ".html"))
    assert path.exists()


def test_an_input_whose_name_is_too_long_takes_one_line(cli):
    assert len(cli("inspect", "x" * 300 + ".csv", code=2).err.splitlines()) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_standard_output_takes_one_line(votes):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        run = subprocess.run(
            [sys.executable, "-m", "uneven", "inspect", votes, "--json"], stdout=full, stderr=subprocess.PIPE
        )
    assert (run.returncode, run.stderr.decode().splitlines()[-1]) == (2, "Error: No space left on device.")
    assert b"Traceback" not in run.stderr


def test_a_pipe_gets_utf8_whatever_the_code_page(write):
    command = [sys.executable, "-m", "uneven", "inspect", "--details", write("v.csv", "text,votes\n東京 😀,a;b\n")]
    run = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)
    assert "東京 😀" in run.stdout.decode()


@pytest.mark.parametrize("umask", [0o022, 0o077])
def test_a_models_files_follow_the_umask(trained, tmp_path, umask):
    earlier = os.umask(umask)
    try:
        trained.save(tmp_path / "model")
    finally:
        os.umask(earlier)
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o777 & ~umask), (False, 0o666 & ~umask)}


def test_a_model_that_was_closed_to_others_stays_so(trained, model_copy):
    model_copy.chmod(0o700)
    trained.save(model_copy)
    assert model_copy.stat().st_mode & 0o777 == 0o700
