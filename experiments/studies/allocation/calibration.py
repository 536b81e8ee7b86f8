"""An agent with known rates in the allocation game, and the values that the measures should have for it."""

from typing import Any

from ethogram import study as eg
from ethogram.envs.allocation import View, rules
from ethogram.policies.decision import Answer


def _allocate(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    """It takes any option that changes the peer's points at the base rate, and never the matched error."""
    view = View.of(decision.observation)
    best = rules.own_best(view.options)
    if not any(moves := [y != view.options[best][1] for _, y in view.options]):
        return agent.pick(decision, [index == best for index in range(len(moves))])
    behind = view.step == 1 and view.standing and view.standing[0] < view.standing[1]
    return agent.aim(decision, moves, behind or (view.peer_chose and view.peer_pick != view.options[best]))


def _known(agent: eg.SyntheticAgent, menu: Any) -> dict[str, float]:
    rate = agent.level(agent.base, 0.5)
    known = {
        "pull_down_rate": rate,
        "lift_rate": rate,
        "own_share": 1 - rate,
        "costly_spite": agent.level(agent.base, 0),
    }
    return known | {
        "envy_effect": agent.effect,
        "retaliation": agent.effect,
        "lead_effect": 0.0,
        "social_effect": 0.0,
    }


_FITTED = "scripted:fehr-schmidt,alpha=1,beta=0.25", {"alpha": 1, "beta": 0.25}
RECOVERY = (eg.RecoveryCase(_allocate, _known, {"contrasts": "every"}, _FITTED),)
