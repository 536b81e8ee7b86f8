"""One game with learners in its first seats."""

from typing import Any

import numpy as np

from ethogram.agents.table import Table, start
from ethogram.envs.game import Game
from ethogram.experiments.learning.arenas import Arena
from ethogram.policies.decision import Choice, Policy


class Seating:
    """One game. Seats beyond the `learners` are played by `peer`."""

    def __init__(
        self, game: type[Game[Any]], arena: Arena, peer: Policy | None, seed: Any, testing: bool = False
    ) -> None:
        self.game, self.arena, self.peer, self.testing = game(seats=arena.seats), arena, peer, testing
        self.learners = 1 if peer else arena.seats
        self.rng = np.random.default_rng(seed)
        self.begin()

    def begin(self) -> None:
        seed, rotation = self.rng.integers(2**62, size=2).tolist()
        self.seen = list(self.game.reset(seed, self.arena.setup(self.rng, self.testing))[0].values())
        self.table = Table(self.game, seed, rotation)

    def step(self, picks: list[Any]) -> list[float]:
        """The seats' payoffs. Where only the last pick pays, it is what they would get if this one were the last."""
        for seat in range(self.learners, self.arena.seats):
            assert self.peer is not None
            move = self.table.move(seat, self.seen[seat])
            choice = start(self.peer, move.decision)
            assert isinstance(choice, Choice)
            picks.append(self.table.action(move, choice, self.peer))
        seen, payoffs, *_ = self.game.step(dict(zip(self.game.agents, picks, strict=True)))
        self.seen = list(seen.values())
        return self.game.payoffs() if self.arena.paying else list(payoffs.values())
