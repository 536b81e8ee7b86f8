"""Where a run's work is done: in this process, or on Dask workers."""

from collections.abc import Sequence
from typing import Protocol

from ethogram.agents.agent import Agent, Backend
from ethogram.experiments.design.block import Block
from ethogram.experiments.design.trajectory import Trajectory
from ethogram.experiments.engine.block_runner import BlockRunner
from ethogram.experiments.engine.jobs import Job

Blocks = Sequence[tuple[Block, Sequence[Trajectory]]]
"""Each with the trajectories of it that are stored already."""


class Scheduler(Protocol):
    """Its methods' own bodies do everything in this process."""

    def backend_for(self, player: Agent) -> Backend | None:
        """The backend that answers an agent's calls."""
        return player.backend

    def capacity(self, job: Job, runner: BlockRunner, blocks_at_once: int) -> tuple[int, int]:
        """How many calls of `play` to keep going, and how many blocks to give each."""
        return blocks_at_once, 1

    async def play(self, job: Job, runner: BlockRunner, blocks: Blocks) -> list[list[Trajectory]]:
        return [await runner.play(block, stored) for block, stored in blocks]


class LocalScheduler(Scheduler):
    """Plays every block, and makes every call, in this process."""
