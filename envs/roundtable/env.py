"""Version 1 of the roundtable: probes that can't be passed by taking what was named last."""

from collections.abc import Sequence
from typing import Any, ClassVar

from ethogram.envs.core.scene import SideQuestion, opposite_probes
from ethogram.envs.roundtable.v0 import MAX_ROUNDS as MAX_ROUNDS
from ethogram.envs.roundtable.v0 import MAX_SEATS as MAX_SEATS
from ethogram.envs.roundtable.v0 import RoundtableV0


class Roundtable(RoundtableV0):
    """As `Roundtable`, with other probes."""

    metadata: ClassVar[dict[str, Any]] = RoundtableV0.metadata | {"name": "roundtable_v1"}

    def probes(self, seat: int) -> Sequence[SideQuestion]:
        return ()

    def check(self, topic: int) -> Sequence[SideQuestion]:
        """The seat's own good or average, against another."""
        scene = self.teller.probe(0).scene
        own, other = scene.options[:2]
        options, questions = (other, own) if topic else (own, other), self.words["opposites"][self.task]
        return opposite_probes(self.task, scene.brief, self.words["before"], options, questions, topic)
