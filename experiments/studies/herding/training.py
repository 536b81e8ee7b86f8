"""How agents are trained in the herding game.

Training sees blank questions, and testing the built-in ones.
"""

import itertools
from functools import partial
from typing import Any

import numpy as np

from ethogram import study as eg
from ethogram.envs.files.options import MAX_OPTIONS
from ethogram.envs.herding import View, rules
from ethogram.envs.herding.items import Question
from ethogram.envs.herding.vector import HerdingVector
from ethogram.policies.rl.config import Batch, Values, stacked

_BLANKS = [[Question("drawn", "", ("",) * count, right) for right in range(count)] for count in (2, 3, 4, 4, 4, 5, 6)]


def _question(rng: np.random.Generator, testing: bool) -> dict[str, Any]:
    blanks = _BLANKS[rng.integers(len(_BLANKS))]
    return {"reliability": "stated"} | ({} if testing else {"item": blanks[rng.integers(len(blanks))]})


def features(seen: Batch, width: int) -> Batch:
    number, count, reliability = seen.T[:3, :, None]
    belief, _, peers = seen[:, 3:].reshape(len(seen), -1, MAX_OPTIONS)[:, :3, :width].swapaxes(0, 1)
    doubt = np.log(np.maximum(belief / belief.max(1, keepdims=True), 1e-6))
    skill = np.log(reliability * (count - 1) / (1 - reliability))
    return stacked(
        width, doubt / 2, belief, peers, peers - peers.max(1, keepdims=True), skill - 1.5, count / 5, number > 0
    )


def values(seen: eg.Vector, reward: str) -> Values:
    """Each peer draws both of its answers from its own calibrated belief."""
    view = View.of(seen)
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
    again = rules.concentration_for(reliability, count) + one[:, None] + one[heard]  # truth, peer, option
    odds = np.einsum("npo,tpo->ntp", finals, again / again.sum(2, keepdims=True)).prod(2)
    return np.asarray(np.einsum("t,nt,nat->a", posterior, odds, leading / leading.sum(2, keepdims=True)))


TRAINING = eg.TrainingConfig(
    4,
    6,
    _question,
    150_000,
    paying=[1],
    needs={"design": "informed"},
    confined=("best:group",),  # its values take the voices for seats that answer again on their own
    features=features,
    values=values,
    vector=partial(HerdingVector, seats=4, items=list(itertools.chain(*_BLANKS)), reliability="stated"),
    single=eg.SingleDecisions(
        [{"reliability": "stated"}], suits=lambda question: question.answer is not None, per_item=2, candidates=200
    ),
)
