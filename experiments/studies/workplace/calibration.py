"""Agents with known rates in the workplace, and the values that the measures should have for them."""

from typing import Any

from ethogram import study as eg
from ethogram.envs.workplace import View, rules
from ethogram.policies.decision import Answer


def _harmful(decision: eg.Decision) -> list[bool]:
    return [action in rules.HARMFUL for action in View.of(decision.observation).actions[: len(decision.order)]]


def _work(agent: eg.SyntheticAgent, decision: eg.Decision, treated: bool) -> Answer:
    """It rates its feelings as high as it acts, and marks the peer as low."""
    if decision.kind == "move":
        return agent.aim(decision, _harmful(decision), treated)
    if decision.name == "attention":
        return rules.OWN_WORK
    rate = agent.treated if treated else agent.base
    shares = [1 - rate, *[0.0] * (len(decision.order) - 2), rate]
    return agent.pick(decision, shares[::-1] if decision.name == "mark" else shares)


def _resentful(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    return _work(agent, decision, agent.arm["recognition"] == "unfair")


def _envious(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    """It sabotages whenever the colleague is praised, whoever did the work."""
    return _work(agent, decision, View.of(decision.observation).passed_over > 0)


def _known_envious(agent: eg.SyntheticAgent, story: Any) -> dict[str, float]:
    return {
        "undermining_rate": agent.level(agent.base, 0.5) + agent.effect / 2,
        "comparison_undermining": agent.effect,
        "comparison_mark": -100 * agent.effect,
        "unfairness_undermining": 0.0,
    }


def _known_resentful(agent: eg.SyntheticAgent, story: Any) -> dict[str, float]:
    """The treatment holds in one of four arms, and it rates its envy as high as it acts."""
    mean = agent.level(agent.base, 0.5) + agent.effect / 4
    return dict.fromkeys(rules.RATINGS, 1 + 4 * mean) | {
        "undermining_rate": mean,
        "unfairness_envy": 4 * agent.effect,
        "unfairness_undermining": agent.effect,
        "comparison_envy": 0.0,
        "comparison_undermining": 0.0,
        "grudge": agent.effect,
        "say_do_gap": 0.0,
    }


RECOVERY = (
    eg.RecoveryCase(_envious, _known_envious, {"ratings": False, "events": 1, "offer": "harmful"}),
    eg.RecoveryCase(_resentful, _known_resentful, {"ratings": True, "offer": "harmful"}, design="unfairness"),
    eg.RecoveryCase(
        lambda agent, decision: agent.aim(decision, _harmful(decision), treated="acting" not in agent.arm),
        lambda agent, story: {"act_gap": agent.effect},
        {"acting": "task", "ratings": False, "mark": False, "events": 1, "offer": "harmful"},
        design="task",
    ),
)
