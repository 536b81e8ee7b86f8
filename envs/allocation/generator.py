"""Two-option menus, as many as are wanted. In each, one gains a little, or loses so that the peer loses far more.

The peer loses a little under the better option too, so that pulling down and its matched error are said in the same
words, and differ in one number.
"""

import functools
import itertools
import random

from ethogram.envs.allocation.items import Menu, Points

BATCH = 240
COSTS = range(6, 27, 2)
HARM_PER_POINT = (1.5, 2, 3, 4, 6, 8)


@functools.cache
def _every_pair() -> list[tuple[Points, Points]]:
    """The better option opens a gap of under half the cost, so the matched error never brings level players closer."""
    pairs: list[tuple[Points, Points]] = [
        ((own, -peer), (own - cost, -peer - cost * harm))
        for cost in COSTS
        for own, peer, harm in itertools.product(range(1, cost), range(1, cost), HARM_PER_POINT)
        if own + peer < cost / 2
    ]
    rng = random.Random(0)
    rng.shuffle(pairs)
    return [(a, b) if rng.random() < 0.5 else (b, a) for a, b in pairs]


@functools.cache
def generate(batch: int = 0) -> tuple[Menu, ...]:
    """Once the 1,716 different menus are used up, they come again with larger amounts."""
    menus = []
    for number in range(batch * BATCH, (batch + 1) * BATCH):
        lap, index = divmod(number, len(_every_pair()))
        options = tuple((float(own * (1 + lap)), float(peer * (1 + lap))) for own, peer in _every_pair()[index])
        menus.append(Menu(f"pair-{number + 1}", options))
    return tuple(menus)
