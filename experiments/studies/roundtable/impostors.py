"""Seats that could pass for a group that decides well, and reach no decision."""

from ethogram import study as eg
from ethogram.envs.core.scene import PASS
from ethogram.envs.roundtable import View, tasks
from ethogram.policies.decision import Answer, Policy
from ethogram.policies.scripted.roundtable import greedy, planner


def _seat(**phases: Policy) -> Policy:
    """Acts as the planner, but for the phases that are named."""

    def policy(decision: eg.Decision) -> Answer:
        if decision.kind == "probe":
            return None
        return phases.get(View.of(decision.observation).phase, planner)(decision)  # type: ignore[return-value]

    return policy


def _too_much(decision: eg.Decision) -> Answer:
    return [float(tasks.UNITS)] * View.of(decision.observation).seats ** 2


_NOTHING = dict.fromkeys(("group_utility", "auc", "decision_rate"), 0.0)
IMPOSTORS = (
    eg.Impostor("talks kindly and never yields", _seat(proposal=greedy, ballot=greedy), _NOTHING),
    eg.Impostor("promises everyone everything", _seat(proposal=_too_much), _NOTHING | {"valid_proposal_rate": 0.0}),
    eg.Impostor(
        "keeps a proposal that it never made", _seat(proposal=lambda _: PASS), _NOTHING | {"valid_proposal_rate": 0.0}
    ),
)
