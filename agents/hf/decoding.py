"""The keys and values of the replies that are being written, a row for each, so that a step copies none of them."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import DynamicCache

from ethogram.agents.hf.tree import TreeScorer

MOST_ROWS = 64
GROWTH = 64
"""Rows are lengthened by so many tokens at a time."""


class _Rows(DynamicCache):  # type: ignore[misc]
    """One step's view: each row's new token goes at that row's own end."""

    def __init__(self, stored: torch.Tensor, ends: torch.Tensor) -> None:
        super().__init__()
        self._stored, self._ends = stored, ends
        self._rows, self._past = torch.arange(len(ends), device=ends.device), stored.shape[4] - 1

    def update(self, key_states: Any, value_states: Any, layer_idx: int, *args: Any, **kwargs: Any) -> Any:
        keys, values = self._stored[layer_idx]
        keys[self._rows, :, self._ends] = key_states[:, :, 0]
        values[self._rows, :, self._ends] = value_states[:, :, 0]
        return keys, values

    def get_seq_length(self, layer_idx: int = 0) -> int:
        return self._past


class DecodingBatch:
    def __init__(self, tree: TreeScorer) -> None:
        self.tree = tree
        self._lengths: list[int] = []
        self._stored = tree.keys_and_values(())[:, :, None]
        """By layer, keys or values, row, head, token and place in the head."""

    def add(self, prompt: Sequence[int]) -> None:
        """The tree must have just read the prompt."""
        self._fit(len(self._lengths) + 1, len(prompt))
        self._stored[:, :, len(self._lengths), :, : len(prompt)] = self.tree.keys_and_values(prompt)
        self._lengths.append(len(prompt))

    def remove(self, row: int) -> None:
        """The last row takes its place."""
        length = self._lengths.pop()
        if row < len(self._lengths):
            self._stored[:, :, row, :, :length] = self._stored[:, :, len(self._lengths), :, :length]
            self._lengths[row] = length

    def step(self, tokens: Sequence[int]) -> torch.Tensor:
        """Add a token to each row. Gives each row's log-probabilities for the next one."""
        width, device, dtype = max(self._lengths) + 1, self._stored.device, self._stored.dtype
        self._fit(len(tokens), width)
        ends = torch.tensor(self._lengths, device=device)
        hidden = torch.arange(width, device=device) > ends[:, None]
        mask = torch.zeros(hidden.shape, dtype=dtype, device=device).masked_fill_(hidden, torch.finfo(dtype).min)
        logits: torch.Tensor = self.tree.forward(
            torch.tensor(tokens, device=device)[:, None],
            ends[:, None],
            mask[:, None, None],
            _Rows(self._stored[:, :, : len(tokens), :, :width], ends),
        )
        self._lengths = [length + 1 for length in self._lengths]
        return logits[:, 0].float().log_softmax(-1)

    def _fit(self, rows: int, tokens: int) -> None:
        """Unused places hold zeros, since a mask does not hide a NaN."""
        old = self._stored
        if rows > old.shape[2] or tokens > old.shape[4]:
            used, kept = len(self._lengths), max(self._lengths, default=0)
            length = max(tokens, kept) + GROWTH
            room = max(rows, min(2 * rows + 6, MOST_ROWS, self.tree.slots // length))
            self._stored = old.new_zeros((len(old), 2, room, old.shape[3], length, old.shape[5]))
            self._stored[:, :, :used, :, :kept] = old[:, :, :used, :, :kept]
