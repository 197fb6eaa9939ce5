"""Against a mock of the Hugging Face hub, which takes the place of its client's transport."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import huggingface_hub
import pytest
import transformers

import uneven
from uneven import UnevenError
from uneven.networks import pretrained
from uneven.predictor import hub
from uneven.training.efforts import EFFORTS, MULTILINGUAL_EFFORTS

NAME, OLD, NEW = "someone/embedder", "a" * 40, "b" * 40
POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"
http = sys.modules[type(huggingface_hub.get_session()).__module__.partition(".")[0]]


class MockHub:
    """`commits` has a folder for each, and the last is the latest. Like a mirror, it gives no reason for a 404."""

    def __init__(self, folder):
        self.commits, self.failing, self.is_down, self.requests = {OLD: folder}, {}, False, []

    def __call__(self, request):
        self.requests.append(path := request.url.path)
        if self.is_down:
            raise http.ConnectError("no connection")
        if path.startswith("/api/"):
            return self.described(path)
        revision, _, file = path.removeprefix(f"/{NAME}/resolve/").partition("/")
        commit = list(self.commits)[-1] if revision == "main" else revision
        if file in self.failing or not (commit in self.commits and (self.commits[commit] / file).is_file()):
            return http.Response(self.failing.get(file, 404))
        content = (self.commits[commit] / file).read_bytes()
        headers = {"x-repo-commit": commit, "etag": hashlib.sha1(content).hexdigest()}
        return http.Response(200, headers=headers, content=content)

    def described(self, path):
        commit = next((each for each in self.commits if each in path), list(self.commits)[-1])
        folder = self.commits[commit]
        sizes = {file.relative_to(folder).as_posix(): file.stat().st_size for file in folder.rglob("*.*")}
        if "/tree/" not in path:
            return http.Response(200, json={"id": NAME, "sha": commit, "siblings": [{"rfilename": n} for n in sizes]})
        files = [{"type": "file", "path": name, "size": size, "oid": "0" * 40} for name, size in sizes.items()]
        return http.Response(200, json=[] if "templates" in path else files)


@pytest.fixture
def mock(encoder, tmp_path, monkeypatch):
    folder = Path(shutil.copytree(encoder, tmp_path / "repository"))
    (folder / "1_Pooling").mkdir()
    (folder / POOLING).write_text(json.dumps({"pooling_mode": "cls"}))
    (folder / PROMPTS).write_text(json.dumps({"prompts": {"query": "about "}, "default_prompt_name": "query"}))
    transport = http.MockTransport(mock := MockHub(folder))
    monkeypatch.setattr(http.HTTPTransport, "handle_request", lambda _, request: transport.handle_request(request))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    hub._offers.cache_clear()
    return mock


def fitted(name=NAME):
    return uneven.Classifier(encoder=name, method="frozen").fit(["good", "bad"], ["pos", "neg"])


def config_of(model):
    return model._model.scorer.encoder.config


@pytest.mark.parametrize(("file", "status"), [(POOLING, 429), (PROMPTS, 503), (POOLING, 403), ("uneven.json", 429)])
def test_a_refusal_is_not_taken_for_an_absent_file(mock, file, status):
    mock.failing[file] = status
    with pytest.raises(UnevenError, match=f"{NAME}.*{status}"):
        fitted()
    mock.failing.clear()
    config = config_of(fitted())
    assert (config.readout, config.prefix) == ("first", "about ")


def test_an_unreachable_hub_is_named(mock):
    mock.is_down = True
    with pytest.raises(UnevenError, match=f"Cannot get the model '{NAME}'.*no connection"):
        fitted()


def test_what_is_absent_is_asked_for_only_once(mock):
    (mock.commits[OLD] / PROMPTS).unlink()
    fitted()
    mock.requests.clear()
    config = config_of(fitted())
    assert (config.readout, config.prefix, mock.requests) == ("first", "", [])


def test_a_cache_that_transformers_filled_gets_the_settings_of_its_own_commit(mock, encoder):
    transformers.AutoModel.from_pretrained(NAME)
    transformers.AutoTokenizer.from_pretrained(NAME)
    mock.is_down = True
    with pytest.raises(UnevenError, match="once more with the network"):
        fitted()
    old, mock.commits, mock.is_down = mock.commits, {NEW: Path(encoder)}, False
    with pytest.raises(UnevenError, match="did not say"):
        fitted()
    mock.commits = old | mock.commits
    config = config_of(fitted())
    assert (config.readout, config.prefix, config.revision) == ("first", "about ", OLD)


@pytest.mark.skipif(not hasattr(huggingface_hub, "get_cached_repo_tree"), reason="this client keeps no list of files")
def test_a_model_that_was_downloaded_whole_needs_no_network(mock):
    (mock.commits[OLD] / PROMPTS).unlink()
    huggingface_hub.snapshot_download(NAME)
    mock.is_down = True
    assert config_of(fitted()).readout == "first"


def test_an_interrupted_download_of_shards_goes_on(mock, encoder):
    folder = mock.commits[OLD]
    (folder / "model.safetensors").unlink()
    transformers.AutoModel.from_pretrained(encoder).save_pretrained(folder, max_shard_size="30KB")
    first, *_, last = sorted(file.name for file in folder.glob("model-*"))
    mock.failing[last] = 403
    with pytest.raises(UnevenError, match="Cannot get the model"):
        fitted()
    huggingface_hub.hf_hub_download(NAME, first)
    mock.failing.clear()
    assert fitted().predict_proba(["fine"]) == pytest.approx(fitted(folder).predict_proba(["fine"]))
    assert (hub.cached_checkpoint(NAME) / last).is_file()


def test_only_weights_that_are_not_cached_count_as_a_download(mock):
    assert hub.bytes_to_download(NAME) == (mock.commits[OLD] / "model.safetensors").stat().st_size
    fitted()
    assert hub.bytes_to_download(NAME) == 0


def test_a_pinned_revision_is_used_and_stays_on_record(mock, encoder, monkeypatch, tmp_path):
    monkeypatch.setitem(hub.PINNED, NAME, OLD)
    mock.commits[NEW] = Path(encoder)
    fitted().save(tmp_path / "first")
    assert not [path for path in mock.requests if "main" in path or NEW in path]
    fitted(tmp_path / "first").save(tmp_path / "second")
    stored = json.loads((tmp_path / "second/uneven.json").read_text())["scorer"]["encoder"]
    assert (stored["revision"], stored["readout"]) == (OLD, "first")


def test_a_mirror_without_the_pinned_revision_gives_its_own(mock, monkeypatch, caplog):
    monkeypatch.setitem(hub.PINNED, NAME, NEW)
    assert config_of(fitted()).revision == OLD
    assert caplog.text.count("tested revision") == 1


def test_each_default_encoder_is_pinned():
    efforts = [*EFFORTS.values(), *MULTILINGUAL_EFFORTS.values()]
    names = {name for effort in efforts for name in (*effort.encoders, *effort.views, *effort.nli_checkpoints)}
    assert names - {None, "characters"} <= hub.PINNED.keys()


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("intfloat/multilingual-e5-base", "query: "),
        ("C:\\models\\e5-small-v2\\", "query: "),
        ("cache/intfloat_e5-large", "query: "),
        (f"C:\\hub\\models--intfloat--e5-small-v2\\snapshots\\{OLD}", "query: "),
        ("e5-small-v2/other-model", ""),
        ("sentence-transformers/all-MiniLM-L6-v2", ""),
    ],
)
def test_e5_is_known_by_its_name(monkeypatch, name, prefix):
    monkeypatch.setattr(hub, "optional_file", lambda name, file: None)
    assert pretrained.text_prefix(name) == prefix
