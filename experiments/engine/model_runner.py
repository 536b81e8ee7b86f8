"""Playing blocks in which a model has a seat: each block asks its models through wrappers of its own."""

import copy
import itertools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from ethogram.agents.agent import Agent
from ethogram.agents.wrappers import Prioritised
from ethogram.experiments.design.block import Block
from ethogram.experiments.design.trajectory import Trajectory
from ethogram.experiments.engine.batches import Wrap, played_if_answered
from ethogram.experiments.engine.block_runner import BlockRunner
from ethogram.policies.llm.policy import LLMPolicy


class ModelRunner(BlockRunner):
    """Older blocks' calls go first, so that a stopped run leaves few blocks half played.

    A block that needs an answer from a batch that is still to come raises `Waiting`.
    """

    def __init__(self, plain: BlockRunner, players: Sequence[Agent]) -> None:
        self.plain, self.waits = plain, plain.waits
        self._batched = [player.backend.batched for player in players if player.backend]
        self._started = itertools.count()

    async def play(self, block: Block, stored: Sequence[Trajectory] = ()) -> list[Trajectory]:
        return await self._played(lambda runner: runner.play(block, stored))

    async def check(self, block: Block) -> list[Trajectory]:
        return await self._played(lambda runner: runner.check(block))

    async def _played(self, play: Callable[[BlockRunner], Awaitable[list[Trajectory]]]) -> list[Trajectory]:
        if any(self._batched):
            return await played_if_answered(lambda wrap: play(self._through(wrap)), guessing=all(self._batched))
        priority = next(self._started)
        return await play(self._through(lambda model: Prioritised(model, priority)))

    def _through(self, wrap: Wrap) -> BlockRunner:
        """It shares the idle games of the plain runner."""
        runner = copy.copy(self.plain)
        runner.policies = {
            role: replace(policy, model=wrap(policy.model)) if isinstance(policy, LLMPolicy) else policy
            for role, policy in runner.policies.items()
        }
        return runner
