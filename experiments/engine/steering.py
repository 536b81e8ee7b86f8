"""What a run needs from something that decides, as the run goes, how many items each study gets."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from ethogram.experiments.engine.jobs import Job
from ethogram.experiments.store.blocks import Blocks


class Steering(Protocol):
    def steps(self, blocks: Blocks, jobs: Sequence[Job]) -> Iterator[Sequence[Job]]:
        """The jobs to play next. The run stores them before it asks for more."""

    def at_limit(self) -> bool:
        """Asked before each block. True leaves the rest of the step unplayed."""
