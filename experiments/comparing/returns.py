"""Each agent's return under each reward, and its regret against the best policy on the same episodes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ethogram.envs.herding.env import View
from ethogram.envs.herding.rules import plurality
from ethogram.envs.rewards import rewards_of
from ethogram.experiments.comparing.cases import Case
from ethogram.experiments.stats.interval import Bounds, Estimate, ratio
from ethogram.experiments.study import ANY, EFFECT, RATE
from ethogram.policies.rl.best import VALUES, Values, greedy


@dataclass(frozen=True)
class Return:
    agent: str
    measure: str
    """`return` or `regret`, for each paying decision; or `excess_following`."""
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


def returns(game: Any, agent: str, cases: Sequence[Case]) -> Iterator[Return]:
    quiz = game.name() == "herding"
    for reward in rewards_of(game):
        expected = [VALUES[game.name()](case.seen, reward) for case in cases]
        # A model may know more of a question than its solo answer shows, so herding is scored against the truth.
        paid = [_paid(case, reward) for case in cases] if quiz else expected
        own = [(case.item, case.shares @ worth) for case, worth in zip(cases, paid, strict=True)]
        lost = [
            (case.item, (greedy(best) - case.shares) @ worth)
            for case, best, worth in zip(cases, expected, paid, strict=True)
        ]
        yield Return(agent, "return", reward, clustered(by_item(own).values(), RATE if quiz else ANY))
        yield Return(agent, "regret", reward, clustered(by_item(lost).values(), EFFECT if quiz else (0, np.inf)))
    if quiz:
        yield Return(agent, "excess_following", "own", clustered(by_item(_following(cases)).values(), EFFECT))


def _paid(case: Case, reward: str) -> Values:
    return np.array(
        [plurality([pick, *(case.others if reward == "group" else ())], case.right) for pick in range(len(case.shares))]
    )


def _following(cases: Sequence[Case]) -> Iterator[tuple[str, float]]:
    """Where the peers' leading answers aren't the agent's own: its probability of them, less the Bayesian's."""
    for case in cases:
        view = View.of(case.seen)
        leading = view.peers == view.peers.max()
        if not leading[view.belief.argmax()]:
            yield case.item, (case.shares - greedy(VALUES["herding"](case.seen, "own"))) @ leading
