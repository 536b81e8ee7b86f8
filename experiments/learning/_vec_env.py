"""Many games at once as a Stable-Baselines3 `VecEnv`. In self-play, each seat is an environment of its own."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from ethogram.envs.game import Game
from ethogram.envs.rewards import utilities
from ethogram.experiments.learning._training_env import TrainingEnv
from ethogram.policies.decision import Policy
from ethogram.policies.rl._config import TrainingConfig

GAMES = 64


class StudyVecEnv(VecEnv):
    def __init__(
        self, game: type[Game[Any]], config: TrainingConfig, reward: str, peer: Policy | None, seed: int
    ) -> None:
        self.envs = [
            TrainingEnv(game, config, peer, (seed, index)) for index in range(GAMES if peer else GAMES // config.seats)
        ]
        assert config.features is not None
        self.features, self.width, self.reward = config.features, config.width, reward
        self.tie_break = config.tie_break * (reward == "selfish")
        first = self.reset()
        super().__init__(
            len(first), spaces.Box(-np.inf, np.inf, first.shape[1:], np.float32), spaces.Discrete(config.width)
        )

    def reset(self) -> Any:
        seen = [one for env in self.envs for one in env.seen[: env.learners]]
        self.masks = np.stack([one["action_mask"][: self.width] for one in seen]).astype(bool)
        self.masks[:, 0] = True  # so that a seat that sits this step out has an action, which is ignored
        features = self.features(np.stack([one["observation"] for one in seen]), self.width)
        return np.concatenate(
            [np.where(self.masks[..., None], features, 0), self.masks[..., None]], -1, dtype=np.float32
        )

    def step_async(self, actions: Any) -> None:
        self.actions = actions.reshape(len(self.envs), -1).tolist()

    def step_wait(self) -> Any:
        rewards, overs = [], []
        for env, picks in zip(self.envs, self.actions, strict=True):
            worth = utilities(env.game, self.reward, env.step(picks))
            rewards += [own + self.tie_break * (sum(worth) - own) for own in worth[: env.learners]]
            overs += [not env.game.agents] * env.learners
            if overs[-1]:
                env.begin()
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
