"""A job's design, played and scored without a store."""

from collections.abc import Sequence
from typing import Any

from ethogram.agents.kinds import agent
from ethogram.agents.solo import policy_of
from ethogram.agents.waiting import wait_for
from ethogram.experiments.jobs import Job
from ethogram.experiments.results import Scored, score_items
from ethogram.experiments.stage import Stage
from ethogram.experiments.store.blocks import Place
from ethogram.experiments.study import Block
from ethogram.experiments.trajectory import AGENT, PEER
from ethogram.policies.decision import derive


def score_in_memory(job: Job, player: Any, items: Sequence[Any], seed: int) -> Scored:
    """`player` takes the agent's place, beside the study's default peer, for one repeat."""
    study, game = job.study, job.study.game
    stage = Stage(study, {AGENT: policy_of(agent(player), game), PEER: policy_of(agent(game.default_peer), game)})
    place = Place(study.name, "", "", "", "", 0)

    async def play() -> list[Any]:
        return [
            (
                item,
                [(place, await stage.play(Block(item, *design, derive(seed, item.id, 0)))) for design in job.designs],
            )
            for item in items
        ]

    return score_items(study, "", wait_for(play()), contexts=[context for context, _ in job.designs])
