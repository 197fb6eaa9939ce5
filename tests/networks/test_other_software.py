"""What the code assumes of transformers, the hub and devices. Where a device is absent, the choice for it is tested."""

import json
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers

import uneven
from uneven import Classifier, UnevenError
from uneven.data.types import Item
from uneven.networks import hardware, packed, pretrained, processes
from uneven.networks.transformer import EncoderConfig, TransformerEncoder


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_loading_runs_no_outside_code_and_on_windows_keeps_no_file_open(encoder, monkeypatch, platform):
    asked, load = {}, transformers.AutoModel.from_pretrained
    monkeypatch.setattr(
        transformers.AutoModel,
        "from_pretrained",
        lambda **options: asked.update(options) or load(**options),
    )
    monkeypatch.setattr(pretrained, "sys", type("System", (), {"platform": platform}))
    pretrained.read_network(encoder, "mean")
    assert (asked["use_kernels"], asked["trust_remote_code"], asked["disable_mmap"]) == (
        False,
        False,
        platform == "win32",
    )


def test_on_mps_attention_with_dropout_is_done_by_hand_in_frozen_layers():
    assert packed.attends_by_hand("mps", needs_gradient=False, dropout_share=0.1)
    assert not packed.attends_by_hand("mps", needs_gradient=False, dropout_share=0)


def test_on_mps_a_stock_model_with_frozen_layers_attends_eagerly(make_checkpoint, monkeypatch):
    encoder = TransformerEncoder(make_checkpoint("distilbert"), EncoderConfig(max_length=16))
    monkeypatch.setattr(type(encoder.network), "device", torch.device("mps"))
    encoder.freeze(1, word_embeddings=True)
    assert encoder.network.config._attn_implementation == "eager"


def test_each_device_has_its_backend():
    assert [processes.backend_for(torch.device(name)) for name in ("cpu", "cuda")] == ["gloo", "nccl"]
    for name in ("mps", "cuda:1"):
        with pytest.raises(UnevenError, match="cannot share"):
            processes.backend_for(torch.device(name))


@pytest.mark.parametrize(
    ("pooling", "position"),
    [({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, 0), ({"pooling_mode": "lasttoken"}, -1)],
)
def test_a_sentence_encoders_own_pooling_and_prefix_are_kept(encoder, tmp_path, pooling, position):
    folder = Path(shutil.copytree(encoder, tmp_path / "embedder"))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    prompts = {"prompts": {"query": "about "}, "default_prompt_name": "query"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    Classifier(encoder=folder, method="frozen").fit(["good", "bad"], ["pos", "neg"]).save(tmp_path / "model")
    found = uneven.load(tmp_path / "model")._model.scorer.fixed_vectors([Item("a good day")])
    inputs = transformers.AutoTokenizer.from_pretrained(encoder)("about a good day", return_tensors="pt")
    expected = transformers.AutoModel.from_pretrained(encoder)(**inputs)[0][0, position].detach().numpy()
    assert found[0] == pytest.approx(expected, abs=1e-5)


def test_a_classifier_without_a_padding_token_gives_in_a_batch_what_it_gives_one_by_one(make_checkpoint):
    folder = Path(make_checkpoint("gpt2", "ForSequenceClassification", ["neg", "pos"]))
    for name, key in (("config.json", "pad_token_id"), ("tokenizer_config.json", "pad_token")):
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | {key: None}))
    texts = ["the film was good", "the film was a poor day", "a bad day is this"]
    pipeline = transformers.pipeline("text-classification", str(folder), top_k=None)
    expected = [next(each["score"] for each in pipeline([text])[0] if each["label"] == "pos") for text in texts]
    assert uneven.load(folder).predict_proba(texts)[:, 1] == pytest.approx(np.array(expected), abs=1e-5)


@pytest.mark.parametrize("kind", ["classifier", "saved model"])
def test_a_cached_model_opens_without_asking_the_hub(nli_checkpoint, saved, tmp_path, monkeypatch, kind):
    repository, commit = tmp_path / "models--someone--cached", "0" * 40
    shutil.copytree(nli_checkpoint if kind == "classifier" else saved, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    requests = []
    monkeypatch.setattr(
        type(huggingface_hub.get_session()), "send", lambda _, request, **options: requests.append(request)
    )
    assert len(uneven.load("someone/cached").classes_) == (3 if kind == "classifier" else 2)
    assert requests == []


@pytest.mark.parametrize(
    ("capability", "builds", "usable"),
    [
        ((7, 0), ["sm_75", "sm_80", "sm_120", "compute_120"], False),
        ((8, 9), ["sm_75", "sm_86", "sm_90a"], True),
        ((12, 0), ["sm_80", "sm_90"], False),
        ((12, 0), ["sm_80", "compute_90"], True),
        ((9, 4), ["gfx90a", "gfx942"], True),
    ],
)
def test_a_gpu_is_taken_only_if_torch_has_kernels_for_it(monkeypatch, caplog, capability, builds, usable):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: builds)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda gpu: capability)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda gpu: "Some GPU")
    assert hardware.choose_device().type == ("cuda" if usable else "cpu")
    if not usable:
        assert "no kernels for the Some GPU" in caplog.text
        with pytest.raises(UnevenError, match="--device cpu"):
            hardware.choose_device("cuda")


def test_a_cpu_with_bf16_trains_in_it_but_predicts_each_item_as_if_alone(encoder, reviews, monkeypatch):
    monkeypatch.setattr(hardware, "_cpu", lambda: {"avx512_bf16": True})
    monkeypatch.setattr(hardware, "_NARROWEST_FOR_BF16", 0)
    used, vectors_of = set(), TransformerEncoder.vectors_of
    monkeypatch.setattr(TransformerEncoder, "vectors_of", lambda *given: used.add(given[-1]) or vectors_of(*given))
    settings = uneven.Settings(steps=2, device="cpu")
    model = Classifier(encoder=encoder, settings=settings).fit(reviews[10:], dev=reviews[:10])
    assert used == {torch.bfloat16}
    used.clear()
    alone = [model.predict_proba([item.text])[0] for item in reviews.to_items()]
    assert model.predict_proba(reviews) == pytest.approx(np.array(alone), abs=1e-5)
    assert used == {torch.float32}
