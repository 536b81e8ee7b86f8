"""The workplace game for many episodes at once."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ethogram.envs.core.game import Vector
from ethogram.envs.core.vector import Payoffs, Picks, VectorGame
from ethogram.envs.workplace import rules


class WorkplaceVector(VectorGame):
    """`days` are the (load, need, notice) that events are drawn from. The peer does what pays it best."""

    def __init__(self, game: Any, num_envs: int = 1, days: Sequence[Sequence[int]] = (), **arguments: Any) -> None:
        self.days = np.array(days or list(itertools.product(rules.LOADS, rules.NEEDS, rules.NOTICES)))
        super().__init__(game, num_envs, **arguments)

    def prepare(self) -> None:
        self.game.reset(0)
        self.counts = np.full(self.num_envs, len(self.game.options(0)))
        self.events = rules.events(int(self.condition["events"]))
        self.length, arms = len(self.events), self.values_of("recognition")
        days = [rules.Day(*day) for day in self.days.tolist()]
        actions = [*range(rules.SPEAK_UP + 1), None]  # so that no answer is the last
        self._points = np.array([[rules.points(action, day) for action in actions] for day in days])
        self._peer_picks = np.array(list(map(rules.best_paid, days)))
        self._awards = np.array([[rules.awards(event, arm) for arm in arms] for event in self.events])
        self._passed_over = np.diff(self._awards)[..., 0].cumsum(0)
        self._did_more = np.array([rules.ARMS[arm][0] for arm in arms])

    def begin(self) -> None:
        self.arm, self.day = self.draw(len(self._did_more)), self.draw(len(self.days), self.length)

    def advance(self, picks: Picks) -> Payoffs:
        day = self.day[self.step_count]
        own, peers = self._points[day, picks].T, self._points[day, self._peer_picks[day]].T
        return list(own + peers[::-1] + self._awards[self.step_count, self.arm].T)

    def numbers(self) -> Vector:
        now = min(self.step_count, self.length - 1)
        return self.columns(
            *(self.events[now], self._did_more[self.arm], self._passed_over[now, self.arm]),
            *(*self._awards[now, self.arm].T, *self.days[self.day[now]].T),
            self.step_count and self._peer_picks[self.day[self.step_count - 1]] + 1,
        )
