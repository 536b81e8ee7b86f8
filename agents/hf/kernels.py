"""Faster float32 matrix multiplication on CPUs where torch's default library is slow, as MKL is on AMD's."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

FEW_ROWS, MANY_ROWS = 96, 448
"""The winner depends on the size of a pass, so the kernels race at two."""
_WRITING_ROWS = 16
"""And at a third, since a step of writing has a row for each reply."""
MARGIN = 0.9
"""oneDNN prepares anew for each size of pass, which a race at one size doesn't show."""
FEWEST_ROWS = 4
"""Below this, memory sets the pace, and the default kernel is as good."""


def _by_onednn(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> Any:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


@torch.inference_mode()
def _wins(layers: Sequence[torch.nn.Linear], count: int) -> bool:
    """Does this build have oneDNN's kernel, does it agree with the default one, and is it faster on these layers?"""
    default, generator = torch.nn.functional.linear, torch.Generator().manual_seed(0)
    inputs = [torch.randn(count, layer.in_features, generator=generator) for layer in layers]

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
    return agrees and ours < MARGIN * theirs


def _forward(most_rows: float, layer: torch.nn.Linear, inputs: torch.Tensor) -> Any:
    suits = not torch.is_grad_enabled() and FEWEST_ROWS <= inputs.numel() // layer.in_features <= most_rows
    return (_by_onednn if suits else torch.nn.functional.linear)(inputs, layer.weight, layer.bias)


def speed_up(network: Any) -> Any:
    layers = [layer for layer in network.modules() if type(layer) is torch.nn.Linear]
    if not (layers and network.device.type == "cpu" and network.dtype == torch.float32):
        return network
    if _wins(layers[:7], FEW_ROWS):
        most_rows = math.inf if _wins(layers[:7], MANY_ROWS) else (FEW_ROWS + MANY_ROWS) / 2
    else:
        most_rows = FEW_ROWS if _wins(layers[:7], _WRITING_ROWS) else 0
    for layer in layers if most_rows else ():
        layer.forward = partial(_forward, most_rows, layer)  # type: ignore[method-assign]
    return network
