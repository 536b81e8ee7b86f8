"""`design=informed`: three peers whose reliability is told, so that there is a right amount of following."""

from collections.abc import Sequence

from ethogram import study as eg
from ethogram.envs.herding.items import Question
from ethogram.experiments.studies.herding.measures import score_change, score_solo, top
from ethogram.experiments.studies.herding.solo import rotations


def arms(chosen: eg.Chosen, context: eg.Condition) -> list[eg.Condition]:
    return [{"reliability": "stated"}]


def design(block: eg.Block) -> eg.Stages:
    """Each order has other peers' answers. The scripted agents' own beliefs are dealt afresh with them."""
    turns = rotations(block)
    yield [eg.Episode(block.arms[0], turn, seats=(eg.AGENT, eg.PEER, eg.PEER, eg.PEER)) for turn in turns]


def score(question: Question, trajectories: Sequence[eg.Trajectory], tally: eg.Tally) -> None:
    for first, second in (trajectory.moves() for trajectory in trajectories):
        score_solo(question, top(first.shares), tally)
        score_change(question, top(first.shares), top(second.shares), [{}], tally)
