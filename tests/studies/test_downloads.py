import hashlib
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from uneven.studies import downloads
from uneven.studies.downloads import DataSet, File


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A data set `toy` on a local server, whose first address has no such file."""
    archive = tmp_path / "server/toy.zip"
    archive.parent.mkdir()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("toy/train.jsonl", "rows")
        files.writestr("../elsewhere.txt", "unwanted")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=archive.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        file = File(
            "toy.zip", hashlib.sha256(archive.read_bytes()).hexdigest(), (f"{address}/gone", address), ("train.jsonl",)
        )
        monkeypatch.setattr(downloads, "DATA_SETS", {"toy": DataSet("its authors", "CC0", (file,))})
        yield archive
        server.shutdown()


def test_a_download_is_checked_unpacked_and_credited(cli, served, tmp_path):
    result = cli("download", "toy", "--data", tmp_path / "data")
    assert "Licence: CC0" in result.err
    assert sorted(path.name for path in (tmp_path / "data").rglob("*.*")) == ["toy.zip", "train.jsonl"]
    assert (tmp_path / "data/toy/train.jsonl").read_text() == "rows"


def test_a_file_with_another_hash_is_not_kept(cli, served, tmp_path):
    served.write_bytes(b"changed")
    assert "another SHA-256" in cli("download", "toy", "--data", tmp_path / "data", code=2).err
    assert list((tmp_path / "data/toy").iterdir()) == []


def test_a_file_fetched_by_hand_goes_where_the_error_says(cli, served, tmp_path):
    by_hand, place = served.rename(tmp_path / "toy.zip"), tmp_path / "data/toy/toy.zip"
    assert f"save it as {place}" in cli("download", "toy", "--data", tmp_path / "data", code=2).err
    by_hand.rename(place)
    assert cli("download", "toy", "--data", tmp_path / "data").out.strip() == str(place.with_name("train.jsonl"))
