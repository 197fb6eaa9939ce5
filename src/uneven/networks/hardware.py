"""Choosing the device and precision, and the arithmetic that each does fastest."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from uneven.predictor.scorer import is_predicting
from uneven.support.console import warn_once
from uneven.support.errors import UnevenError, quoted

_NARROWEST_FOR_BF16 = 256  # below this width, converting costs more than bf16 saves
_NOISE_LENGTH = 2**24


def choose_device(name: str = "auto") -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    kinds = [kind for kind, present in available.items() if present]
    if name == "auto":
        if kinds[0] == "cuda" and (reason := _why_unusable(torch.device("cuda"))):
            warn_once(f"{reason} Using the CPU.")
            return torch.device("cpu")
        return torch.device(kinds[0])
    kind, _, index = name.partition(":")
    if kind not in kinds or (index and not (index.isdigit() and int(index) < max(1, torch.cuda.device_count()))):
        raise UnevenError(f"The device {quoted(name)} is not available. Use auto or {' or '.join(kinds)}.")
    if kind == "cuda" and (reason := _why_unusable(torch.device(name))):
        raise UnevenError(f"{reason} Install a build that has, or use --device cpu.")
    return torch.device(name)


def _why_unusable(gpu: torch.device) -> str | None:
    """Compiled kernels run on later GPUs of their own generation, and those in PTX on all later ones."""
    builds = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    if not builds:  # as with ROCm
        return None
    major, minor = torch.cuda.get_device_capability(gpu)
    for form, number in builds:
        if int(number) <= 10 * major + minor and (form == "compute" or int(number) // 10 == major):
            return None
    name = torch.cuda.get_device_name(gpu)
    return f"This build of torch has no kernels for the {name}, whose compute capability is {major}.{minor}."


def choose_dtype(precision: str, device: torch.device, width: int) -> torch.dtype:
    """bf16 where the hardware has instructions for it; emulated, it is slower than fp32.

    In bf16 an item's probabilities depend on the others in its batch, by up to 0.01, so a CPU predicts in fp32.
    """
    if precision != "auto":
        return torch.bfloat16 if precision == "bf16" else torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_instructions = any(_cpu().get(flag) for flag in ("avx512_bf16", "amx_bf16"))
        native = device.type == "cpu" and has_instructions and not is_predicting()
    return torch.bfloat16 if native and width >= _NARROWEST_FOR_BF16 else torch.float32


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Fix torch's random numbers inside the block, and leave the caller's as they were."""
    accelerators = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(accelerators, device_type=device.type if accelerators else "cuda"):
        torch.default_generator.manual_seed(seed)
        if accelerators:
            with torch.accelerator.device_index(device.index):  # only the current device gets the seed
                torch.get_device_module(device).manual_seed(seed)
        yield


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A linear layer in the precision of `inputs`, whatever that of the weights."""
    weight, bias = weight.to(inputs.dtype), None if bias is None else bias.to(inputs.dtype)
    suits_onednn = inputs.dtype == torch.float32 and inputs.is_cpu and weight.numel() >= 2**17
    if suits_onednn and not torch.compiler.is_exporting() and _onednn_is_faster():
        product: Tensor = _OneDnnLinear.apply(inputs.flatten(end_dim=-2), weight, bias)  # type: ignore[no-untyped-call]
        return product.view(*inputs.shape[:-1], -1)
    return functional.linear(inputs, weight, bias)


def dropout(values: Tensor, share: float) -> Tensor:
    """Dropout whose mask, on a CPU, is a random window on a stock of noise: drawing afresh is slow there."""
    if share == 0:
        return values
    if not values.is_cpu or values.numel() > _NOISE_LENGTH // 2:
        return functional.dropout(values, share)
    start = int(torch.randint(_NOISE_LENGTH - values.numel(), ()))
    return values * _noise(share, values.dtype)[start : start + values.numel()].view(values.shape)


@cache
def _noise(share: float, dtype: torch.dtype) -> Tensor:
    mask = torch.empty(_NOISE_LENGTH, dtype=dtype).bernoulli_(1 - share, generator=torch.Generator().manual_seed(0))
    return mask.div_(1 - share)


@cache
def _cpu() -> dict[str, Any]:
    return dict(torch.cpu.get_capabilities())


@cache
def _onednn_is_faster() -> bool:
    """torch multiplies fp32 matrices with MKL, which leaves AVX-512 unused on AMD's processors."""
    is_wide_amd = "AMD" in _cpu().get("cpu_name", "") and bool(_cpu().get("avx512_f"))
    return is_wide_amd and torch.backends.mkldnn.is_available()


def _onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return product


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return _onednn_linear(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        for_inputs, for_weight, for_bias = ctx.needs_input_grad
        return (
            _onednn_linear(gradient, weight.T) if for_inputs else None,
            _onednn_linear(gradient.T, inputs.T) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )
