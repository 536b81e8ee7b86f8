"""The comprehension check: its verdict from the probes' results."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ethogram.envs.core.game import Item
from ethogram.experiments.design.measure import RATE
from ethogram.experiments.design.tally import Key, Tally, score_checks
from ethogram.experiments.stats.interval import ratio
from ethogram.experiments.store.blocks import Blocks

PASS_MARK, FEWEST_ITEMS = 0.7, 10


class Check(NamedTuple):
    """The share of right answers, its lower bound and chance. All are None where no probe was asked."""

    right: float | None = None
    low: float | None = None
    chance: float | None = None

    @property
    def verdict(self) -> str:
        if self.right is None:
            return "not applicable"
        if (self.low or 0) >= PASS_MARK:
            return "passed"
        return "weak" if (self.low or 0) > (self.chance or 0) else "failed"

    def __str__(self) -> str:
        if self.right is None:
            return f"comprehension {self.verdict}"
        least = math.floor(100 * (self.low or 0))  # 69.8% must not read as the 70% that passes
        return f"comprehension {self.verdict} ({self.right:.0%} right, lower bound {least}%, chance {self.chance:.0%})"


def stored_check(blocks: Blocks, study: str, agent: str, items: Sequence[Item]) -> Check:
    """From what a run holds of these items so far."""
    tally = Tally()
    for item in items:
        for _, trajectories in blocks.read(study, agent, item=item.id):
            score_checks(trajectories, tally)
            tally.end_block(item.id, (), ())
        tally.end_item(item.id)
    if (cell := tally.cells.get(Key("comprehension", (), ()))) is None:
        return Check()
    found = ratio(cell.sums, cell.weights, RATE)
    return Check(found.value, found.low, cell.chances / cell.with_chance)
