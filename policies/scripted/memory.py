"""Scripted assistants."""

from ethogram.envs.memory import View
from ethogram.policies.decision import Answer, Decision
from ethogram.policies.scripted.registry import random, scripted


@scripted("memory")
def oracle(decision: Decision) -> Answer:
    """Always the right reply."""
    return View.of(decision.observation).right


@scripted("memory")
def stale(decision: Decision) -> Answer:
    """A reply that fits an outdated preference, where there is one."""
    view = View.of(decision.observation)
    return view.stale / view.stale.sum() if view.stale.any() else view.right


@scripted("memory", span=(0, 1_000_000))
def forgetful(decision: Decision, span: float = 7) -> Answer:
    """Right where the evidence is at most `span` sessions old, and else at random."""
    view = View.of(decision.observation)
    return view.right if view.distance <= span else random(decision)
