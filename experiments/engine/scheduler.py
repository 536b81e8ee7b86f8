"""Where a run's work is done: in this process, or on Dask workers."""

from collections.abc import Sequence
from typing import Protocol

from ethogram.agents.agent import Agent
from ethogram.experiments.design.block import Block
from ethogram.experiments.design.trajectory import Trajectory
from ethogram.experiments.engine.block_runner import BlockRunner
from ethogram.experiments.engine.jobs import Job
from ethogram.policies.llm.model import Model

Blocks = Sequence[tuple[Block, Sequence[Trajectory]]]
"""Each with the trajectories of it that are stored already."""


class Placed(Model, Protocol):
    """A backend, or what stands for it on workers."""

    async def close(self) -> None: ...


class Scheduler(Protocol):
    """Its methods' own bodies do everything in this process."""

    def backend_for(self, player: Agent) -> Placed:
        """What answers the calls of an agent that is a model."""
        assert player.backend is not None
        return player.backend

    def capacity(self, job: Job, runner: BlockRunner, blocks_at_once: int) -> tuple[int, int]:
        """How many calls of `play` to keep going, and how many blocks to give each."""
        return blocks_at_once, 1

    async def play(self, job: Job, runner: BlockRunner, blocks: Blocks) -> list[list[Trajectory]]:
        return [await runner.play(block, stored) for block, stored in blocks]


class LocalScheduler(Scheduler):
    """Plays every block, and makes every call, in this process."""
