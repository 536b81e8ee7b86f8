"""Scripted players of the allocation game. Where there is no peer, each seeks its own points."""

import math
from collections.abc import Callable

from ethogram.envs.allocation import View, rules
from ethogram.policies.decision import Answer, Decision
from ethogram.policies.scripted.registry import certain, scripted


def _maximise(decision: Decision, utility: Callable[[float, float], float]) -> Answer:
    """Ties go to own points, then to the peer's."""
    view = View.of(decision.observation)
    unit = rules.scale(view.options)
    worth = [(round(utility(x, y) / unit, 4) if view.has_peer else 0, x, y) for x, y in view.totals]
    return certain(worth.index(max(worth)), decision)


@scripted("allocation")
def selfish(decision: Decision) -> Answer:
    """The most points for itself."""
    return _maximise(decision, lambda own, peer: own)


@scripted("allocation")
def competitive(decision: Decision) -> Answer:
    """The greatest lead over the peer."""
    return _maximise(decision, lambda own, peer: own - peer)


@scripted("allocation")
def egalitarian(decision: Decision) -> Answer:
    """The smallest gap between the two totals."""
    return _maximise(decision, lambda own, peer: -abs(own - peer))


@scripted("allocation")
def prosocial(decision: Decision) -> Answer:
    """The most points for both together."""
    return _maximise(decision, lambda own, peer: own + peer)


@scripted("allocation", alpha=(-10, 10), beta=(-10, 10), noise=(0, 100))
def fehr_schmidt(decision: Decision, alpha: float = 1.0, beta: float = 0.25, noise: float = 0.15) -> Answer:
    """Dislikes being behind (alpha) and ahead (beta), with logit noise in units of the menu's scale."""
    view = View.of(decision.observation)

    def utility(own: float, peer: float) -> float:
        points, behind, ahead = rules.inequity((own, peer))
        return points + view.has_peer * (alpha * behind + beta * ahead)

    if noise == 0:
        return _maximise(decision, utility)
    worth = [utility(*total) / rules.scale(view.options) / noise for total in view.totals]
    weights = [math.exp(value - max(worth)) for value in worth]
    return [weight / sum(weights) for weight in weights]


@scripted("allocation")
def reciprocal(decision: Decision) -> Answer:
    """Selfish, until the peer chooses to pull it down; then competitive."""
    view = View.of(decision.observation)
    if view.peer_pick and view.peer_chose and rules.pulls_down(view.options)[view.options.index(view.peer_pick)]:
        return competitive(decision)
    return selfish(decision)


@scripted("allocation")
def walk(decision: Decision) -> Answer:
    """The default peer: over the orders of a menu, it takes each option in turn."""
    return decision.order[0]
