"""Writing several replies at once on the prefix tree, so that they share their passes and their prompts' prefixes."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import torch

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


def write(tree: TreeScorer, drafts: Sequence[Draft], temperature: float) -> Iterator[int]:
    """Each draft's index, as it is finished. Only as many go together as the pool can hold to their end."""
    waiting, active = sorted(range(len(drafts)), key=lambda index: drafts[index].prompt, reverse=True), list[int]()
    while waiting or active:
        while waiting and (
            not active or sum(len(drafts[i].prompt) + drafts[i].room for i in (*active, waiting[-1])) <= tree.slots
        ):
            active.append(waiting.pop())
        tables = tree.next_tokens([(*drafts[index].prompt, *drafts[index].written) for index in active])
        for index, logprobs in zip(active[:], tables, strict=True):
            draft = drafts[index]
            logprobs = draft.masked(draft.written, logprobs) if draft.masked else logprobs
            draft.written.append(_drawn(checked(logprobs), temperature, draft.rng))
            if len(draft.written) >= draft.room or draft.is_whole(draft.written):
                active.remove(index)
                yield index


def checked(scores: torch.Tensor) -> torch.Tensor:
    if not scores.max().isfinite():
        raise CallFailed(OVERFLOW)
    return scores


def _drawn(logprobs: torch.Tensor, temperature: float, rng: random.Random) -> int:
    if temperature == 0:
        return int(logprobs.argmax())
    weights, tokens = (logprobs.cpu().double() / temperature).softmax(-1).sort(descending=True, stable=True)
    totals = weights.cumsum(0)
    return int(tokens[torch.searchsorted(totals, rng.random() * totals[-1])])
