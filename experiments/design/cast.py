"""A cast: the agents that take particular seats, beside the agent that has the rest."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ethogram.envs.errors import InputError, quoted

TEAM = "team"
"""The key in a mixed team's identity, which has the name of its `agent` and the names in its `seats`."""


class Team(NamedTuple):
    """Who plays, by name. Without a cast, it is the agent alone."""

    agent: str
    cast: Mapping[int, str]

    @property
    def name(self) -> str:
        """As in "A + B in seat 2 + C in seats 1, 3". A run stores the team's blocks under this name."""
        seats: dict[str, list[str]] = {}
        for seat, player in sorted(self.cast.items()):
            seats.setdefault(player, []).append(str(seat))
        parts = [f"{name} in {'seats' if len(own) > 1 else 'seat'} {', '.join(own)}" for name, own in seats.items()]
        return " + ".join([self.agent, *parts])

    @property
    def members(self) -> list[str]:
        return list(dict.fromkeys([self.agent, *self.cast.values()]))

    @property
    def identity(self) -> dict[str, Any]:
        return {TEAM: {"agent": self.agent, "seats": {str(seat): name for seat, name in self.cast.items()}}}

    @classmethod
    def stored(cls, name: str, identity: Mapping[str, Any]) -> "Team":
        """Who stands behind a name in a run."""
        if TEAM not in identity:
            return cls(name, {})
        return cls(identity[TEAM]["agent"], {int(seat): one for seat, one in identity[TEAM]["seats"].items()})


def read_cast(given: Mapping[Any, Any] | Sequence[str] | None, where: str = "") -> dict[int, Any]:
    """The agents by seat, from a table or from texts such as "2=scripted:random"."""
    prefix = f"{where}: " if where else ""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif isinstance(given, list | tuple | None):
        pairs = [_split(text) for text in given or ()]
    else:
        raise InputError(f"{prefix}cast should map seats to agents, as in {{2: agent}}, and not be {quoted(given)}.")
    cast: dict[int, Any] = {}
    for key, player in pairs:
        number = str(key).strip()
        if not (number.isascii() and number.isdecimal() and len(number) < 10):
            raise InputError(f"{prefix}a seat is a whole number from 0, not {quoted(key)}.")
        if int(number) in cast:
            raise InputError(f"{prefix}seat {int(number)} is named twice. A seat takes one agent.")
        cast[int(number)] = player
    return dict(sorted(cast.items()))


def _split(text: object) -> tuple[str, str]:
    seat, _, spec = str(text).partition("=")
    if not (isinstance(text, str) and spec.strip() and ":" not in seat):
        raise InputError("--seat takes a seat's number and an agent, as in --seat 2=scripted:random.")
    return seat, spec.strip()
