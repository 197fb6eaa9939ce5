"""What only a GPU can show. With one, the rest of the suite trains and predicts on it too."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch

import uneven

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.mark.parametrize("architecture", ["roberta", "deberta-v2", "modernbert"])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.03)])
def test_a_model_from_the_gpu_gives_the_same_answers_on_the_cpu(
    make_checkpoint, reviews, quick, tmp_path, architecture, precision, tolerance
):
    settings = replace(quick, device="cuda", precision=precision, frozen_layers=1)
    encoder = make_checkpoint(architecture, head="")
    model = uneven.Classifier(encoder=encoder, settings=settings).fit(reviews)
    model.save(tmp_path / "model")
    on_gpu, on_cpu = model.predict_proba(reviews), uneven.load(tmp_path / "model", device="cpu").predict_proba(reviews)
    assert on_gpu.std(axis=0).min() > 0.1
    assert on_cpu == pytest.approx(on_gpu, abs=tolerance)


def test_training_leaves_the_callers_random_numbers_alone(reviews, encoder, quick):
    before = torch.cuda.get_rng_state()
    uneven.Classifier(encoder=encoder, settings=replace(quick, steps=2)).fit(reviews)
    assert torch.equal(torch.cuda.get_rng_state(), before)


def test_the_device_cpu_leaves_the_gpu_untouched(votes, encoder, tmp_path):
    script = """
import sys, torch
from uneven.cli import main
try:
    main(sys.argv[1:])
finally:
    print("CUDA was started:", torch.cuda.is_initialized())
"""
    train = ["train", votes, "--encoder", encoder, "--steps", "2", "--device", "cpu", "-o", tmp_path / "model"]
    done = subprocess.run([sys.executable, "-c", script, *train], capture_output=True, text=True, check=True)
    assert "CUDA was started: False" in done.stdout
