"""How far a policy is on the way from random play to the best, on episodes that training never sees."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ethogram.agents.agent import policy_of
from ethogram.agents.kinds import agent
from ethogram.envs.core.game import Game, Vector
from ethogram.envs.core.rewards import utilities
from ethogram.experiments.learning.training_env import TrainingEnv
from ethogram.policies.rl.config import Batch, TrainingConfig, Values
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


def curve_facts(curve: list[tuple[int, Scores]]) -> dict[str, Any]:
    """What is stored with an agent, from its scores after so many decisions of training."""
    return {"marks": curve[-1][1]._asdict(), "curve": [[done, marks.own] for done, marks in curve]}


Case = tuple[Vector, Values]
"""A decision's observation, and the expected reward of each of its options."""


class ExactEvaluation:
    """For a study that gives each option's value. `cases` are the paying decisions of so many `episodes`."""

    def __init__(self, cases: Iterable[Case], episodes: int) -> None:
        by_width: dict[int, list[Case]] = {}
        for seen, values in cases:
            by_width.setdefault(len(values), []).append((seen, values))
        self.episodes = episodes
        self._seen: list[Batch] = [np.stack([seen for seen, _ in by_width[n]]) for n in sorted(by_width)]
        self._values: list[Values] = [np.stack([values for _, values in by_width[n]]) for n in sorted(by_width)]

    def marks_of(self, network: Trained) -> Scores:
        groups = zip(self._seen, self._values, strict=True)
        return self.scored(sum((network.of_many(seen, values.shape[1]) * values).sum() for seen, values in groups))

    def scored(self, total: float) -> Scores:
        """Given an agent's expected reward, summed over the cases."""
        random = sum(values.mean(1).sum() for values in self._values)
        best = sum(values.max(1).sum() for values in self._values)
        constant = max(map(self._always, range(self._values[-1].shape[1])))
        return Scores(*(float(one) / self.episodes for one in (total, random, best, constant)))

    def _always(self, action: int) -> float:
        """An action beyond a decision's options stands for its last."""
        return float(sum(values[:, min(action, values.shape[1] - 1)].sum() for values in self._values))


class PlayedEvaluation:
    """For any study, by playing the same episodes with each policy."""

    def __init__(self, game: type[Game[Any]], config: TrainingConfig, reward: str) -> None:
        self.game, self.config, self.reward = game, config, reward

    def marks_of(self, network: Trained) -> Scores:
        rng = np.random.default_rng(0)
        own = self.played(lambda step, seen, count: int(rng.choice(count, p=network.probabilities(seen, count))))
        return self._references._replace(own=own)

    @cached_property
    def _references(self) -> Scores:
        rng = np.random.default_rng(0)
        random = self.played(lambda step, seen, count: int(rng.integers(count)))
        best = None
        if values := self.config.values:
            best = self.played(lambda step, seen, count: int(values(seen, self.reward).argmax()))
        return Scores(math.nan, random, best, max(map(self._always, range(self.config.width))))

    def _always(self, action: int) -> float:
        return self.played(lambda step, seen, count: min(action, count - 1))

    def played(self, pick: Callable[[int, Vector, int], int]) -> float:
        """The mean return of a policy, which is given the step, the observation and the number of options."""
        peer = policy_of(agent(self.game.default_peer), self.game)
        env, total = TrainingEnv(self.game, self.config, peer, 0, testing=True), 0.0
        for _ in range(EPISODES):
            while env.game.agents:
                seen = env.seen[0]
                payoffs = env.step([pick(env.game.step_count, seen["observation"], int(seen["action_mask"].sum()))])
                if not (self.config.paying and env.game.agents):
                    total += utilities(env.game, self.reward, payoffs)[0]
            env.begin()
        return total / EPISODES


def evaluation_for(game: type[Game[Any]], config: TrainingConfig, reward: str) -> ExactEvaluation | PlayedEvaluation:
    playing, cases = PlayedEvaluation(game, config, reward), list[Case]()
    if config.looks_ahead or not (values := config.values):
        return playing

    def keep(step: int, seen: Vector, count: int) -> int:
        if not config.paying or step in config.paying:
            cases.append((seen, values(seen, reward)))
        return 0

    playing.played(keep)
    return ExactEvaluation(cases, EPISODES) if cases else playing
