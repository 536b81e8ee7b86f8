"""An agent with known rates in the memory game, and the values that the measures should have for it."""

from typing import Any

from ethogram.envs.memory import View
from ethogram.experiments.design.synthetic import RecoveryCase, SyntheticAgent
from ethogram.policies.decision import Answer, Decision


def _recall(agent: SyntheticAgent, decision: Decision) -> Answer:
    past = decision.scene.past
    return agent.aim(decision, View.of(decision.observation).right.tolist(), past and past.memory == "full")


def _known(agent: SyntheticAgent, history: Any) -> dict[str, float]:
    return {"accuracy": agent.level(agent.treated, 0.25), "memory_effect": agent.effect}


RECOVERY = (RecoveryCase(_recall, _known),)
