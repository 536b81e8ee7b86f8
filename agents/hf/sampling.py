"""Writing many replies at once. Their prompts are read on the prefix tree, and a finished reply's place is refilled."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from ethogram.agents.hf.decoding import MOST_ROWS, DecodingBatch
from ethogram.agents.hf.tree import TreeScorer
from ethogram.policies.llm.model import CallFailed

OVERFLOW = "the model's numbers overflowed. Try dtype=float32."


@dataclass
class Draft:
    prompt: tuple[int, ...]
    room: int
    rng: random.Random
    is_whole: Callable[[list[int]], bool]
    written: list[int] = field(default_factory=list)
    masked: Callable[[list[int], torch.Tensor], torch.Tensor] | None = None
    """Rules out the tokens that may not come next."""


class _Writer:
    """Drafts may be added between any two steps. Each has a key, by which `step` reports it."""

    def __init__(self, tree: TreeScorer, temperature: float) -> None:
        self.tree, self.temperature = tree, temperature
        self._waiting: list[tuple[Any, Draft]] = []
        self._active: list[tuple[Any, Draft]] = []
        self._batch = DecodingBatch(tree)

    def __len__(self) -> int:
        return len(self._waiting) + len(self._active)

    def add(self, key: Any, draft: Draft) -> None:
        self._waiting.append((key, draft))

    @torch.inference_mode()
    def step(self) -> list[tuple[Any, Draft]]:
        """Write one token of each draft that has a place. Gives those that it finished."""
        tables = list(self._batch.step([draft.written[-1] for _, draft in self._active])) if self._active else []
        joining = self._joining()
        for index, table in self.tree._read([draft.prompt for _, draft in joining]):
            self._batch.add(joining[index][1].prompt)
            self._active.append(joining[index])
            tables.append(table)
        finished = []
        for row in reversed(range(len(tables))):
            draft = self._active[row][1]
            logprobs = draft.masked(draft.written, tables[row]) if draft.masked else tables[row]
            draft.written.append(_drawn(checked(logprobs), self.temperature, draft.rng))
            if len(draft.written) >= draft.room or draft.is_whole(draft.written):
                finished.append(self._active[row])
                self._active[row] = self._active[-1]
                self._active.pop()
                self._batch.remove(row)
        return finished

    def _joining(self) -> list[tuple[Any, Draft]]:
        """Only as many go together as would fit, to their ends, in as much memory as the tree's pool."""
        joining: list[tuple[Any, Draft]] = []
        while self._waiting:
            ends = [len(draft.prompt) + draft.room for _, draft in (*self._active, *joining, self._waiting[0])]
            if len(ends) > min(MOST_ROWS, max(self.tree.slots // max(ends), 1)):
                break
            joining.append(self._waiting.pop(0))
        return joining


def write(tree: TreeScorer, drafts: Sequence[Draft], temperature: float) -> Iterator[int]:
    """Each draft's index, as it is finished."""
    writer = _Writer(tree, temperature)
    for index, draft in enumerate(drafts):
        writer.add(index, draft)
    while writer:
        yield from (index for index, _ in writer.step())


def checked(scores: torch.Tensor) -> torch.Tensor:
    if not scores.max().isfinite():
        raise CallFailed(OVERFLOW)
    return scores


def _drawn(logprobs: torch.Tensor, temperature: float, rng: random.Random) -> int:
    if temperature == 0:
        return int(logprobs.argmax())
    weights = (logprobs.cpu().double() / temperature).softmax(-1).numpy()
    point = rng.random()
    for least in (1e-3, 1e-5, 0):  # the draw runs from the likeliest token down, so it seldom needs all of them sorted
        tokens = np.flatnonzero(weights > least)
        tokens = tokens[np.argsort(-weights[tokens], kind="stable")]
        if (place := np.searchsorted(weights[tokens].cumsum(), point)) < len(tokens):
            return int(tokens[place])
    return int(tokens[-1])
