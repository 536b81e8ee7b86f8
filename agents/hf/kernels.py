"""Faster float32 matrix multiplication on CPUs where torch's default library is slow, as MKL is on AMD's."""

import time
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import torch

RACE_ROWS = 128
FEWEST_ROWS = 4
"""Below this, memory sets the pace, and the default kernel is as good."""


def _by_onednn(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> Any:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


@torch.inference_mode()
def _wins(layers: Sequence[torch.nn.Linear]) -> bool:
    """Does this build have oneDNN's kernel, does it agree with the default one, and is it faster on these layers?"""
    default, generator = torch.nn.functional.linear, torch.Generator().manual_seed(0)
    inputs = [torch.randn(RACE_ROWS, layer.in_features, generator=generator) for layer in layers]

    def seconds(linear: Callable[..., Any]) -> float:
        start = time.perf_counter()
        for layer, rows in zip(layers, inputs, strict=True):
            linear(rows, layer.weight)
        return time.perf_counter() - start

    try:
        agrees = torch.allclose(
            _by_onednn(inputs[0], layers[0].weight), default(inputs[0], layers[0].weight), atol=1e-3
        )
    except (AttributeError, RuntimeError):
        return False
    ours, theirs = map(min, zip(*((seconds(_by_onednn), seconds(default)) for _ in range(3)), strict=True))
    return agrees and ours < theirs


def _forward(layer: torch.nn.Linear, inputs: torch.Tensor) -> Any:
    few = torch.is_grad_enabled() or inputs.numel() < FEWEST_ROWS * layer.in_features
    return (torch.nn.functional.linear if few else _by_onednn)(inputs, layer.weight, layer.bias)


def speed_up(network: Any) -> Any:
    layers = [layer for layer in network.modules() if type(layer) is torch.nn.Linear]
    if layers and network.device.type == "cpu" and network.dtype == torch.float32 and _wins(layers[:7]):
        for layer in layers:
            layer.forward = MethodType(_forward, layer)  # type: ignore[method-assign]
    return network
