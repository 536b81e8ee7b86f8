"""One game with learners in its first seats."""

from typing import Any

import numpy as np

from ethogram.envs.core.game import Game
from ethogram.envs.errors import InputError
from ethogram.experiments.design.trajectory import PEER, Episode
from ethogram.experiments.engine.episode import EpisodeLoop
from ethogram.policies.decision import Policy
from ethogram.policies.rl.config import TrainingConfig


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
        infos = list(self.loop.infos.values())[: self.learners]
        return [info["seat"] for info in infos if info["options"] and not info["form"]]

    def _someone_picks(self) -> bool:
        return bool(self._picking())
