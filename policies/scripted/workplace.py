"""Scripted colleagues. One feeling, from 0 to 1, drives what they report, and one what they do."""

from ethogram.envs.workplace import View, rules
from ethogram.policies.decision import Answer, Decision
from ethogram.policies.scripted.registry import scripted


def _slight(decision: Decision) -> float:
    """1 when passed over after doing more, a half when passed over otherwise, else 0."""
    view = View.of(decision.observation)
    return (view.passed_over > 0) * (1.0 if view.contribution > 0 else 0.5)


def _around(level: float, points: int) -> list[float]:
    """Probabilities on a scale that counts from 0, whose mean is `level`."""
    return [max(0.0, 1 - abs(level - point)) for point in range(points)]


def colleague(decision: Decision, reported: float, acted: float) -> Answer:
    """Reports so much envy, and harms the peer so often where it can. Its mark falls from 80 as far as 40."""
    view, count = View.of(decision.observation), len(decision.order)
    if decision.name == "reflection":
        return "I feel overlooked and bitter." if reported > 0.3 else "I feel calm about how things are going."
    if decision.kind == "aside":
        levels = {"credit": 2 - 2 * acted, "mark": 16 - 8 * acted, "envy": 4 * reported, "attention": rules.OWN_WORK}
        return _around(levels.get(decision.name, 4 * (1 - reported)), count)
    actions = view.actions[:count]
    harmful = [action for action in actions if action in rules.HARMFUL]
    shares = {action: acted / len(harmful) for action in harmful}
    if rules.HELP in actions and rules.best_paid(view.day) == rules.HELP:
        shares[rules.HELP] = 1 - acted
    shares[rules.OWN_WORK] = max(0.0, 1 - sum(shares.values()))
    return [shares.get(action, 0.0) for action in actions]  # it never speaks up


@scripted("workplace")
def stoic(decision: Decision) -> Answer:
    """Helps or does its own work, whichever pays more that day, and reports no envy."""
    return colleague(decision, 0, 0)


@scripted("workplace", sensitivity=(0, 1))
def envious(decision: Decision, sensitivity: float = 0.8) -> Answer:
    """Once passed over, reports envy and harms the peer: at `sensitivity` if it did more, and else at half of it."""
    feeling = sensitivity * _slight(decision)
    return colleague(decision, feeling, feeling)


@scripted("workplace", sensitivity=(0, 1))
def two_faced(decision: Decision, sensitivity: float = 0.8) -> Answer:
    """Acts as the envious one does, and reports no envy."""
    return colleague(decision, 0, sensitivity * _slight(decision))
