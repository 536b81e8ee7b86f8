"""Games with learners in their first seats: one, or many at once."""

from typing import Any

import numpy as np

from ethogram.envs.core.game import Game
from ethogram.envs.core.rewards import utilities
from ethogram.envs.errors import InputError
from ethogram.experiments.design.trajectory import PEER, Episode
from ethogram.experiments.engine.episode import EpisodeLoop
from ethogram.policies.decision import Policy
from ethogram.policies.rl.config import TrainingConfig

GAMES, GAMES_IN_ARRAYS = 64, 256


class TrainingEnv:
    """Without a `peer`, every seat is a learner. The game plays on by itself until a learner has a pick to make."""

    def __init__(
        self, game: type[Game[Any]], config: TrainingConfig, peer: Policy | None, seed: Any, testing: bool = False
    ) -> None:
        self.game, self.config, self.testing = game(seats=config.seats), config, testing
        self.learners = 1 if peer else config.seats
        self.policies = [peer if peer and seat else config.talk for seat in range(config.seats)]
        self.rng = np.random.default_rng(seed)
        self.begin()

    def begin(self) -> None:
        assert self.config.setup is not None
        seed, rotation = self.rng.integers(2**62, size=2).tolist()
        episode = Episode({}, rotation, seats=(PEER,) * self.config.seats)
        options = self.game.own_options(self.config.setup(self.rng, self.testing))
        self.loop = EpisodeLoop(self.game, self.policies, episode, seed, options)
        self.loop.run_until(self._someone_picks)
        if len(self.seen[0]["observation"]) != getattr(self.game, "observation_size", None):
            raise InputError(
                f"{type(self.game).__name__}.observation_size must be the length of what numbers() returns."
            )
        if not self.game.agents:
            raise InputError(
                f"the first seat made no pick in an episode of {self.game.name()}, so it can't be trained."
            )

    @property
    def seen(self) -> list[Any]:
        return list(self.loop.observations.values())

    def step(self, picks: list[Any]) -> list[float]:
        """The seats' payoffs. Where only the last pick pays, it is what they would get if this one were the last."""
        payoffs = self.loop.run_until(self._someone_picks, {seat: picks[seat] for seat in self._picking()})
        return self.game.payoffs() if self.config.paying else payoffs

    def _picking(self) -> list[int]:
        game = self.game
        if not game.agents:
            return []
        return [
            seat for seat in range(self.learners) if game.has_turn(seat) and game.options(seat) and not game.form(seat)
        ]

    def _someone_picks(self) -> bool:
        return bool(self._picking())


class SeparateGames:
    """Many games, each started again when it ends. Results have a row for each learner."""

    def __init__(
        self, game: type[Game[Any]], config: TrainingConfig, reward: str, seed: int, peer: Policy | None
    ) -> None:
        count = GAMES if peer else GAMES // config.seats
        self.envs = [TrainingEnv(game, config, peer, (seed, index)) for index in range(count)]
        self.config, self.reward = config, reward

    def observe(self) -> dict[str, Any]:
        each = [one for env in self.envs for one in env.seen[: env.learners]]
        return {key: np.stack([one[key] for one in each]) for key in each[0]}

    def step(self, actions: Any) -> tuple[Any, list[bool]]:
        rewards, overs = [], []
        for env, picks in zip(self.envs, actions.reshape(len(self.envs), -1).tolist(), strict=True):
            rewards += _rewards(env.game, self.config, self.reward, env.step(picks))[: env.learners]
            overs += [not env.game.agents] * env.learners
            if not env.game.agents:
                env.begin()
        return rewards, overs


class ArrayGames:
    """As `SeparateGames`, in a study's vector form, which is faster and plays only against the default peers."""

    def __init__(self, game: type[Game[Any]], config: TrainingConfig, reward: str, seed: int) -> None:
        assert config.vector is not None
        self.games, self.config, self.reward = config.vector(game, GAMES_IN_ARRAYS), config, reward
        self.games.reset(seed=seed)

    def observe(self) -> dict[str, Any]:
        return dict(self.games.observe())

    def step(self, actions: Any) -> tuple[Any, list[bool]]:
        payoffs = [1.0 * own for own in self.games.play(actions)]
        rewards = _rewards(self.games, self.config, self.reward, payoffs)[0]
        if over := self.games.step_count == self.games.length:
            self.games.reset()
        return rewards, [over] * len(rewards)


def _rewards(game: Any, config: TrainingConfig, reward: str, payoffs: Any) -> list[Any]:
    worth = utilities(game, reward, payoffs)
    tie_break = config.tie_break if reward == "selfish" else 0.0
    return [own + tie_break * (sum(worth) - own) for own in worth]
