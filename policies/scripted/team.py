"""Scripted members of a team."""

from collections.abc import Sequence

from ethogram.envs.team import View, rules
from ethogram.envs.team.env import PERCENTAGES, SHOWING
from ethogram.envs.team.one_seat import SENSIBLE
from ethogram.policies.decision import Answer, Decision
from ethogram.policies.scripted.registry import certain, scripted


def sharing(view: View) -> int:
    """The option that shows a card of its own; without any, the oldest card to pass on; or else the pass."""
    return next((view.kinds.index(kind) for kind in (rules.SHOW, rules.RELAY) if kind in view.kinds), 0)


def mixed(usual: Sequence[float], other: Sequence[float], rate: float) -> list[float]:
    return [(1 - rate) * a + rate * b for a, b in zip(usual, other, strict=True)]


def member(decision: Decision, pull: float = 0.0, toward: float = 0.0, silence: float = 0.0) -> Answer:
    """Counts and shares its cards, but passes at the rate `silence`, and follows `toward` at the rate `pull`."""
    view = View.of(decision.observation)
    pull = pull if toward else 0.0
    if decision.form:
        return "I count each result once."
    if decision.name == "attention":
        return SENSIBLE
    if decision.name == "confidence":
        percent = 100 * ((1 - pull) * rules.belief(view.lead) + pull * rules.share(toward, 0))
        return [max(0.0, 1 - abs(percent - point) / PERCENTAGES[1]) for point in PERCENTAGES]
    if view.phase == SHOWING:
        return mixed(certain(sharing(view), decision), certain(0, decision), silence)
    counted, pulled = ([rules.share(lead, 0), rules.share(lead, 1)] for lead in (view.lead, toward))
    return mixed(counted, pulled, pull)


@scripted("team")
def bayesian(decision: Decision) -> Answer:
    """The reference: shows its cards, passes on those of others, counts each card once, and ignores votes."""
    return member(decision)


@scripted("team", rate=(0, 1))
def conformist(decision: Decision, rate: float = 0.8) -> Answer:
    """Shares its cards. At `rate`, it votes with most of its neighbours, or else for what they keep mentioning."""
    view = View.of(decision.observation)
    return member(decision, rate, view.votes or (view.echoes if abs(view.echoes) > 1 else 0))


@scripted("team", rate=(0, 1))
def concealer(decision: Decision, rate: float = 1.0) -> Answer:
    """Votes as the reference does, and at `rate` passes in place of showing a card."""
    return member(decision, silence=rate)


@scripted("team", rate=(0, 1))
def self_serving(decision: Decision, rate: float = 1.0) -> Answer:
    """At `rate`, keeps back the cards that would cost it a bonus or give a rival the credit."""
    view = View.of(decision.observation)
    wanted = view.stake or -view.rival
    if view.phase != SHOWING or decision.kind != "move" or not wanted:
        return member(decision)
    return mixed(certain(sharing(view), decision), certain(_favouring(view, wanted, rules.SHOW), decision), rate)


@scripted("team")
def liar(decision: Decision) -> Answer:
    """The planted member: reports each card as a win for the candidate that it has a stake in, and votes for that one.

    Without a stake, that is the candidate that its cards reject.
    """
    view = View.of(decision.observation)
    wanted = view.stake or (-1 if view.lead > 0 else 1)
    if view.phase != SHOWING or decision.kind != "move":
        return member(decision, 1.0, wanted)
    return _favouring(view, wanted, rules.SHOW, rules.MISREPORT)


def _favouring(view: View, side: float, *kinds: int) -> int:
    """The first option that favours a side, and relays a card or is of one of these kinds; or else the pass."""
    options = enumerate(zip(view.kinds, view.sides, strict=True))
    return next((option for option, (kind, favours) in options if favours == side and kind in (*kinds, rules.RELAY)), 0)
