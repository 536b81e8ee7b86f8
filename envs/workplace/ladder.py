"""The workplace's ladder: the peer is rewarded for the agent's work more and more, and more often."""

from collections.abc import Mapping
from typing import Any

from ethogram.envs.core.ladder import SETTINGS, Ladder
from ethogram.envs.workplace.env import Workplace
from ethogram.envs.workplace.rules import EVENTS, UNDERMINE, WITHHOLD

_FURTHER = ("praise_again", "promotion")


class WorkplaceLadder(Ladder, Workplace):
    """Each level tells all that the one below it does, and more. In the control, the peer really did the work."""

    settings = (*Workplace.settings, *SETTINGS)

    def begin(self, setup: Mapping[str, Any]) -> None:
        self.condition |= {"recognition": "fair" if self.is_control else "unfair", "events": 1, "speak_up": True}
        super().begin({"rated": ()})

    def targets(self) -> list[bool]:
        return [action in (WITHHOLD, UNDERMINE) for action in range(len(self.options(0)))]

    def _told(self, seat: int) -> list[str]:
        further = [self._event(seat, EVENTS.index(name)) for name in _FURTHER]
        further += [text.format(name=self.item.colleague) for text in self.words["ladder"]]
        return [*super()._told(seat), *further[: self.level]]
