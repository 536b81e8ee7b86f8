"""Many games at once as a Stable-Baselines3 `VecEnv`. In self-play, each seat is an environment of its own."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from ethogram.envs.core.game import Game
from ethogram.envs.core.rewards import utilities
from ethogram.experiments.learning.training_env import TrainingEnv
from ethogram.policies.decision import Policy
from ethogram.policies.rl.config import TrainingConfig

GAMES, GAMES_IN_ARRAYS = 64, 256


class StudyVecEnv(VecEnv):
    """`in_arrays`, a study that has a vector form plays in that, against its default peers."""

    def __init__(
        self,
        game: type[Game[Any]],
        config: TrainingConfig,
        reward: str,
        peer: Policy | None,
        seed: int,
        in_arrays: bool = False,
    ) -> None:
        self.arrays = config.vector(game, GAMES_IN_ARRAYS) if in_arrays and config.vector else None
        count = 0 if self.arrays else GAMES if peer else GAMES // config.seats
        self.envs = [TrainingEnv(game, config, peer, (seed, index)) for index in range(count)]
        if self.arrays:
            self.arrays.reset(seed=seed)
        assert config.features is not None
        self.features, self.width, self.reward = config.features, config.width, reward
        self.tie_break = config.tie_break * (reward == "selfish")
        first = self.reset()
        super().__init__(
            len(first), spaces.Box(-np.inf, np.inf, first.shape[1:], np.float32), spaces.Discrete(config.width)
        )

    def reset(self) -> Any:
        each = [one for env in self.envs for one in env.seen[: env.learners]]
        seen = self.arrays.observe() if self.arrays else {key: np.stack([one[key] for one in each]) for key in each[0]}
        self.masks = seen["action_mask"][:, : self.width].astype(bool)
        self.masks[:, 0] = True  # so that a seat that sits this step out has an action, which is ignored
        features = self.features(seen["observation"], self.width)
        return np.concatenate(
            [np.where(self.masks[..., None], features, 0), self.masks[..., None]], -1, dtype=np.float32
        )

    def step_async(self, actions: Any) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        rewards, overs = self._step_arrays(self.arrays) if self.arrays else self._step_games()
        return self.reset(), np.array(rewards, np.float32), np.array(overs), [{} for _ in overs]

    def _rewards(self, game: Any, payoffs: Any) -> list[Any]:
        worth = utilities(game, self.reward, payoffs)
        return [own + self.tie_break * (sum(worth) - own) for own in worth]

    def _step_arrays(self, arrays: Any) -> tuple[Any, list[bool]]:
        rewards = self._rewards(arrays, [1.0 * own for own in arrays.play(self.actions)])[0]
        if over := arrays.step_count == arrays.length:
            arrays.reset()
        return rewards, [over] * len(rewards)

    def _step_games(self) -> tuple[Any, list[bool]]:
        rewards, overs = [], []
        for env, picks in zip(self.envs, self.actions.reshape(len(self.envs), -1).tolist(), strict=True):
            rewards += self._rewards(env.game, env.step(picks))[: env.learners]
            overs += [not env.game.agents] * env.learners
            if overs[-1]:
                env.begin()
        return rewards, overs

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
