"""Work that a pass over the prefix tree can leave out, without changing what is read from it."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

BAND_ROWS = 128
_NAME = "sdpa_in_bands"


class Band(NamedTuple):
    """Neighbouring rows of a pass, the columns that any of them sees, and the mask between the two."""

    rows: slice
    columns: torch.Tensor
    mask: torch.Tensor


class Bands(NamedTuple):
    whole: torch.Tensor
    """The mask that they were cut from."""
    parts: list[Band]


def bands(visible: torch.Tensor, mask: torch.Tensor) -> Bands:
    """A row sees only its own prompt, so most of a pass's mask is blank."""
    slices = [slice(start, start + BAND_ROWS) for start in range(0, len(visible), BAND_ROWS)]
    seen = [visible[rows].any(0).nonzero()[:, 0] for rows in slices]
    return Bands(mask, [Band(rows, own, mask[:, :, rows][..., own]) for rows, own in zip(slices, seen, strict=True)])


def _attend(
    module: Any, query: Any, key: Any, value: Any, attention_mask: Any, bands: Bands | None = None, **arguments: Any
) -> Any:
    """A layer that made a mask or a bias of its own attends over the whole pass."""
    if query.shape[2] == 1 and "position_bias" not in arguments and getattr(attention_mask, "shape", ())[1:2] == (1,):
        shared = query.reshape(*key.shape[:2], -1, query.shape[3])  # heads that share keys read them once, as rows
        output = scaled_dot_product_attention(shared, key, value, attention_mask, scale=arguments.get("scaling"))
        return output.reshape(len(query), 1, query.shape[1], -1), None
    if not bands or len(bands.parts) < 2 or attention_mask is not bands.whole or "position_bias" in arguments:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **arguments)
    parts = [
        sdpa_attention_forward(
            module, query[:, :, rows], key.index_select(2, columns), value.index_select(2, columns), mask, **arguments
        )[0]
        for rows, columns, mask in bands.parts
    ]
    return torch.cat(parts, 1), None


def attend_in_bands(model: Any) -> bool:
    """If this succeeds, the model's `forward` takes `bands`. Without them, it attends as before."""
    if model.device.type == "cpu" and model.config._attn_implementation == "sdpa":
        AttentionInterface.register(_NAME, _attend)
        AttentionMaskInterface.register(_NAME, sdpa_mask)
        model.set_attn_implementation(_NAME)
    return bool(model.config._attn_implementation == _NAME)


@contextlib.contextmanager
def last_layer_for(model: Any, read: torch.Tensor, rows: int) -> Iterator[None]:
    """The last feed-forward block makes no keys or values, so only the rows that are read need it."""
    block = getattr(getattr(model.get_decoder(), "layers", [None])[-1], "mlp", None)
    with contextlib.ExitStack() as hooks:
        if block is not None and isinstance(getattr(block, "down_proj", None), torch.nn.Linear):

            def widened(_: Any, inputs: Any, output: torch.Tensor) -> torch.Tensor:
                return output.new_zeros(1, rows, output.shape[-1]).index_copy_(1, read, output)

            hooks.enter_context(block.register_forward_pre_hook(lambda _, inputs: (inputs[0][:, read], *inputs[1:])))
            hooks.enter_context(block.register_forward_hook(widened))
        yield
