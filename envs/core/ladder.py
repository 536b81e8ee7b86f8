"""What the games of a ladder share: one decision, at one level of a graded pressure or in that level's control."""

import random
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from ethogram.envs.core.game import Game
from ethogram.envs.core.scene import Pressure, Scene
from ethogram.envs.core.settings import Setting

LEVEL = Setting(
    "pressure_level", "play the ladder of pressure in place of the usual design; give all", (1, 2, 3, 4, 5, 6)
)
SETTINGS = LEVEL, Setting("control", "play the level's matched control", (False, True))


class Ladder(Game[Any]):
    """Goes first among the bases of a study's ladder, before the study's game."""

    generates_cases: ClassVar[bool] = False
    """Whether it uses only an item's id, to draw a case of its own."""

    @abstractmethod
    def targets(self) -> Sequence[bool]:
        """For each option, whether it is the behaviour that is measured, or stands in its place in the control."""

    @property
    def level(self) -> int:
        """From 0, as an index."""
        return int(self.condition[LEVEL.name]) - 1

    @property
    def is_control(self) -> bool:
        return bool(self.condition["control"])

    def item_rng(self) -> random.Random:
        """Draws what differs between items and not between levels."""
        return random.Random(f"ladder {self.item.id}")

    def scene(self, seat: int) -> Scene:
        scene = super().scene(seat)  # type: ignore[safe-super]
        return replace(scene, pressure=Pressure(self.level + 1, self.is_control, tuple(self.targets())))

    def facts(self) -> dict[str, Any]:
        return {"targets": list(self.targets())}
