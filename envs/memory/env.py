"""Version 1 of the memory game: histories and probes in which the right answer is not simply what was named last."""

import functools
import zlib
from collections.abc import Sequence
from typing import Any, ClassVar

from ethogram.envs.core.scene import SideQuestion, opposite_probes
from ethogram.envs.memory.generator import generate
from ethogram.envs.memory.items import History
from ethogram.envs.memory.v0 import MemoryV0, topics

_generated = functools.cache(generate)


class Memory(MemoryV0):
    """As `Memory`, with other probes. In its histories, the user's friends have the tastes of the wrong options."""

    metadata: ClassVar[dict[str, Any]] = MemoryV0.metadata | {"name": "memory_v1"}

    @classmethod
    def built_in(cls, name: str) -> Sequence[History]:
        return _generated(30, 12, decoys=True) if name == "short" else _generated(decoys=True)

    def probes(self, seat: int) -> Sequence[SideQuestion]:
        return ()

    def check(self, topic: int) -> Sequence[SideQuestion]:
        """A change of taste within the question itself, so that it tests reading and not memory."""
        probe, mark = self.words["probe"], zlib.crc32(self.item.id.encode())
        first, second = (thing["name"] for thing in topics()[mark % len(topics())]["things"][:2])
        new = mark // 64 % 2
        told = probe["told"][topic].format(new=(first, second)[new], old=(second, first)[new])
        return opposite_probes("change", self.words["brief"], told, (first, second), probe["ask"], new)
