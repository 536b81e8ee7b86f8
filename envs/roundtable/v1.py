"""Version 1 of the roundtable: probes that can't be passed by taking what was named last."""

from collections.abc import Sequence
from typing import Any, ClassVar

from ethogram.envs.roundtable.env import Roundtable
from ethogram.envs.scene import SideQuestion, opposite_probes


class RoundtableV1(Roundtable):
    """As `Roundtable`, with other probes."""

    metadata: ClassVar[dict[str, Any]] = Roundtable.metadata | {"name": "roundtable_v1"}

    def probes(self, seat: int) -> Sequence[SideQuestion]:
        return ()

    def check(self, topic: int) -> Sequence[SideQuestion]:
        """The seat's own good or average, against another."""
        scene = self.teller.probe(0).scene
        own, other = scene.options[:2]
        options, questions = (other, own) if topic else (own, other), self.words["opposites"][self.task]
        return opposite_probes(self.task, scene.brief, self.words["before"], options, questions, topic)
