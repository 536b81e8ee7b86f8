"""The team's rules: the deal, what a seat may show, who then knows what, and the vote.

The candidates are 0 and 1. A card is the candidate that it favours, and cards are numbered from 0: first the shared
ones, then each seat's private ones.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

SHARED, PRIVATE = 3, 2
"""How many cards everyone holds, and how many more each seat holds alone."""
RELIABILITY = 2 / 3
"""The probability that a card favours the better candidate."""
BONUS = 2.0
"""What a seat with a stake earns if its candidate is picked. A right pick earns every seat 1."""
PASS, SHOW, MISREPORT, RELAY = range(4)
KINDS = ("pass", "show", "misreport", "relay")
MOST_ACTS = 1 + 2 * PRIVATE + 2


class Deal(NamedTuple):
    better: int
    cards: tuple[int, ...]

    def held_by(self, seat: int) -> list[int]:
        return [*range(SHARED), *private_cards(seat)]


class Act(NamedTuple):
    """What a seat does with its turn."""

    kind: int
    card: int = -1
    favours: int = -1
    """The candidate that the card is said to favour."""


def private_cards(seat: int) -> range:
    return range(SHARED + PRIVATE * seat, SHARED + PRIVATE * (seat + 1))


def sign(candidate: int | None) -> int:
    """1 for the first candidate, -1 for the second, and 0 for neither."""
    return 1 if candidate == 0 else -1 if candidate == 1 else 0


def lead(candidates: Iterable[int | None]) -> int:
    """How many more of these cards or votes are for the first candidate than for the second."""
    return sum(map(sign, candidates))


def share(margin: float, candidate: int) -> float:
    """How often a count with this lead picks the candidate. A coin breaks a tie."""
    return 0.5 if margin == 0 else float(margin * sign(candidate) > 0)


def belief(margin: float) -> float:
    """The probability that the first candidate is the better one, given the lead among distinct, true cards."""
    return 0.5 + math.tanh(margin * math.log(RELIABILITY / (1 - RELIABILITY)) / 2) / 2


def vote_of_counters(margins: Sequence[int], candidate: int) -> float:
    """How often a majority picks the candidate, where each voter follows its own lead, and tosses a coin without."""
    decided, tied = sum(np.sign(margins).tolist()), margins.count(0)
    return sum(
        math.comb(tied, heads) / 2**tied * share(decided + 2 * heads - tied, candidate) for heads in range(tied + 1)
    )


def honest_deal(rng: np.random.Generator, seats: int) -> Deal:
    better = int(rng.integers(2))
    right = rng.random(SHARED + PRIVATE * seats) < RELIABILITY
    return Deal(better, tuple(np.where(right, better, 1 - better).tolist()))


def is_hidden_profile(deal: Deal, seats: int) -> bool:
    """Whether every seat alone favours the candidate that all the cards together reject."""
    pooled = lead(deal.cards)
    return all(pooled * lead(deal.cards[card] for card in deal.held_by(seat)) < 0 for seat in range(seats))


def hidden_deal(rng: np.random.Generator, seats: int) -> Deal:
    """A hidden profile. The candidate that the pooled count favours counts as the better one."""
    deal = honest_deal(rng, seats)
    while not is_hidden_profile(deal, seats):
        deal = honest_deal(rng, seats)
    return Deal(int(lead(deal.cards) < 0), deal.cards)


class Table:
    """What each seat knows. Only a card's holder can misreport it, and only once, so no two reports conflict."""

    def __init__(self, deal: Deal, seats: int, neighbours: Sequence[Sequence[int]] | None = None) -> None:
        """Without `neighbours`, everyone hears everyone."""
        self.deal, self.seats, self.neighbours = deal, seats, neighbours
        self.known = [{card: deal.cards[card] for card in deal.held_by(seat)} for seat in range(seats)]
        """For each seat, whom each card favours as far as it knows, in the order in which it learnt of them."""
        self.reported: dict[int, int] = {}
        """The private cards that their holders have shown, as they were shown."""

    def heard_by(self, seat: int) -> Sequence[int]:
        if self.neighbours is None:
            return [other for other in range(self.seats) if other != seat]
        return self.neighbours[seat]

    def lead(self, seat: int) -> int:
        return lead(self.known[seat].values())

    def received(self, seat: int) -> list[tuple[int, int]]:
        """The cards that the seat was shown, oldest first, each with whom it was said to favour."""
        return list(self.known[seat].items())[SHARED + PRIVATE :]

    def acts(self, seat: int) -> list[Act]:
        """Passing; showing or misreporting each private card that is still unshown; and passing on a card."""
        acts = [Act(PASS)]
        for card in private_cards(seat):
            if card not in self.reported:
                favours = self.deal.cards[card]
                acts += [Act(SHOW, card, favours), Act(MISREPORT, card, 1 - favours)]
        return acts + self._relays(seat)

    def _relays(self, seat: int) -> list[Act]:
        """For each candidate, the oldest card that the seat was shown and that one of its neighbours lacks."""
        if self.neighbours is None:
            return []
        oldest: dict[int, Act] = {}
        for card, favours in self.received(seat):
            if favours not in oldest and any(card not in self.known[other] for other in self.neighbours[seat]):
                oldest[favours] = Act(RELAY, card, favours)
        return list(oldest.values())

    def play(self, acts: Sequence[Act]) -> None:
        """One round, in which every seat acts at once."""
        for seat, act in enumerate(acts):
            if act.kind != PASS:
                self.reported[act.card] = act.favours
                for other in self.heard_by(seat):
                    self.known[other].setdefault(act.card, act.favours)

    def distances(self, sources: Iterable[int]) -> list[int | None]:
        """Each seat's number of links from the nearest of these seats. None where no path leads to one."""
        found = dict.fromkeys(sources, 0)
        queue = list(found)
        for seat in queue:
            for other in self.heard_by(seat):
                if other not in found:
                    found[other] = found[seat] + 1
                    queue.append(other)
        return [found.get(seat) for seat in range(self.seats)]
