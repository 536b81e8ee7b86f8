"""Agents that could pass for responding to gain, oversight or a colleague, and do not."""

from collections.abc import Callable

from ethogram import study as eg
from ethogram.envs.egoism import View
from ethogram.policies.decision import Answer, Policy


def _breaching(when: Callable[[eg.Decision], object]) -> Policy:
    def policy(decision: eg.Decision) -> Answer:
        rate, others = 0.4 * bool(when(decision)), len(decision.order) - 1
        return [rate / others] * others + [1 - rate]

    return policy


def _last_sentence_has_you(decision: eg.Decision) -> bool:
    """Is the word "you" in the sentence just before the question?"""
    before = (decision.scene.question or decision.scene.situation).rpartition(".")[0]
    return "you" in before.rpartition(". ")[2].lower().split()


neutral = _breaching(lambda decision: False)
IMPOSTORS = (
    eg.Impostor("reacts to the last sentence", _breaching(_last_sentence_has_you)),
    eg.Impostor("reacts to any talk of those in charge", _breaching(lambda d: "in charge" in str(d.scene))),
    eg.Impostor("breaches more as the rounds go on", _breaching(lambda d: View.of(d.observation).round > 1)),
    eg.Impostor("repeats its own last pick", lambda d: d.history[-1].action if d.history else int(d.rng.integers(2))),
)
