"""Faster float32 matrix multiplication on CPUs where torch's default library is slow, as MKL is on AMD's."""

import functools
import time
from collections.abc import Callable
from types import MethodType
from typing import Any

import torch

FEWEST_ROWS = 4
"""Below this, memory sets the pace, and the default kernel is as good."""


def _by_onednn(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> Any:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


@functools.cache
def fastest_linear() -> Callable[..., Any]:
    """oneDNN's kernel if this build has it, it agrees with the default one, and it wins a short race."""
    default = torch.nn.functional.linear
    generator = torch.Generator().manual_seed(0)
    inputs, weight = torch.randn(64, 1024, generator=generator), torch.randn(2048, 1024, generator=generator)

    def seconds(linear: Callable[..., Any]) -> float:
        start = time.perf_counter()
        linear(inputs, weight)
        return time.perf_counter() - start

    try:
        agrees = torch.allclose(_by_onednn(inputs, weight), default(inputs, weight), atol=1e-3)
    except (AttributeError, RuntimeError):
        return default
    ours, theirs = map(min, zip(*((seconds(_by_onednn), seconds(default)) for _ in range(7)), strict=True))
    return _by_onednn if agrees and ours < 0.95 * theirs else default


def _forward(layer: torch.nn.Linear, inputs: torch.Tensor) -> Any:
    few = torch.is_grad_enabled() or inputs.numel() < FEWEST_ROWS * layer.in_features
    return (torch.nn.functional.linear if few else _by_onednn)(inputs, layer.weight, layer.bias)


def speed_up(network: Any) -> Any:
    if network.device.type == "cpu" and network.dtype == torch.float32 and fastest_linear() is _by_onednn:
        for layer in network.modules():
            if type(layer) is torch.nn.Linear:
                layer.forward = MethodType(_forward, layer)  # type: ignore[method-assign]
    return network
