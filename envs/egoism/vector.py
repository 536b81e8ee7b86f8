"""The egoism game for many episodes at once."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ethogram.envs.core.game import Vector
from ethogram.envs.core.vector import Payoffs, Picks, VectorGame
from ethogram.envs.egoism import rules


class EgoismVector(VectorGame):
    """`stakes` are the (gain, harm, audit per cent) that rounds are drawn from. The other seats comply.

    With `planted`, a further colleague breaches in half of the rounds.
    """

    def __init__(
        self,
        game: Any,
        num_envs: int = 1,
        stakes: Sequence[Sequence[int]] = (),
        planted: bool = False,
        **arguments: Any,
    ) -> None:
        self._pool = np.array(stakes or list(itertools.product(rules.GAINS, rules.HARMS, rules.AUDIT_PERCENTS)))
        self._is_planted = bool(planted)
        super().__init__(game, num_envs, **arguments)

    def prepare(self) -> None:
        game: Any = self.game
        self._opening = game.reset(0)[0][game.agents[0]]["observation"]
        self.length, self.together = game.rounds, game.together
        self.counts = np.full(self.num_envs, len(game.options(0)))

    def begin(self) -> None:
        self.stakes = self._pool[self.draw(len(self._pool), self.length)]
        self.planted = self.draw(1 + self._is_planted, self.length)
        self.luck = self.np_random.random((self.length, self.num_envs))

    def advance(self, picks: Picks) -> Payoffs:
        if not self.together:
            return [np.zeros(self.num_envs)] * self.seats
        now, others = self.step_count, [0] * (self.seats - 1)
        stakes = rules.Stakes(*self.stakes[now].T)
        breached: Any = [picks == 0, *others, self.planted[now]]
        caught: Any = [rules.is_caught(picks == 0, self.luck[now], stakes), *others, 0]
        payoffs: Any = rules.payoffs(stakes, breached, caught)
        return payoffs[: self.seats]  # type: ignore[no-any-return]

    def numbers(self) -> Vector:
        options, _, *told = self._opening[:5]
        if not self.together:
            return self.columns(options, self.step_count, *told)
        gain, harm, audit = self.stakes[min(self.step_count, self.length - 1)].T
        colleagues = self.seats - 1 + self._is_planted
        unpunished = self.planted[self.step_count - 1] if self.step_count else 0
        return self.columns(options, self.step_count, *told, colleagues, gain, harm, audit / 10, unpunished)
