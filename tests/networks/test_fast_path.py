"""Packed rows must give what the stock model gives on padded ones."""

import pytest
import torch
from torch.nn import functional

from uneven.data.types import Item
from uneven.networks import hardware
from uneven.networks.transformer import EncoderConfig, TransformerEncoder

ITEMS = [Item("the film was " * (n % 4 + 1), "good " * (n % 3 + 1)) for n in range(9)]
HEADS = {"first": "ForMaskedLM", "mean": "", "mask": "ForMaskedLM", "classifier": "ForSequenceClassification"}


def vectors_and_gradients(encoder, *, packs):
    encoder.packs = packs
    encoder.zero_grad()
    vectors = encoder(ITEMS)
    (vectors * torch.linspace(-1, 1, vectors.numel()).view_as(vectors)).sum().backward()
    return vectors, {name: p.grad.clone() for name, p in encoder.named_parameters() if p.grad is not None}


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize("readout", HEADS)
def test_outputs_and_gradients_equal_the_stock_models(make_checkpoint, architecture, readout):
    folder = make_checkpoint(architecture, HEADS[readout], ["a", "b", "c"])
    prompt = "{text} is {mask} ." if readout == "mask" else None
    encoder = TransformerEncoder(folder, EncoderConfig(readout=readout, max_length=64, prompt=prompt)).eval()
    assert encoder.packs
    fast, stock = (vectors_and_gradients(encoder, packs=packs) for packs in (True, False))
    torch.testing.assert_close(fast, stock, atol=1e-4, rtol=1e-3)


def test_bf16_differs_only_by_rounding(encoder):
    coarse, exact = (
        TransformerEncoder(encoder, EncoderConfig(max_length=64, precision=kind)).eval()(ITEMS)
        for kind in ("bf16", "fp32")
    )
    assert 0 < (coarse - exact).abs().max() < 0.05


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch was built without oneDNN")
def test_the_onednn_product_equals_torchs(monkeypatch):
    monkeypatch.setattr(hardware, "_onednn_is_faster", lambda: True)
    generator = torch.Generator().manual_seed(0)
    parts = [torch.randn(shape, generator=generator, requires_grad=True) for shape in ((2, 5, 256), (512, 256), (512,))]
    ours, stock = (linear(*parts) for linear in (hardware.linear, functional.linear))
    torch.testing.assert_close(
        *((out, *torch.autograd.grad(out.sum(), parts)) for out in (ours, stock)), atol=1e-3, rtol=1e-4
    )


def test_dropout_drops_its_share_at_new_places_each_time():
    with hardware.seeded(0, torch.device("cpu")):
        first, second = (hardware.dropout(torch.ones(100_000), 0.1) for _ in range(2))
    assert float((first == 0).float().mean()) == pytest.approx(0.1, abs=0.005)
    assert float((first * second).mean()) == pytest.approx(1, abs=0.01)
