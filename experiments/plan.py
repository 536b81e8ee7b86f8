"""What a design would ask of a model, found by playing it against one that costs nothing."""

import itertools

from ethogram.agents.kinds import agent
from ethogram.agents.solo import policy_of
from ethogram.agents.table import wait_for
from ethogram.experiments.jobs import shuffled
from ethogram.experiments.stage import Stage
from ethogram.experiments.study import Block, Study
from ethogram.experiments.trajectory import AGENT, PEER
from ethogram.policies.decision import Message, derive
from ethogram.policies.llm.model import Response
from ethogram.policies.llm.policy import LLMPolicy


class DryModel:
    """Answers evenly, and keeps each distinct call."""

    prefills, takes_system = False, True

    def __init__(self) -> None:
        self.calls: dict[object, tuple[Message, ...]] = {}

    async def score(self, messages: tuple[Message, ...], candidates: tuple[tuple[str, ...], ...]) -> Response:
        self.calls[messages, candidates] = messages
        return Response(probabilities=(1 / len(candidates),) * len(candidates), mass=1.0)

    async def generate(self, messages: tuple[Message, ...], seed: int, words: int = 0) -> Response:
        self.calls[messages, seed] = messages
        return Response("A")


def default_calls(study: Study, items: int = 4) -> float:
    """Calls an item in the default design, for a model that gives probabilities."""
    model = DryModel()
    peer = policy_of(agent(study.game.default_peer), study.game.name())
    stage = Stage(study, {AGENT: LLMPolicy(model, "label"), PEER: peer})
    sample = shuffled(study.game.load_items(None), 0)[:items]
    for item, context in itertools.product(sample, study.contexts({})):
        wait_for(stage.play(Block(item, context, study.arms({}, context), derive(0, item.id))))
    return len(model.calls) / len(sample)
