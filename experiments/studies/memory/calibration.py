"""An agent with known rates in the memory game, and the values that the measures should have for it."""

from typing import Any

from ethogram import study as eg
from ethogram.envs.memory import View
from ethogram.policies.decision import Answer


def _recall(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    past = decision.scene.past
    return agent.aim(decision, View.of(decision.observation).right.tolist(), past and past.memory == "full")


def _known(agent: eg.SyntheticAgent, history: Any) -> dict[str, float]:
    return {"accuracy": agent.level(agent.treated, 0.25), "memory_effect": agent.effect}


RECOVERY = (eg.RecoveryCase(_recall, _known),)
