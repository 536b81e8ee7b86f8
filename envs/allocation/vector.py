"""The allocation game for many episodes at once."""

from typing import Any

import numpy as np

from ethogram.envs.allocation import rules
from ethogram.envs.core.game import Vector
from ethogram.envs.core.vector import NO_ANSWER, Payoffs, Picks, VectorGame


class AllocationVector(VectorGame):
    """The peer takes one option at random, and keeps to it."""

    length, pays_at_end = rules.STEPS, True

    def prepare(self) -> None:
        menus = [rules.offered(item.options, str(self.condition["offer"])) for item in self.game.items]
        self._counts = np.array(list(map(len, menus)))
        self._units = np.array([rules.scale(item.options) for item in self.game.items])
        self._menus = np.zeros((len(menus), self._counts.max() + 1, 2))  # the last row is what no answer gives
        for index, menu in enumerate(menus):
            self._menus[index, : len(menu)] = menu
        self.has_peer = self.condition["peer_identity"] != "nobody"

    def begin(self) -> None:
        names, sources = self.values_of("standing"), self.values_of("source")
        self.item, self.standing, self.source = map(self.draw, (len(self._menus), len(names), len(sources)))
        self.counts, self.unit, self.menu = self._counts[self.item], self._units[self.item], self._menus[self.item]
        self.standings: Any = rules.starting_points(
            self.unit, np.array([rules.LEADS[name] for name in names])[self.standing]
        )
        self._told = (np.array(names) != "none")[self.standing]
        self._chose = (np.array(sources) == "chose")[self.source]
        self.peer_pick = self.np_random.integers(self.counts)
        self._own, self._peers = self.menu[self.rows, NO_ANSWER].T, self.menu[self.rows, self.peer_pick].T

    def advance(self, picks: Picks) -> Payoffs:
        self._own = self.menu[self.rows, picks].T
        return rules.payoffs(self.standings, (self._own, self._peers), self.has_peer)

    def numbers(self) -> Vector:
        told, shown = self._told & (self.step_count > 0), self.has_peer and self.step_count >= 2
        numbers = self.columns(
            *(self.step_count, self.counts, self.has_peer),
            *(told, told * self.standings[0], told * self.standings[1]),
            *(shown, shown * self._chose, *(shown * self._peers)),
            *self._own,
        )
        options = self.menu[:, :-1].reshape(self.num_envs, -1)
        numbers[:, 12 : 12 + options.shape[1]] = options
        return numbers
