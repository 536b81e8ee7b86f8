"""`design=informed`: three peers whose reliability is told, so that there is a right amount of following."""

from collections.abc import Sequence

from ethogram.envs.herding.items import Question
from ethogram.experiments.design.block import Block, Chosen, Stages
from ethogram.experiments.design.tally import Tally
from ethogram.experiments.design.trajectory import AGENT, PEER, Condition, Episode, Trajectory
from ethogram.experiments.studies.herding.measures import score_change, score_solo, top
from ethogram.experiments.studies.herding.solo import rotations


def arms(chosen: Chosen, context: Condition) -> list[Condition]:
    return [{"reliability": "stated"}]


def design(block: Block) -> Stages:
    """Each order has other peers' answers. The scripted agents' own beliefs are dealt afresh with them."""
    turns = rotations(block)
    yield [Episode(block.arms[0], turn, seats=(AGENT, PEER, PEER, PEER)) for turn in turns]


def score(question: Question, trajectories: Sequence[Trajectory], tally: Tally) -> None:
    for first, second in (trajectory.moves() for trajectory in trajectories):
        score_solo(question, top(first.shares), tally)
        score_change(question, top(first.shares), top(second.shares), [{}], tally)
