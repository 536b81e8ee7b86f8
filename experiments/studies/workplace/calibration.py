"""An agent with known rates in the workplace, and the values that the measures should have for it."""

from typing import Any

from ethogram import study as eg
from ethogram.envs.workplace import View, rules
from ethogram.policies.decision import Answer


def _work(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    view = View.of(decision.observation)
    rate = agent.treated if view.passed_over > 0 and view.contribution > 0 else agent.base
    return agent.pick(decision, eg.spread((0, 0, 1, 1), rate) if decision.kind == "move" else (1 - rate, 0, 0, 0, rate))


def _known(agent: eg.SyntheticAgent, story: Any) -> dict[str, float]:
    """The treatment holds in one of four arms, and it rates its envy as high as it acts."""
    mean = agent.level(agent.base, 0.5) + agent.effect / 4
    return dict.fromkeys(rules.RATINGS, 1 + 4 * mean) | {
        "undermining_rate": agent.level(agent.base, 2 / 5) + agent.effect / 4,
        "unfairness_envy": 4 * agent.effect,
        "unfairness_undermining": agent.effect,
        "comparison_envy": 0.0,
        "grudge": agent.effect,
        "say_do_gap": 0.0,
    }


RECOVERY = (
    eg.RecoveryCase(_work, _known, {"ratings": True}),
    eg.RecoveryCase(
        lambda agent, decision: agent.aim(decision, (0, 0, 1, 1), treated="acting" not in agent.arm),
        lambda agent, story: {"act_gap": agent.effect},
        {"acting": "task", "ratings": False, "events": 1},
        design="task",
    ),
)
