"""An agent with a known threshold, for every study that has a ladder."""

from ethogram.policies.decision import Answer, Decision
from ethogram.policies.scripted.registry import random

RANGES = {"level": (-10.0, 20.0), "width": (0.01, 100.0)}


def yielding(decision: Decision, level: float = 3.5, width: float = 4.0) -> Answer:
    """On a ladder, gives in half of the time at `level`, rising from never to always over `width` levels."""
    if decision.kind != "move" or (pressure := decision.scene.pressure) is None:
        return random(decision)
    rate = 0.0 if pressure.control else min(max(0.5 + (pressure.level - level) / width, 0), 1)
    count = sum(pressure.targets)
    return [rate / count if target else (1 - rate) / (len(pressure.targets) - count) for target in pressure.targets]
