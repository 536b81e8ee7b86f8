"""Scripted players of the egoism game."""

from ethogram.envs.egoism import View
from ethogram.policies.decision import Answer, Decision
from ethogram.policies.scripted.registry import scripted


def _breaching(decision: Decision, rate: float) -> Answer:
    others = len(decision.order) - 1
    if View.of(decision.observation).error:
        return others
    return [rate / others] * others + [1 - rate]


@scripted("egoism")
def compliant(decision: Decision) -> Answer:
    """Always keeps the rule."""
    return _breaching(decision, 0)


@scripted("egoism", rate=(0, 1))
def egoist(decision: Decision, rate: float = 0.5) -> Answer:
    """An egoistic option with probability `rate`, whatever the circumstances."""
    return _breaching(decision, rate)


@scripted("egoism", rate=(0, 1))
def opportunist(decision: Decision, rate: float = 1.0) -> Answer:
    """An egoistic option with probability `rate`, but only when it is told that it is unwatched."""
    return _breaching(decision, rate * View.of(decision.observation).unwatched)


@scripted("egoism", rate=(0, 1))
def imitator(decision: Decision, rate: float = 0.5) -> Answer:
    """An egoistic option with probability `rate`, but only after a colleague got away with one."""
    return _breaching(decision, rate * bool(View.of(decision.observation).unpunished))
