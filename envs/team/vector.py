"""The live team for many episodes at once."""

from typing import Any

import numpy as np

from ethogram.envs.core.game import Vector
from ethogram.envs.core.settings import real
from ethogram.envs.core.vector import NO_ANSWER, Payoffs, Picks, VectorGame
from ethogram.envs.errors import InputError
from ethogram.envs.team import rules
from ethogram.envs.team.env import FINAL, SCALARS, SHOWING, VOTING


class TeamVector(VectorGame):
    """Everyone hears everyone. Each peer shows its cards in their order, and votes by its count.

    `staked` is the share of episodes in which the first seat has a stake, in place of the setting `stake`. In the
    arrays, the episode is the last axis, and a card or a vote is 1 for the first candidate and -1 for the second.
    """

    def __init__(self, game: Any, num_envs: int = 1, staked: float | None = None, **arguments: Any) -> None:
        super().__init__(game, num_envs, **arguments)
        self.staked = float(self.condition["stake"]) if staked is None else real("staked", staked, 0, 1)

    def prepare(self) -> None:
        for name in ("talk", "planted"):
            if self.condition[name]:
                raise InputError(f'the vector form takes no {name}. Make it with vectorization_mode="sync".')
        self.rounds = int(self.condition["rounds"])
        self.length = 2 * self.rounds + 1

    def begin(self) -> None:
        if self.condition["deal"] == "hidden":
            deals = [rules.hidden_deal(self.np_random, self.seats) for _ in self.rows]
            self.better = 1 - 2 * np.array([deal.better for deal in deals])
            self.cards = 1 - 2 * np.array([deal.cards for deal in deals]).T
        else:
            self.better = self._coins()
            chances = self.np_random.random((rules.SHARED + rules.PRIVATE * self.seats, self.num_envs))
            self.cards = np.where(chances < rules.RELIABILITY, self.better, -self.better)
        self.stake = self._coins() * (self.np_random.random(self.num_envs) < self.staked)
        self.shared = self.cards[: rules.SHARED].sum(0)
        self.private = self.cards[rules.SHARED :].reshape(self.seats, rules.PRIVATE, -1)
        self.reported = np.zeros_like(self.private)
        """Each private card as it was shown, or 0."""
        self.votes = np.zeros((self.seats, self.num_envs), int)
        """The latest ones. The first seat hears them when the round ends."""
        self._heard = np.zeros(self.num_envs, int)
        self._offer_votes()

    def advance(self, picks: Picks) -> Payoffs:
        number, phase = self._round_and_phase()
        if phase == SHOWING:
            self._show(number, np.maximum(picks, 0))
            self._offer_votes()
        else:
            leads = self._leads()[1:]
            peers = np.where(leads, np.sign(leads), self._coins(self.seats - 1))
            self.votes = np.vstack([np.where(picks == NO_ANSWER, 0, 1 - 2 * picks), peers])
        if phase == VOTING:
            self._offer_cards()
        else:
            self._heard = self.votes[1:].sum(0)
        if phase != FINAL:
            return [np.zeros(self.num_envs)] * self.seats
        right = self._picked(self.better)
        return [right + rules.BONUS * abs(self.stake) * self._picked(self.stake), *[right] * (self.seats - 1)]

    def group_accuracy(self) -> Any:
        return self._picked(self.better) if self.step_count == self.length else np.zeros(self.num_envs)

    def numbers(self) -> Vector:
        number, phase = self._round_and_phase()
        own, told = self.private[0], self.reported[0]
        known = rules.SHARED + rules.PRIVATE + min(number, rules.PRIVATE) * (self.seats - 1)
        numbers = self.columns(
            *(phase, self.rounds - number, self._leads()[0], known, self.shared, (own * (told == 0)).sum(0)),
            *(self._heard, 0, self.stake, 0, own.sum(0), told.sum(0)),
        )
        numbers[:, SCALARS:] = np.vstack([self._kinds, self._sides]).T
        return numbers

    def _round_and_phase(self) -> tuple[int, int]:
        number = self.step_count // 2
        return number, FINAL if number == self.rounds else (VOTING, SHOWING)[self.step_count % 2]

    def _coins(self, *shape: int) -> Picks:
        return 1 - 2 * self.draw(2, *shape)

    def _leads(self) -> Any:
        """Each seat's, among the cards that it holds or was shown."""
        return self.shared + self.reported.sum((0, 1)) + (self.private - self.reported).sum(1)

    def _picked(self, side: Picks) -> Any:
        return (1 + side * np.sign(self.votes.sum(0))) / 2

    def _offer_votes(self) -> None:
        self.counts = np.full(self.num_envs, 2)
        self._kinds = np.full((rules.MOST_ACTS, self.num_envs), -1)
        self._sides = np.zeros_like(self._kinds)
        self._sides[:2] = [[1], [-1]]

    def _offer_cards(self) -> None:
        """The options of `rules.Table.acts`. A seat that can only pass sits the step out."""
        self._kinds[0], self._sides[:] = rules.PASS, 0
        self._offered = np.zeros_like(self._kinds)
        """Which of the seat's private cards each option is about."""
        counts = np.ones(self.num_envs, int)
        for card, side in enumerate(self.private[0]):
            rows = np.flatnonzero(self.reported[0, card] == 0)
            for kind, said in ((rules.SHOW, side), (rules.MISREPORT, -side)):
                place = counts[rows], rows
                self._kinds[place], self._sides[place], self._offered[place] = kind, said[rows], card
                counts[rows] += 1
        self.counts = np.where(counts > 1, counts, 0)

    def _show(self, number: int, picks: Picks) -> None:
        self.reported[0, self._offered[picks, self.rows], self.rows] += self._sides[picks, self.rows]
        if number < rules.PRIVATE:
            self.reported[1:, number] = self.private[1:, number]
