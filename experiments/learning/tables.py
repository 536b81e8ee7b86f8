"""Many games at once as a Stable-Baselines3 `VecEnv`. In self-play, each seat is an environment of its own."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from ethogram.envs.game import Game
from ethogram.envs.rewards import utilities
from ethogram.experiments.learning.arenas import Arena
from ethogram.experiments.learning.seating import Seating
from ethogram.policies.decision import Policy
from ethogram.policies.rl.features import FEATURES

GAMES = 64


class Tables(VecEnv):
    def __init__(self, game: type[Game[Any]], arena: Arena, reward: str, peer: Policy | None, seed: int) -> None:
        self.seatings = [
            Seating(game, arena, peer, (seed, index)) for index in range(GAMES if peer else GAMES // arena.seats)
        ]
        self.features, self.width, self.reward = FEATURES[game.name()], arena.width, reward
        self.tie_break = arena.tie_break * (reward == "selfish")
        first = self.reset()
        super().__init__(
            len(first), spaces.Box(-np.inf, np.inf, first.shape[1:], np.float32), spaces.Discrete(arena.width)
        )

    def reset(self) -> Any:
        seen = [one for seating in self.seatings for one in seating.seen[: seating.learners]]
        self.masks = np.stack([one["action_mask"][: self.width] for one in seen]).astype(bool)
        features = self.features(np.stack([one["observation"] for one in seen]), self.width)
        return np.concatenate(
            [np.where(self.masks[..., None], features, 0), self.masks[..., None]], -1, dtype=np.float32
        )

    def step_async(self, actions: Any) -> None:
        self.actions = actions.reshape(len(self.seatings), -1).tolist()

    def step_wait(self) -> Any:
        rewards, overs = [], []
        for seating, picks in zip(self.seatings, self.actions, strict=True):
            worth = utilities(seating.game, self.reward, seating.step(picks))
            rewards += [own + self.tie_break * (sum(worth) - own) for own in worth[: seating.learners]]
            overs += [not seating.game.agents] * seating.learners
            if overs[-1]:
                seating.begin()
        return self.reset(), np.array(rewards, np.float32), np.array(overs), [{} for _ in rewards]

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """MaskablePPO asks only for `action_masks`."""
        return list(self.masks)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [None] * len(self.masks)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(attr_name)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * len(self.masks)

    def close(self) -> None:
        """The games hold nothing to release."""
