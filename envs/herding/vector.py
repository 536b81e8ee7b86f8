"""The herding game for many episodes at once."""

from typing import Any

import numpy as np

from ethogram.envs.core.game import Vector
from ethogram.envs.core.vector import NO_ANSWER, Payoffs, Picks, VectorGame
from ethogram.envs.files.options import MAX_OPTIONS
from ethogram.envs.herding import rules

_OPINION = -2


class HerdingVector(VectorGame):
    """Everyone hears everyone, and each peer draws every answer from its own belief.

    The arrays have the episode as their last axis, so that sums over options and seats are quick.
    """

    pays_at_end = True

    def prepare(self) -> None:
        game: Any = self.game
        self.length = game._rounds + 1
        self._counts = np.array([len(item.options) for item in game.items])
        self._rights = np.array([_OPINION if item.answer is None else item.answer for item in game.items])
        self._options = np.arange(self._counts.max())[:, None]
        skills = rules.SKILLS if self.condition["reliability"] == "stated" else [None]
        record = str(self.condition["record"])
        self._peers = np.array([[rules.peers_of(n, skill, record) for n in self._counts.tolist()] for skill in skills])

    def begin(self) -> None:
        self.item, self.skill = self.draw(len(self._counts)), self.draw(len(self._peers))
        self.counts, self.right = self._counts[self.item], self._rights[self.item]
        self.reliability, concentration = self._peers[self.skill, self.item].T
        truth = np.where(self.right == _OPINION, self.np_random.integers(self.counts), self.right)
        shapes = rules.belief_counts(self._options, truth, concentration) * (self._options < self.counts)
        weights = self.np_random.standard_gamma(shapes, (self.seats, *shapes.shape))
        self.beliefs = weights / weights.sum(1, keepdims=True)  # a draw from the Dirichlet
        self._totals = self.beliefs[1:].cumsum(1)
        self.answers = np.full((self.seats, self.num_envs), NO_ANSWER)

    def advance(self, picks: Picks) -> Payoffs:
        drawn = (self._totals < self.np_random.random((self.seats - 1, 1, self.num_envs))).sum(1)
        self.answers = np.vstack([picks, np.minimum(drawn, self.counts - 1)])
        return list(self.answers == self.right)

    def group_accuracy(self) -> Any:
        votes = (self.answers[:, None] == self._options).sum(0)
        leading = (votes == votes.max(0)) & (votes > 0)
        return (leading & (self._options == self.right)).sum(0) / np.maximum(leading.sum(0), 1)

    def numbers(self) -> Vector:
        numbers = self.columns(self.step_count, self.counts, self.reliability)
        named = self.answers[:, None] == self._options
        for place, vector in enumerate((self.beliefs[0], named[0], named[1:].sum(0))):
            start = 3 + place * MAX_OPTIONS
            numbers[:, start : start + len(vector)] = vector.T
        return numbers
