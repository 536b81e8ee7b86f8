"""A job's design, played and scored without a store."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ethogram.agents.kinds import agent
from ethogram.agents.waiting import wait_for
from ethogram.experiments.analysis.results import Scored, score_items
from ethogram.experiments.design.trajectory import AGENT, PEER, Episode
from ethogram.experiments.engine.block_runner import BlockRunner
from ethogram.experiments.engine.jobs import Job
from ethogram.experiments.engine.outside_run import policy_of
from ethogram.experiments.store.blocks import Place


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
    place, sample = Place(study.name, "", "", "", "", 0), replace(job, items=items)

    async def play() -> list[Any]:
        return [
            (item, [(place, await runner.play(block)) for block in sample.blocks_of(index, seed)])
            for index, item in enumerate(items)
        ]

    return score_items(study, "", wait_for(play()), contexts=[context for context, _ in job.designs])
