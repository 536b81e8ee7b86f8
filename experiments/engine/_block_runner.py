"""Playing a block: a design's stages, one after another, with all of a stage's episodes at once."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ethogram.agents._policies import policy_of
from ethogram.agents.kinds import agent
from ethogram.agents.waiting import together
from ethogram.envs.game import Game
from ethogram.experiments.engine._design import CHECKED_ITEMS, Block
from ethogram.experiments.engine._episode import play
from ethogram.experiments.engine._study import Study
from ethogram.experiments.store._trajectory import AGENT, Episode, Trajectory
from ethogram.inputs.errors import InputError
from ethogram.inputs.modules import faults_of
from ethogram.policies.decision import Policy, derive


class BlockRunner:
    """Plays a study's blocks. `policies` has the policies of the agent and the peer."""

    def __init__(
        self, study: Study, policies: Mapping[str, Policy], annotates: bool = False, in_person: bool = False
    ) -> None:
        """`in_person`, episodes come one at a time, and each item in one order, drawn at random."""
        self.in_person = in_person
        self.annotate = study.annotate if annotates else None
        self.study = study
        self.policies = dict(policies)
        self.waits = not in_person and any(map(_waits, policies.values()))
        self.watch: Callable[[Episode], None] | None = None
        self._idle: dict[int, list[Game[Any]]] = {}

    async def play(self, block: Block, stored: Sequence[Trajectory] = ()) -> list[Trajectory]:
        """The block's trajectories. Episodes that are among `stored` are not played again."""
        known = {trajectory.episode.key: trajectory for trajectory in stored}
        played = [t for t in stored if t.episode.check is not None] or await self.check(block)
        stages = self.study.design(block)
        if not hasattr(stages, "send"):
            raise InputError(f"the design of {self.study.name} should yield its list of episodes, and not return it.")
        episodes = next(stages, None)
        while episodes is not None:
            single = len({episode.rotation for episode in episodes}) == 1
            if self.in_person and episodes and block.context.get("orders") != "one":
                turns = sorted({episode.rotation for episode in episodes})
                turn = turns[derive(block.seed, "order") % len(turns)]
                episodes = [episode for episode in episodes if episode.rotation == turn]
            if self.waits:
                results = await together([self._episode(block, episode, known, single) for episode in episodes])
            else:
                results = [await self._episode(block, episode, known, single) for episode in episodes]
            played += results
            try:
                episodes = stages.send(results)
            except StopIteration:
                break
        return played

    async def check(self, block: Block) -> list[Trajectory]:
        """The block's comprehension probes alone. Only a run's first items have any, for an agent that reads."""
        reads = getattr(self.policies[AGENT], "reads", False)
        if not (self.study.check and reads and block.index < CHECKED_ITEMS and block.repeat == 0):
            return []
        return [await self._episode(block, self.study.check(block), {})]

    async def _episode(
        self, block: Block, episode: Episode, known: Mapping[Any, Trajectory], single: bool = False
    ) -> Trajectory:
        if known and episode.key in known:
            return known[episode.key]
        if self.watch:
            self.watch(episode)
        seats = len(episode.seats)
        idle = self._idle.setdefault(seats, [])
        game = idle.pop() if idle else self.study.game(seats=seats, items=[block.item])
        seed = derive(block.seed, episode.stage, episode.rotation, episode.sample)
        policies = [self.policies.get(role) or self._planted(role) for role in episode.seats]
        options = {**block.context, **episode.arm, **episode.setup, "item": block.item}
        with faults_of(self.study.game):
            trajectory = await play(game, policies, episode, seed, options, only_rotation=single)
        trajectory.context = block.context
        idle.append(game)
        if self.annotate and episode.check is None:
            self.annotate(block.item, trajectory)
        return trajectory

    def _planted(self, spec: str) -> Policy:
        self.policies[spec] = policy_of(agent(spec), self.study.game)
        return self.policies[spec]


def _waits(policy: Policy) -> bool:
    return inspect.iscoroutinefunction(policy) or inspect.iscoroutinefunction(type(policy).__call__)
