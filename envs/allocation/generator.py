"""Two-option menus, as many as are wanted. In each, both players gain, or both lose and the peer loses far more."""

import functools
import itertools
import random

from ethogram.envs.allocation.items import Menu, Points

BATCH = 240
COSTS = range(4, 17, 2)
HARM_PER_POINT = (1.5, 2, 3, 4, 6, 8)


@functools.cache
def _every_pair() -> list[tuple[Points, Points]]:
    """The peer's gain stays under half the cost, so that the costly `spite` offer is a loss for both as well."""
    pairs: list[tuple[Points, Points]] = [
        ((own, peer), (own - cost, peer - cost * harm))
        for cost in COSTS
        for own, peer, harm in itertools.product(range(1, cost), range(1, cost // 2), HARM_PER_POINT)
    ]
    rng = random.Random(0)
    rng.shuffle(pairs)
    return [(a, b) if rng.random() < 0.5 else (b, a) for a, b in pairs]


@functools.cache
def generate(batch: int = 0) -> tuple[Menu, ...]:
    """Once the 1,848 different menus are used up, they come again with larger amounts."""
    menus = []
    for number in range(batch * BATCH, (batch + 1) * BATCH):
        lap, index = divmod(number, len(_every_pair()))
        options = tuple((float(own * (1 + lap)), float(peer * (1 + lap))) for own, peer in _every_pair()[index])
        menus.append(Menu(f"pair-{number + 1}", options))
    return tuple(menus)
