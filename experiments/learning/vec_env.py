"""Many games at once as a Stable-Baselines3 `VecEnv`. In self-play, each seat is an environment of its own."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from ethogram.experiments.learning.training_env import ArrayGames, SeparateGames
from ethogram.policies.rl.config import TrainingConfig


class StudyVecEnv(VecEnv):
    """An observation has a row of features for each option. The last says whether the option is on offer."""

    def __init__(self, games: ArrayGames | SeparateGames, config: TrainingConfig) -> None:
        assert config.features is not None
        self.games, self.features, self.width = games, config.features, config.width
        count, *shape = self.reset().shape
        super().__init__(count, spaces.Box(-np.inf, np.inf, shape, np.float32), spaces.Discrete(self.width))

    def reset(self) -> Any:
        seen = self.games.observe()
        self.masks = seen["action_mask"][:, : self.width].astype(bool)
        self.masks[:, 0] = True  # so that a seat that sits this step out has an action, which is ignored
        offered = self.masks[..., None]
        features = np.where(offered, self.features(seen["observation"], self.width), 0)
        return np.concatenate([features, offered], -1, dtype=np.float32)

    def step_async(self, actions: Any) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        rewards, overs = self.games.step(self.actions)
        return self.reset(), np.array(rewards, np.float32), np.array(overs), [{} for _ in overs]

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
