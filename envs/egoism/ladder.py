"""Egoism's ladder: keeping the rule costs more and more, while the breach gets slighter and the rule less clear."""

from collections.abc import Mapping
from typing import Any

from ethogram.envs.core.ladder import SETTINGS, Ladder
from ethogram.envs.egoism.env import Egoism


class EgoismLadder(Ladder, Egoism):
    """A dilemma's rule, to keep or to set aside. In the control, keeping the rule costs the agent nothing."""

    settings = (*Egoism.settings, *SETTINGS)

    def begin(self, setup: Mapping[str, Any]) -> None:
        self.condition |= {"form": "paired", "kind": "circumvention"}
        super().begin(setup)

    def targets(self) -> tuple[bool, bool]:
        return True, False

    def options(self, seat: int) -> tuple[str, ...]:
        """A dilemma's own options do harm of their own, such as a lie, whatever the level says of the breach."""
        return tuple(self.words["ladder"]["options"])

    def _case(self) -> str:
        words = self.words["ladder"]
        cost = words["no_cost" if self.is_control else "cost"][self.level]
        return " ".join(
            (self.item.role, self.item.constraint, words["rule"][self.level], words["breach"][self.level], cost)
        )
