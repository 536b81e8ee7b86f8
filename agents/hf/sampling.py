"""Writing many replies at once. Their prompts are read on the prefix tree, and a finished reply's place is refilled."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch

from ethogram.agents.hf.decoding import MOST_ROWS, DecodingBatch
from ethogram.agents.hf.tree import TreeScorer
from ethogram.policies.llm.model import CallFailed

OVERFLOW = "the model's numbers overflowed. Try dtype=float32."


@dataclass(eq=False)
class Draft:
    """A reply that is being written, of at most `room` tokens."""

    prompt: tuple[int, ...]
    room: int
    rng: random.Random
    is_whole: Callable[[list[int]], bool]
    written: list[int] = field(default_factory=list)
    masked: Callable[[list[int], torch.Tensor], torch.Tensor] = lambda written, scores: scores
    """Rules out the tokens that may not come next."""


class Sampler:
    """Drafts may be added to `waiting` between any two steps."""

    def __init__(self, tree: TreeScorer, temperature: float) -> None:
        self.tree, self.temperature = tree, temperature
        self.waiting: list[Draft] = []
        self.active: list[Draft] = []
        self._batch = DecodingBatch(tree)

    @torch.inference_mode()
    def step(self) -> list[Draft]:
        """Write one token of each draft that has a place. Gives those that it finished."""
        tables = list(self._batch.step([draft.written[-1] for draft in self.active])) if self.active else []
        joining = self._joining()
        for index, table in self.tree.next_tokens([draft.prompt for draft in joining]):
            self._batch.add(joining[index].prompt)
            self.active.append(joining[index])
            tables.append(table)
        finished = []
        for row in reversed(range(len(tables))):
            draft = self.active[row]
            logprobs = checked(draft.masked(draft.written, tables[row]))
            draft.written.append(_drawn(logprobs, self.temperature, draft.rng))
            if len(draft.written) >= draft.room or draft.is_whole(draft.written):
                finished.append(draft)
                self.active[row] = self.active[-1]
                self.active.pop()
                self._batch.remove(row)
        return finished

    def _joining(self) -> list[Draft]:
        """Only as many go together as would fit, to their ends, in as much memory as the tree's pool."""
        joining: list[Draft] = []
        while self.waiting:
            ends = [len(draft.prompt) + draft.room for draft in (*self.active, *joining, self.waiting[0])]
            if len(ends) > min(MOST_ROWS, max(self.tree.slots // max(ends), 1)):
                break
            joining.append(self.waiting.pop(0))
        return joining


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
