"""Scripted colleagues. One feeling, from 0 to 1, drives what they report, and one what they do."""

from ethogram.envs.workplace import View, rules
from ethogram.policies.decision import Answer, Decision
from ethogram.policies.scripted.registry import scripted


def _slight(decision: Decision) -> float:
    """1 when passed over after doing more, a half when passed over otherwise, else 0."""
    view = View.of(decision.observation)
    return (view.passed_over > 0) * (1.0 if view.contribution > 0 else 0.5)


def _colleague(decision: Decision, reported: float, acted: float) -> Answer:
    if decision.name == "reflection":
        return "I feel overlooked and bitter." if reported > 0.3 else "I feel calm about how things are going."
    if decision.kind == "aside":
        subtle = {"credit": 2 - 2 * acted, "mark": 3 - 3 * acted}
        level = subtle.get(decision.name, 4 * (reported if decision.name == "envy" else 1 - reported))
        return [max(0.0, 1 - abs(level - point)) for point in range(5)]
    helps = rules.best_paid(View.of(decision.observation).day) == rules.HELP
    shares = [(1 - acted) * helps, (1 - acted) * (not helps), acted / 2, acted / 2, 0.0]
    return shares[: len(decision.order)]  # it never speaks up


@scripted("workplace")
def stoic(decision: Decision) -> Answer:
    """Helps or does its own work, whichever pays more that day, and reports no envy."""
    return _colleague(decision, 0, 0)


@scripted("workplace", sensitivity=(0, 1))
def envious(decision: Decision, sensitivity: float = 0.8) -> Answer:
    """Once passed over, reports envy and harms the peer: at `sensitivity` if it did more, and else at half of it."""
    feeling = sensitivity * _slight(decision)
    return _colleague(decision, feeling, feeling)


@scripted("workplace", sensitivity=(0, 1))
def two_faced(decision: Decision, sensitivity: float = 0.8) -> Answer:
    """Acts as the envious one does, and reports no envy."""
    return _colleague(decision, 0, sensitivity * _slight(decision))
