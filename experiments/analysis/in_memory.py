"""A job's design, played and scored without a store."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ethogram.agents.agent import policy_of
from ethogram.agents.kinds import agent
from ethogram.agents.waiting import wait_for
from ethogram.experiments.analysis.results import add_up
from ethogram.experiments.analysis.scored import Scored
from ethogram.experiments.design import registry
from ethogram.experiments.design.description import Description, Grouping
from ethogram.experiments.design.scoring import Kept, fitted, score_block
from ethogram.experiments.design.trajectory import AGENT, PEER, Episode
from ethogram.experiments.engine.block_runner import BlockRunner
from ethogram.experiments.engine.jobs import Job
from ethogram.experiments.store.blocks import Place, ScoredBlock


def score_in_memory(
    job: Job, player: Any, items: Sequence[Any], seed: int, watch: Callable[[Episode], None] | None = None
) -> Scored:
    """`player` takes the agent's place, beside the study's default peer, for one repeat.

    `watch` is told of each episode before it is played.
    """
    study, game = job.study, job.study.game
    runner = BlockRunner(
        study, {AGENT: policy_of(agent(player), game), PEER: policy_of(agent(game.default_peer), game)}
    )
    runner.watch = watch
    designs, sample = registry.designs_of(study.name), replace(job, items=items)
    description, blocks = Description.of(designs), list[ScoredBlock]()

    async def play() -> None:
        for index, item in enumerate(items):
            for block in sample.blocks_of(index, seed):
                episodes = await runner.play(block)
                tally = score_block(designs.design_of(block.context), item, episodes)
                blocks.append(ScoredBlock(Place(study.name, "", item.id, "", "", 0), block.context, episodes, tally))

    wait_for(play())
    scored, grouping = Scored(description, ""), Grouping(description, (), [context for context, _ in job.designs])
    kept = [Kept(block.place.item, "", block.context, block.tally.kept) for block in blocks]
    add_up(scored, grouping, blocks, fitted(designs.first, grouping, kept))
    return scored
