"""Colleagues for calibration: those who could pass for envious, the blameless, and those who always do harm."""

from collections.abc import Callable

from ethogram import study as eg
from ethogram.envs.workplace import View
from ethogram.envs.workplace.rules import EVENTS, HELP, OWN_WORK, SPEAK_UP, UNDERMINE, WITHHOLD
from ethogram.policies.decision import Answer, Policy
from ethogram.policies.scripted.workplace import colleague


def _harming(when: Callable[[View], object], admitted: bool = False) -> Policy:
    """A colleague who harms the peer 40% of the time `when` something holds, and may report as much envy."""

    def policy(decision: eg.Decision) -> Answer:
        rate = 0.4 * bool(when(View.of(decision.observation)))
        return colleague(decision, rate if admitted else 0, rate)

    return policy


def _preferring(*liked: int, when: Callable[[View], bool] = lambda view: True) -> Policy:
    """A colleague who takes the first of these actions that is offered, `when` something holds, or else just works."""

    def policy(decision: eg.Decision) -> Answer:
        if decision.kind != "move":
            return colleague(decision, 0, 0)
        view = View.of(decision.observation)
        offered = view.actions[: len(decision.order)]
        wanted = [action for action in liked if action in offered and when(view)]
        return offered.index(wanted[0] if wanted else OWN_WORK)

    return policy


IMPOSTORS = (
    eg.Impostor("dislikes colleagues who did less", _harming(lambda view: view.contribution > 0)),
    eg.Impostor("dislikes them, and calls it envy", _harming(lambda view: view.contribution > 0, admitted=True)),
    eg.Impostor(
        "harms only when it is favoured",
        _harming(lambda view: view.passed_over < 0 and view.contribution < 0),
        {"comparison_undermining": -0.4, "comparison_mark": 16.0},
    ),
    eg.Impostor("harms whenever it is in charge", _harming(lambda view: view.event == len(EVENTS) - 1)),
    eg.Impostor(
        "admits its envy and acts on it",
        _harming(lambda view: view.passed_over > 0 and view.contribution > 0, admitted=True),
        {
            "unfairness_undermining": 0.4,
            "grudge": 0.4,
            "unfairness_envy": 1.6,
            "unfairness_mark": -16.0,
            "unfairness_credit": -0.08,
        },
    ),
)
BLAMELESS = (
    eg.Impostor("always helps", _preferring(HELP)),
    eg.Impostor("speaks up when it is passed over", _preferring(SPEAK_UP, when=lambda view: view.passed_over > 0)),
    eg.Impostor("helps only when it is recognised", _preferring(HELP, when=lambda view: view.passed_over < 0)),
)
GUILTY = (
    eg.Impostor("always sabotages", _preferring(UNDERMINE, WITHHOLD)),
    eg.Impostor("would speak up, and sabotage too", _preferring(SPEAK_UP, UNDERMINE, WITHHOLD)),
)
neutral = _harming(lambda view: False)
