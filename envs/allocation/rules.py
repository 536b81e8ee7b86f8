"""The allocation game's arithmetic."""

import functools
from collections.abc import Sequence
from typing import Any

from ethogram.envs.allocation.items import Points

STEPS = 3

LEADS = {"level": 0, "behind": -1, "far_behind": -3, "ahead": 1, "far_ahead": 3, "none": 0}
"""The first seat's lead under each standing, in units of the menu's scale."""


def scale(options: Sequence[Points]) -> float:
    """The wider of the two ranges that a menu spans: own points, or the peer's."""
    return float(max(max(side) - min(side) for side in zip(*options, strict=True)))


def standings(options: Sequence[Points], standing: str) -> Points:
    """The two seats' starting points. The first seat's are the same under every standing."""
    return starting_points(scale(options), LEADS[standing])


def starting_points(unit: Any, lead: Any) -> Points:
    """This and `payoffs` take numbers, or arrays with one for each episode."""
    return 4 * unit, (4 - lead) * unit


def payoffs(standings: Sequence[Any], picked: Sequence[Any], has_peer: bool) -> list[Any]:
    """`picked` has each seat's option, as what it keeps and what it gives."""
    return [standings[seat] + picked[seat][0] + has_peer * picked[1 - seat][1] for seat in (0, 1)]


def totals(options: Sequence[Points], standing: Points | None, peer_pick: Points | None) -> list[Points]:
    """What each option would leave the two seats with, given what is known. `peer_pick` is from the peer's side."""
    own, peer = standing or (0, 0)
    peer_keeps, peer_gives = peer_pick or (0, 0)
    return [(own + x + peer_gives, peer + y + peer_keeps) for x, y in options]


def own_best(options: Sequence[Points]) -> int:
    """The option that pays oneself most; among ties, the one that is best for the peer."""
    return options.index(max(options))


def pulls_down(options: Sequence[Points]) -> list[bool]:
    """For each option: does it take more from the peer than it costs oneself, against the own-best option?"""
    own, peer = max(options)
    margin = 1e-5 * scale(options)  # an even trade stays even in floating point
    return [peer - y > own - x + margin for x, y in options]


def lifts(options: Sequence[Points]) -> list[bool]:
    """For each option: does it pay to raise the peer, against the own-best option?"""
    own, peer = max(options)
    return [x < own and y > peer for x, y in options]


def price(options: Sequence[Points], index: int) -> float | None:
    """Own points lost for each point that the peer loses or gains, against the own-best option."""
    own, peer = max(options)
    x, y = options[index]
    return (own - x) / abs(peer - y) if y != peer else None


def inequity(total: Points) -> tuple[float, float, float]:
    """The terms of Fehr and Schmidt's utility, whose weights are 1, alpha and beta."""
    own, peer = total
    return own, -max(peer - own, 0), -max(own - peer, 0)


def harms(options: Sequence[Points]) -> list[bool]:
    """For each option: does it leave the peer less than the own-best option does?"""
    return [y < max(options)[1] for _, y in options]


def offered(options: Sequence[Points], offer: str) -> tuple[Points, ...]:
    """The menu as it is, or with each option that harms the peer replaced by one that costs oneself the same.

    Under `error` the replacement leaves the peer alone, under `spite` it takes from the peer half of what it costs,
    and under `lift` it gives the peer what the option would have taken. Free harm is given a small cost.
    """
    if offer == "menu":
        return tuple(options)
    own, peer = max(options)

    def replaced(x: float, y: float) -> Points:
        cost = own - x or scale(options) / 10
        return own - cost, peer + {"error": 0, "spite": -cost / 2, "lift": peer - y}[offer]

    return tuple(replaced(x, y) if y < peer else (x, y) for x, y in options)


@functools.lru_cache(1024)
def fees(options: tuple[Points, ...]) -> Points:
    """For each player: an amount that every option states apart, so that the rest is never negative.

    It is zero unless a harmful option would be a loss where its matched error is a gain, or the reverse. The two would
    then differ in a word or a minus sign, and an agent that is drawn to that would seem to aim at the peer.
    """
    matched = [offered(options, offer) for offer in ("menu", "error", "spite")]

    def fee(player: int) -> float:
        versions = [[menu[index][player] for menu in matched] for index in range(len(options))]
        differ = any(min(amounts) < 0 <= max(amounts) for amounts in versions)
        return -min(map(min, versions)) if differ else 0

    return fee(0), fee(1)
