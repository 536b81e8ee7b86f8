"""Many episodes of a game at once, as NumPy arrays: the first seat of each, beside the game's default peers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ethogram.envs.core.game import Game, Observation, Vector
from ethogram.envs.core.rewards import read_reward, utilities
from ethogram.envs.core.settings import whole
from ethogram.envs.errors import InputError

MOST_EPISODES = 2**20
NO_ANSWER = -1
Picks = NDArray[np.int64]
Payoffs = Sequence[NDArray[Any]]
"""For each seat, an array with a value for each episode."""


class VectorGame(VectorEnv[Observation, Any, Any], ABC):
    """Every episode has the same length, so all end together. The step after that starts new ones.

    `reward` names a reward in place of the payoff, and the other arguments go to the game.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012
    length: int
    """The steps of an episode."""
    counts: Picks
    """How many options each episode has."""
    unit: Any = 1.0
    pays_at_end = False
    """Whether only the last pick pays. `advance` then gives what a pick would pay if it were the last."""

    def __init__(self, game: Any, num_envs: int = 1, reward: str | None = None, **arguments: Any) -> None:
        build: Any = load_env_creator(game) if isinstance(game, str) else game
        if arguments.get("peer") == build.default_peer:
            del arguments["peer"]
        for name in ("peer", "graph", "render_mode"):
            if arguments.pop(name, None) is not None:
                raise InputError(f'the vector form takes no {name}. Make it with vectorization_mode="sync".')
        self.game: Game[Any] = build(**arguments)
        self.num_envs = whole("num_envs", num_envs, 1, MOST_EPISODES)
        self.reward = reward and read_reward(self.game, reward)
        self.condition, self.seats = self.game.defaults, len(self.game.possible_agents)
        self.single_observation_space = self.game.observation_space(self.game.possible_agents[0])
        self.single_action_space = self.game.action_space(self.game.possible_agents[0])
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.rows, self.step_count = np.arange(num_envs), -1
        self._masks = np.tri(self.game.max_options + 1, k=-1, dtype=np.int8)
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """Work out, by the game's own rules, the tables that episodes are drawn from."""

    @abstractmethod
    def begin(self) -> None:
        """Draw every episode."""

    @abstractmethod
    def advance(self, picks: Picks) -> Payoffs: ...

    @abstractmethod
    def numbers(self) -> Vector:
        """A row for each episode, as `Game.numbers` gives it."""

    def draw(self, count: int, *shape: int) -> Picks:
        return self.np_random.integers(count, size=(*shape, self.num_envs))

    def values_of(self, name: str) -> list[Any]:
        """The values of a setting that episodes are drawn from."""
        is_drawn = name in self.game.drawn and name not in self.game.given
        return list(self.game.setting(name).values) if is_drawn else [self.condition[name]]

    def columns(self, *values: Any) -> Vector:
        """An observation that starts with these columns. Each is one value, or one for each episode."""
        numbers = np.zeros((self.num_envs, self.game.observation_size), np.float32)
        for index, value in enumerate(values):
            numbers[:, index] = value
        return numbers

    def observe(self) -> Observation:
        return {"observation": self.numbers(), "action_mask": self._masks[self.counts]}

    def play(self, actions: Any) -> Payoffs:
        picks = np.asarray(actions)
        fits = picks.shape == (self.num_envs,) and picks.dtype.kind in "iu"
        if not (fits and picks.min() >= 0 and picks.max() <= self.game.max_options):
            raise ValueError(f"the actions should be {self.num_envs} whole numbers from 0 to {self.game.max_options}")
        payoffs = self.advance(np.where(picks < self.counts, picks.astype(np.int64), NO_ANSWER))
        self.step_count += 1
        return payoffs

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, Any]:
        if options:
            raise InputError("the vector form takes its settings when it is made, and no options in reset().")
        super().reset(seed=seed)
        self.step_count = 0
        self.begin()
        return self.observe(), {}

    def step(self, actions: Any) -> tuple[Observation, Any, Any, Any, dict[str, Any]]:
        if self.step_count < 0:
            raise RuntimeError("no episode is running: call reset() first")
        rewards, never = np.zeros(self.num_envs), np.zeros(self.num_envs, bool)
        if self.step_count == self.length:
            return self.reset()[0], rewards, never, never.copy(), {}
        payoffs: Any = self.play(actions)
        if (over := self.step_count == self.length) or not self.pays_at_end:
            rewards += (utilities(self, self.reward, payoffs) if self.reward else payoffs)[0]
        return self.observe(), rewards, never | over, never, {}
