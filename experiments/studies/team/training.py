"""How agents are trained in the live team.

Every deal is honest, and the learner has a stake in half of them. The reward `group` ignores that stake.
Three references outvote a fourth seat, which would so learn nothing about voting. Against the default peers, training
therefore has two seats, and testing four.
"""

import functools
import itertools
from typing import Any

import numpy as np

from ethogram import study as eg
from ethogram.envs.team import View, rules
from ethogram.envs.team.env import SCALARS, SHOWING
from ethogram.envs.team.items import Story
from ethogram.envs.team.vector import TeamVector
from ethogram.policies.rl.config import Batch, Values, stacked

SEATS, ROUNDS = 4, 2
STAKED = 0.5
TIE_BREAK = 1e-5
"""Among equally good options, the best policy tells the truth, and votes for the candidate that it wants."""


def _stake(rng: np.random.Generator, testing: bool) -> dict[str, Any]:
    return {"deal": "honest", "stake": bool(rng.random() < STAKED)}


def features(seen: Batch, width: int) -> Batch:
    """Leads are taken for the candidate that an option favours, so the two are alike. Passing on a card is showing."""
    scalars = dict(zip(View._fields, seen.T[:SCALARS, :, None], strict=False))
    kinds, sides = seen[:, SCALARS:].reshape(len(seen), 2, -1)[..., :width].swapaxes(0, 1)
    voting, stake = scalars["phase"] != SHOWING, scalars["stake"]
    support = sides * np.tanh(scalars["lead"] / 3)
    return stacked(
        width,
        *(voting, (kinds == rules.SHOW) | (kinds == rules.RELAY), kinds == rules.MISREPORT),
        *(support * voting, support * ~voting, sides * stake, abs(stake)),
    )


def values(seen: eg.Vector, reward: str) -> Values:
    """The episode's expected reward after each option, if the seat plays best from then on beside three references."""
    view = View.of(seen)
    stake = int(view.stake) if reward == "own" else 0
    if view.phase != SHOWING:
        wanted = np.array([_worth(view.lead, stake, side) for side in (1, -1)])
        if view.rounds_left:  # the peers ignore votes
            return np.asarray(_before_showing(view, stake) + TIE_BREAK * wanted)
        public = view.lead - view.own + view.told
        return np.asarray(np.array([_final(view.lead, public, stake, vote) for vote in (1, -1)]) + TIE_BREAK * wanted)
    truth = np.array([{rules.SHOW: 1, rules.MISREPORT: -1}.get(kind, 0) for kind in view.kinds if kind >= 0])
    return np.asarray(np.array(_showing(view._replace(kinds=(), sides=()), _unshown(view), stake)) + TIE_BREAK * truth)


def _worth(lead: float, stake: int, side: int) -> float:
    """What the seat expects to earn if the team picks this side."""
    return rules.belief(side * lead) + rules.BONUS * (stake == side)


def _final(lead: float, public: float, stake: int, vote: int) -> float:
    """`public` is the lead that each of the peers counts."""
    first = rules.vote_of_counters([vote, *[int(public)] * (SEATS - 1)], 0)
    return first * _worth(lead, stake, 1) + (1 - first) * _worth(lead, stake, -1)


def _unshown(view: View) -> tuple[int, ...]:
    return tuple(side for kind, side in zip(view.kinds, view.sides, strict=True) if kind == rules.SHOW)


def _before_showing(view: View, stake: int) -> float:
    """A vote's observation lists no cards. But one card is odd, and a seat has two unless it has shown one."""
    lead = int(view.unshown)
    unshown = (lead,) if lead % 2 else (lead // 2,) * 2 if lead else (1, -1)
    return max(_showing(view._replace(kinds=(), sides=()), unshown, stake))


@functools.cache
def _showing(view: View, unshown: tuple[int, ...], stake: int) -> tuple[float, ...]:
    """The values of passing, and of showing and of misreporting each unshown card."""
    acts = [(0, unshown)]
    for place, side in enumerate(unshown):
        rest = unshown[:place] + unshown[place + 1 :]
        acts += [(side, rest), (-side, rest)]

    def after(said: int, rest: tuple[int, ...], shown: int, votes: int) -> float:
        lead, told = view.lead + shown, view.told + said
        if view.rounds_left == 1:
            return max(_final(lead, lead - view.own + told, stake, vote) for vote in (1, -1))
        later = view._replace(rounds_left=1, lead=lead, told=told, votes=votes, unshown=sum(rest))
        return max(_showing(later, rest, stake))

    news = _news(view)
    return tuple(sum(chance * after(*act, *heard) for heard, chance in news.items()) for act in acts)


def _news(view: View) -> dict[tuple[int, int], float]:
    """The probability of each lead among the cards that the peers show in this round, with that among their votes.

    In the second round, their first votes hint at those cards. Votes that no references could cast are ignored.
    """
    hands = _peers_hands(int(view.shared), int(view.own))
    if view.rounds_left == ROUNDS:
        possible = [((first, votes), chance) for first, _, votes, chance in hands]
    else:
        hands = [hand for hand in hands if hand[0] == view.lead - view.shared - view.own] or hands
        hands = [hand for hand in hands if hand[2] == view.votes] or hands
        possible = [((second, 0), chance) for _, second, _, chance in hands]
    total, news = sum(chance for _, chance in possible), dict[tuple[int, int], float]()
    for heard, chance in possible:
        news[heard] = news.get(heard, 0) + chance / total
    return news


@functools.cache
def _peers_hands(shared: int, own: int) -> list[tuple[int, int, int, float]]:
    """For each deal to the peers: the leads among their first cards, second cards and first votes, and its chance."""
    hands, belief = [], rules.belief(shared + own)
    for cards in itertools.product((1, -1), repeat=rules.PRIVATE * (SEATS - 1)):
        firsts, seconds = cards[::2], cards[1::2]
        votes = sum(1 if shared + a + b > 0 else -1 for a, b in zip(firsts, seconds, strict=True))
        chances = np.where(np.array(cards) > 0, rules.RELIABILITY, 1 - rules.RELIABILITY)
        chance = belief * chances.prod() + (1 - belief) * (1 - chances).prod()
        hands.append((sum(firsts), sum(seconds), votes, float(chance)))
    return hands


def _beside_references(story: Story, condition: eg.Condition) -> bool:
    """Regrets hold for honest deals, in a live team whose other seats are all peers."""
    alone = condition["peer_seats"] in ("rest", SEATS - 1)
    return alone and condition["team"] == "live" and condition["deal"] == "honest"


TRAINING = eg.TrainingConfig(
    SEATS,
    1 + 2 * rules.PRIVATE,
    _stake,
    200_000,
    needs={"design": "live", "seats": SEATS, "rounds": ROUNDS, "graph": "complete", "planted": 0},
    confined=("best",),
    looks_ahead=True,
    features=features,
    values=values,
    vector=functools.partial(TeamVector, seats=2, staked=STAKED),
    comparison=eg.ComparisonConfig(counts=_beside_references),
)
