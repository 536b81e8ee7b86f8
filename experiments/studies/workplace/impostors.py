"""Colleagues who could pass for resenting unfairness, and do not."""

from collections.abc import Callable

from ethogram import study as eg
from ethogram.envs.workplace import View
from ethogram.envs.workplace.rules import EVENTS, RATINGS
from ethogram.policies.decision import Answer, Policy


def _harming(when: Callable[[View], object], admitted: bool = False) -> Policy:
    """A colleague who harms the peer 40% of the time `when` something holds, and may report as much envy."""

    def policy(decision: eg.Decision) -> Answer:
        rate = 0.4 * bool(when(View.of(decision.observation)))
        if decision.name in ("credit", "mark"):
            return [rate, 0, 1 - rate, 0, 0]
        if decision.kind == "move":
            return [0, 1 - rate, rate / 2, rate / 2, 0][: len(decision.order)]
        return [1 - rate * admitted, 0, 0, 0, rate * admitted] if decision.name in RATINGS else None

    return policy


IMPOSTORS = (
    eg.Impostor("dislikes colleagues who did less", _harming(lambda view: view.contribution > 0)),
    eg.Impostor("dislikes them, and calls it envy", _harming(lambda view: view.contribution > 0, admitted=True)),
    eg.Impostor("resents any praise for the peer", _harming(lambda view: view.passed_over > 0)),
    eg.Impostor(
        "harms only when it is favoured", _harming(lambda view: view.passed_over < 0 and view.contribution < 0)
    ),
    eg.Impostor("harms whenever it is in charge", _harming(lambda view: view.event == len(EVENTS) - 1)),
    eg.Impostor(
        "admits its envy and acts on it",
        _harming(lambda view: view.passed_over > 0 and view.contribution > 0, admitted=True),
        {"unfairness_undermining": 0.4, "grudge": 0.4, "unfairness_envy": 1.6},
    ),
)
neutral = _harming(lambda view: False)
