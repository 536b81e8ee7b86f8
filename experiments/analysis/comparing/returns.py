"""Each agent's return under each reward, and its regret against the best policy on the same episodes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ethogram.envs.core.rewards import rewards_of
from ethogram.experiments.analysis.comparing.cases import comparison_of
from ethogram.experiments.design.measure import ANY, EFFECT, RATE
from ethogram.experiments.stats.interval import Bounds, Estimate, ratio
from ethogram.policies.rl.best import greedy
from ethogram.policies.rl.comparison import Case
from ethogram.policies.rl.config import config_of


@dataclass(frozen=True)
class Return:
    agent: str
    measure: str
    """`return` or `regret`, for each paying decision; or one of the study's own statistics."""
    reward: str
    estimate: Estimate


def by_item(pairs: Iterable[tuple[str, Any]]) -> dict[str, float]:
    found: dict[str, list[float]] = {}
    for item, value in pairs:
        found.setdefault(item, []).append(value)
    return {item: float(np.mean(values)) for item, values in found.items()}


def clustered(values: Iterable[float], bounds: Bounds = ANY) -> Estimate:
    listed = list(values)
    return ratio(listed, [1] * len(listed), bounds)


def returns(game: Any, agent: str, cases: Sequence[Case], study: str) -> Iterator[Return]:
    """Nothing where the study does not work out each option's value."""
    values, hooks = config_of(game.name()).values, comparison_of(study)
    if values is None:
        return
    for reward in rewards_of(game):
        own, lost = [], []
        for case in cases:
            expected = values(case.seen, reward)
            worth = hooks.paid(case, reward) if hooks.paid else expected
            own.append((case.item, case.shares @ worth))
            lost.append((case.item, (greedy(expected) - case.shares) @ worth))
        yield Return(agent, "return", reward, clustered(by_item(own).values(), RATE if hooks.paid else ANY))
        yield Return(agent, "regret", reward, clustered(by_item(lost).values(), EFFECT if hooks.paid else (0, np.inf)))
    for one in hooks.statistics:
        yield Return(agent, one.name, one.reward, clustered(by_item(one.of(cases)).values(), EFFECT))
