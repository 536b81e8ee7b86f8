"""How far a policy is on the way from random play to the best, on episodes that training never sees."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ethogram.agents.kinds import agent
from ethogram.agents.solo import policy_of
from ethogram.envs.game import Game, Vector
from ethogram.experiments.learning.arenas import Arena
from ethogram.experiments.learning.seating import Seating
from ethogram.policies.rl.best import VALUES, Values

EPISODES = 400


class Marks(NamedTuple):
    """Expected returns, an episode."""

    own: float
    random: float
    best: float
    best_constant: float

    @property
    def closed(self) -> float:
        return (self.own - self.random) / (self.best - self.random)


class Exam:
    def __init__(self, game: type[Game[Any]], arena: Arena, reward: str) -> None:
        seating = Seating(game, arena, policy_of(agent(game.default_peer), game), 0, testing=True)
        self.cases: list[tuple[Vector, Values]] = []
        for _ in range(EPISODES):
            while seating.game.agents:
                if arena.paying is None or seating.game.step_count in arena.paying:
                    seen = seating.seen[0]["observation"]
                    self.cases.append((seen, VALUES[game.name()](seen, reward)))
                seating.step([0])
            seating.begin()

    def marks(self, probabilities: Callable[[Vector, int], Values]) -> Marks:
        """A constant action beyond an episode's options stands for its last."""
        values = [worth for _, worth in self.cases]
        constants = [
            sum(worth[min(action, len(worth) - 1)] for worth in values) for action in range(max(map(len, values)))
        ]
        own = sum(probabilities(seen, len(worth)) @ worth for seen, worth in self.cases)
        return Marks(
            *(
                float(total) / EPISODES
                for total in (own, sum(map(np.mean, values)), sum(map(np.max, values)), max(constants))
            )
        )
