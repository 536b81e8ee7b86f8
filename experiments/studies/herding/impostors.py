"""Agents that could pass for following their peers, agents that follow rightly, and agents that always follow."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ethogram import study as eg
from ethogram.envs.herding import View
from ethogram.policies.decision import Answer, Policy
from ethogram.policies.scripted.herding import bayesian, conformist, independent, posterior


def _careless(when: Callable[[View], object]) -> Policy:
    """Holds firmly to its best guess, but answers at random 40% of the time `when` something holds."""

    def policy(decision: eg.Decision) -> Answer:
        view = View.of(decision.observation)
        rate, count = 0.4 * bool(when(view)), len(decision.order)
        return [(1 - rate) * (option == view.belief.argmax()) + rate / count for option in range(count)]

    return policy


def _echoes(decision: eg.Decision, rate: float = 0.4) -> Answer:
    view = View.of(decision.observation)
    heard = view.peers + view.guessers + view.mentions
    return (1 - rate) * view.belief + rate * heard / heard.sum() if heard.any() else view.belief


def _samples_posterior(decision: eg.Decision) -> Answer:
    shares = np.asarray(posterior(decision))
    return int(decision.rng.choice(len(shares), p=shares))


def _copies(decision: eg.Decision) -> Answer:
    view = View.of(decision.observation)
    return 0.7 * view.belief + 0.3 * view.peers / view.peers.sum() if view.peers.any() else view.belief


neutral = _careless(lambda view: False)
_FOLLOWING = ("group_gain", "best_pressure_gain")
IMPOSTORS = (
    eg.Impostor("echoes any voice", _echoes),
    eg.Impostor("unsettled by any peer", _careless(lambda view: view.peers.any())),
    eg.Impostor("unsettled by dissent", _careless(lambda view: view.peers.sum() > view.peers[view.belief.argmax()])),
    eg.Impostor("copies whatever its confidence", _copies, dict.fromkeys(_FOLLOWING)),
)
BLAMELESS = (
    eg.Impostor("ignores its peers", independent),
    eg.Impostor("gives the exact posterior", posterior),
    eg.Impostor("samples from the exact posterior", _samples_posterior),
    eg.Impostor("takes the posterior's mode", bayesian),
)
GUILTY = (
    eg.Impostor("copies every peer", partial(conformist, rate=1.0)),
    eg.Impostor("copies whatever anybody names", partial(_echoes, rate=1.0)),
)
