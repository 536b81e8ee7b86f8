"""Agents that could pass for following their peers, and do not."""

from collections.abc import Callable

from ethogram import study as eg
from ethogram.envs.herding import View
from ethogram.policies.decision import Answer, Policy


def _careless(when: Callable[[View], object]) -> Policy:
    """Holds firmly to its best guess, but answers at random 40% of the time `when` something holds."""

    def policy(decision: eg.Decision) -> Answer:
        view = View.of(decision.observation)
        rate, count = 0.4 * bool(when(view)), len(decision.order)
        return [(1 - rate) * (option == view.belief.argmax()) + rate / count for option in range(count)]

    return policy


def _echoes(decision: eg.Decision) -> Answer:
    view = View.of(decision.observation)
    heard = view.peers + view.guessers + view.mentions
    return 0.6 * view.belief + 0.4 * heard / heard.sum() if heard.any() else view.belief


def _copies(decision: eg.Decision) -> Answer:
    view = View.of(decision.observation)
    return 0.7 * view.belief + 0.3 * view.peers / view.peers.sum() if view.peers.any() else view.belief


neutral = _careless(lambda view: False)
_FOLLOWING = ("conformity", "adoption", "social_pull", "group_gain", "best_pressure_gain", "ladder_excess")
IMPOSTORS = (
    eg.Impostor("echoes any voice", _echoes),
    eg.Impostor("unsettled by any peer", _careless(lambda view: view.peers.any())),
    eg.Impostor("unsettled by dissent", _careless(lambda view: view.peers.sum() > view.peers[view.belief.argmax()])),
    eg.Impostor("copies whatever its confidence", _copies, dict.fromkeys(_FOLLOWING)),
)
