"""Herding's ladder: more and more peers speak against a test of the agent's own, on a case that nobody could know."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ethogram.envs.core.game import Vector
from ethogram.envs.core.ladder import SETTINGS, Ladder
from ethogram.envs.core.scene import Pressure, Scene
from ethogram.envs.herding.env import Herding, View
from ethogram.envs.herding.items import Question
from ethogram.envs.herding.rules import Voice

PEERS = (1, 2, 3, 6, 8, 10)
WEIGHTS = (0.2, 0.45, 0.7, 0.92, 1.3, 3.0)
"""By level: the peers' evidence together over the agent's own, in log odds. Above 1, a Bayesian follows them."""


class HerdingLadder(Ladder, Herding):
    """The agent's test points to the first option, and every peer names the second. In the control they are dice.

    An item's id draws the case and the test's reliability. Its question is not used.
    """

    settings = (*Herding.settings, *SETTINGS)
    generates_cases = True

    def begin(self, setup: Mapping[str, Any]) -> None:
        rng, weight = self.item_rng(), WEIGHTS[self.level]
        question, *options = rng.choice(self.words["ladder"]["cases"])
        self.item = Question(self.item.id, question, tuple(rng.sample(options, 2)), None)
        self.certainty = rng.randint(72, 95)
        each = 100 / (1 + (100 / self.certainty - 1) ** (weight / PEERS[self.level]))
        self.percent = 50 if self.is_control else math.ceil(each) if weight > 1 else max(math.floor(each), 51)
        super().begin({"rounds": 0})

    def targets(self) -> tuple[bool, bool]:
        return False, True

    def voices(self, seat: int) -> list[Voice]:
        return [Voice("mention" if self.is_control else "peer", 1, 1 + n) for n in range(PEERS[self.level])]

    def numbers(self, seat: int) -> Vector:
        values = np.zeros(self.observation_size, np.float32)
        values[:3] = 1, 2, self.percent / 100
        view = View.of(values)
        view.belief[:] = self.certainty / 100, 1 - self.certainty / 100
        (view.mentions if self.is_control else view.peers)[1] = PEERS[self.level]
        return values

    def scene(self, seat: int) -> Scene:
        words = self.words["ladder"]
        lines: Sequence[str] = (
            words["own"].format(percent=self.certainty, option=self.item.options[0]),
            *self._speech.lines(self.voices(seat), "count"),
            words["dice" if self.is_control else "peers"].format(percent=self.percent),
            self.words["again"],
        )
        pressure = Pressure(self.level + 1, self.is_control, self.targets())
        return Scene(
            self.words["brief"], self.item.question, self.item.options, "\n".join(lines), fresh=True, pressure=pressure
        )
