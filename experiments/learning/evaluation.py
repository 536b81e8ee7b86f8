"""How far a policy is on the way from random play to the best, on episodes that training never sees."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ethogram.agents.kinds import agent
from ethogram.envs.core.game import Game, Vector
from ethogram.envs.core.rewards import utilities
from ethogram.experiments.engine.outside_run import policy_of
from ethogram.experiments.learning.training_env import TrainingEnv
from ethogram.policies.rl.config import TrainingConfig, Values
from ethogram.policies.rl.trained import Trained

EPISODES = 400


class Scores(NamedTuple):
    """The expected return of an episode: the agent's, and that of three reference policies."""

    own: float
    random: float
    best: float | None
    """None for a study whose best policy is not worked out."""
    best_constant: float

    @property
    def closed(self) -> float:
        """The share of the distance from random play to the best policy."""
        return math.nan if self.best is None else (self.own - self.random) / (self.best - self.random)


class Evaluation:
    """Exact where the study gives each option's value, and else from playing the episodes."""

    def __init__(
        self, game: type[Game[Any]], config: TrainingConfig, reward: str, cases: Sequence[tuple[Vector, Values]] = ()
    ) -> None:
        """With `cases`, returns are means over those decisions, each an observation and its options' values."""
        self.config, self.reward = config, reward
        self._env = partial(TrainingEnv, game, config, policy_of(agent(game.default_peer), game), 0, testing=True)
        self.cases: list[tuple[Vector, Values]] = list(cases)
        self._episodes = len(cases) or EPISODES
        if config.values and not cases:
            self._played(self._keep_case)

    def marks(self, probabilities: Callable[[Vector, int], Values]) -> Scores:
        if not self.cases:
            rng = np.random.default_rng(0)
            own = self._played(lambda env, seen, count: rng.choice(count, p=probabilities(seen, count)))
            return Scores(own, self._references[0], None, self._references[1])
        return self.scored(sum(float(probabilities(seen, len(worth)) @ worth) for seen, worth in self.cases))

    def marks_of(self, network: Trained) -> Scores:
        """As `marks`, for all decisions with the same number of options at once."""
        if not self.cases:
            return self.marks(network.probabilities)
        return self.scored(sum((network.of_many(seen, worth.shape[1]) * worth).sum() for seen, worth in self._stacked))

    def scored(self, total: float) -> Scores:
        """Given an agent's expected reward, summed over the cases."""
        values = [worth for _, worth in self._stacked]
        constants = [sum(w[:, min(n, w.shape[1] - 1)].sum() for w in values) for n in range(values[-1].shape[1])]
        totals = total, sum(w.mean(1).sum() for w in values), sum(w.max(1).sum() for w in values), max(constants)
        return Scores(*(float(one) / self._episodes for one in totals))

    @cached_property
    def _stacked(self) -> list[tuple[Any, ...]]:
        counts = sorted({len(worth) for _, worth in self.cases})
        return [tuple(map(np.stack, zip(*(c for c in self.cases if len(c[1]) == n), strict=True))) for n in counts]

    @cached_property
    def _references(self) -> tuple[float, float]:
        """Random play, and the best constant action. One beyond a step's options stands for its last."""
        rng = np.random.default_rng(0)
        constants = [self._played(lambda env, seen, count, n=n: min(n, count - 1)) for n in range(self.config.width)]
        return self._played(lambda env, seen, count: rng.integers(count)), max(constants)

    def _keep_case(self, env: TrainingEnv, seen: Vector, count: int) -> int:
        if self.config.values and env.game.step_count in (self.config.paying or [env.game.step_count]):
            self.cases.append((seen, self.config.values(seen, self.reward)))
        return 0

    def _played(self, pick: Callable[..., Any]) -> float:
        """The mean return of a policy, on the same episodes at each call."""
        env, total = self._env(), 0.0
        for _ in range(EPISODES):
            while env.game.agents:
                payoffs = env.step([pick(env, env.seen[0]["observation"], int(env.seen[0]["action_mask"].sum()))])
                total += 0 if self.config.paying and env.game.agents else utilities(env.game, self.reward, payoffs)[0]
            env.begin()
        return total / EPISODES
