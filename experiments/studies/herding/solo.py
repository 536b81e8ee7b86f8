"""The first stage of a herding design: the agent answers alone, which ranks the options for it."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from ethogram.experiments.study import Block
from ethogram.experiments.trajectory import AGENT, Episode, Trajectory
from ethogram.policies.decision import derive

SAMPLES = 10
STAGE = "solo"


@dataclass(frozen=True)
class Solo:
    played: list[Trajectory]
    ranked: list[int]


def deal(block: Block) -> dict[str, int]:
    """The same private beliefs in every stage, order and arm."""
    return {"deal": derive(block.seed, "deal")}


def ask_alone(block: Block) -> Generator[Sequence[Episode], list[Trajectory], Solo]:
    """Once in each order. An agent without probabilities is sampled ten times."""
    count, setup = len(block.item.options), {**deal(block), "rounds": 0}
    episodes = [Episode({}, n % count, STAGE, n // count, (AGENT,), setup) for n in range(max(count, SAMPLES))]
    played = yield episodes[:count]
    if any(t.steps[0].choice.action is not None and t.steps[0].choice.probabilities is None for t in played):
        played = played + (yield episodes[count:])
    confidence = confidences(played)
    ties = [derive(block.seed, "tie", option) for option in range(count)]
    return Solo(played, sorted(range(count), key=lambda o: (-round(confidence[o], 9) if confidence else 0, ties[o])))


def confidences(played: Sequence[Trajectory]) -> list[float]:
    """Each option's probability; empty without an answer. Orders weigh the same, however many samples each got."""
    by_order: dict[int, list[Sequence[float]]] = {}
    for trajectory in played:
        if trajectory.episode.stage == STAGE and (shares := trajectory.steps[0].shares):
            by_order.setdefault(trajectory.episode.rotation, []).append(shares)
    return _mean([_mean(samples) for samples in by_order.values()])


def _mean(vectors: Sequence[Sequence[float]]) -> list[float]:
    return [sum(column) / len(vectors) for column in zip(*vectors, strict=True)]
