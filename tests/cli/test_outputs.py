"""No output destroys what is not its own, and the system's refusals take one line."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from uneven.support.atomic import new_file, new_folder
from uneven.support.markers import FolderKind

KIND = FolderKind("a result", "marker")
COMMANDS = {
    **{f"p.{ending}": "predict {saved} {votes} -o" for ending in ("csv", "tsv.gz", "jsonl", "json", "parquet")},
    "todo.csv": "plan {votes} --encoder {encoder} --budget 30 -o",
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
    path.write_bytes(b"")
    cli(*command)
    assert path.stat().st_size


def test_predictions_do_not_replace_a_models_description(cli, model_copy, votes):
    assert "would be lost" in cli("predict", model_copy, votes, "-o", model_copy / "uneven.json", code=2).err


def test_a_writer_that_finishes_leaves_anothers_scratch_alone(tmp_path):
    with new_file(tmp_path / "out") as slow:
        slow.write_text("slow")
        with new_file(tmp_path / "out") as quick:
            quick.write_text("quick")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "slow")]


def test_writers_of_one_folder_all_end_cleanly_with_one_whole_result(tmp_path):
    def write(number):
        with new_folder(tmp_path / "out", KIND) as folder:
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
    command = [sys.executable, "-m", "uneven", "inspect", write("v.csv", "text,votes\n東京 😀,a;b\n")]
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
