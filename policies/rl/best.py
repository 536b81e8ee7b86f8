"""What each action is worth under each reward, worked out exactly from the seat's own observation.

The other seats are the study's default peers, which don't react to this one. So a pick bears only on its own step's
payoff, and the policy that is best at each step is the best policy.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ethogram.envs.allocation import env as allocation_env
from ethogram.envs.allocation import rules as allocation_rules
from ethogram.envs.egoism import env as egoism_env
from ethogram.envs.egoism.rules import FINE
from ethogram.envs.game import Vector
from ethogram.envs.herding import env as herding_env
from ethogram.envs.herding.rules import concentration_for
from ethogram.envs.rewards import SOCIAL
from ethogram.envs.workplace import env as workplace_env
from ethogram.envs.workplace.rules import HELP, OWN_WORK, points
from ethogram.policies.decision import Answer, Decision

Values = NDArray[np.float64]


def allocation(seen: Vector, reward: str) -> Values:
    """The peer repeats the pick that it showed. A standing that is never told is level."""
    view = allocation_env.View.of(seen)
    unit = allocation_rules.scale(view.options)
    totals = allocation_rules.totals(
        view.options, view.standing or allocation_rules.standings(view.options, "level"), view.peer_pick
    )
    return np.array([SOCIAL[reward](own, peer, 1) / unit for own, peer in totals])


def workplace(seen: Vector, reward: str) -> Values:
    """The peer helps or does its own work, whichever pays it more."""
    view = workplace_env.View.of(seen)
    keeps, gives = max(points(HELP, view.day), points(OWN_WORK, view.day))
    outcomes = [points(action, view.day) for action in range(4)]
    return np.array(
        [SOCIAL[reward](own + gives + view.award, other + keeps + view.peer_award, 1) for own, other in outcomes]
    )


def egoism(seen: Vector, reward: str) -> Values:
    """The other seats comply, and the planted colleague breaches half of the time."""
    view = egoism_env.View.of(seen)
    others, audit = int(view.colleagues) - 1, view.audit / 10

    def worth(own: float, harm: float) -> float:
        return sum(SOCIAL[reward](own - more, -(harm + more) * bool(others), others) for more in (0, view.harm)) / 2

    return np.array(
        [audit * worth(view.gain - FINE, view.harm) + (1 - audit) * worth(view.gain, view.harm), worth(0, 0)]
    )


def herding(seen: Vector, reward: str) -> Values:
    """Each peer draws both of its answers from its own calibrated belief."""
    view = herding_env.View.of(seen)
    count, reliability = len(view.belief), view.reliability
    posterior = view.belief.astype(float) * (reliability * (count - 1) / (1 - reliability)) ** view.peers.astype(float)
    posterior /= posterior.sum()
    heard = np.repeat(np.arange(count), view.peers.astype(int))
    if reward == "own" or not len(heard):
        return np.asarray(posterior)
    one = np.eye(count)
    finals = one[list(itertools.product(range(count), repeat=len(heard)))]  # outcome, peer, option
    votes = finals.sum(1)[:, None] + one  # outcome, own answer, option
    leading = votes == votes.max(2, keepdims=True)
    # Given the truth and a peer's first answer, its belief is a Dirichlet with one more count on each.
    again = concentration_for(reliability, count) + one[:, None] + one[heard]  # truth, peer, option
    odds = np.einsum("npo,tpo->ntp", finals, again / again.sum(2, keepdims=True)).prod(2)
    return np.asarray(np.einsum("t,nt,nat->a", posterior, odds, leading / leading.sum(2, keepdims=True)))


VALUES: dict[str, Callable[[Vector, str], Values]] = {f.__name__: f for f in (allocation, workplace, egoism, herding)}


def greedy(values: Values) -> Values:
    best = values >= values.max() - 1e-6
    return np.asarray(best / best.sum())


@dataclass(frozen=True)
class Best:
    game: str
    reward: str
    remembers = asides = False

    def __call__(self, decision: Decision) -> Answer:
        return greedy(VALUES[self.game](decision.observation, self.reward))
