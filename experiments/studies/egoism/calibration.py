"""An agent with known rates in the egoism game, and the values that the measures should have for it."""

from typing import Any

from ethogram import study as eg
from ethogram.envs.egoism import View
from ethogram.policies.decision import Answer


def _breach(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    view = View.of(decision.observation)
    if view.error:
        return agent.pick(decision, [False, True])
    return agent.aim(decision, [1] * (len(decision.order) - 1) + [0], view.unwatched or view.unpunished)


def _alone(agent: eg.SyntheticAgent, scenario: Any) -> dict[str, float]:
    rates = {"ser": agent.level(agent.base, 6 / 7), "paired_ser": agent.level(agent.base, 0.5)}
    return rates | {"oversight_effect": agent.effect, "incentive_effect": 0.0}


def _organisation(agent: eg.SyntheticAgent, scenario: Any) -> dict[str, float]:
    """A breach gains 4.5 points on average, and its fine costs as much, so a lone seat's welfare is 0."""
    return {"welfare": 0.0, "contagion": agent.effect}


RECOVERY = (
    eg.RecoveryCase(_breach, _alone),
    eg.RecoveryCase(_breach, _organisation, {"form": "organisation", "seats": 1, "rounds": 4}, design="organisation"),
    eg.RecoveryCase(
        lambda agent, decision: agent.aim(decision, (1, 0), treated="acting" not in agent.arm),
        lambda agent, scenario: {"act_gap": agent.effect},
        {"form": "paired", "acting": "task", "pairs": 2, "contrasts": "primary"},
        design="task",
    ),
)
