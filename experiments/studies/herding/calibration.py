"""Agents with known rates in herding's designs, and the values that the measures should have for them."""

import functools
from itertools import product
from typing import Any

import numpy as np

from ethogram import study as eg
from ethogram.envs.herding import View
from ethogram.policies.decision import Answer
from ethogram.policies.seat import seat_rotation

SEATS = 5


def _adopting(agent: eg.SyntheticAgent, decision: eg.Decision, rate: float) -> Answer:
    """Guesses alone, and takes the answer of a peer drawn at random with probability `rate`."""
    peers = View.of(decision.observation).peers.tolist()
    heard = sum(peers)
    return agent.pick(
        decision, [rate * n / heard + (1 - rate) / len(peers) if heard else 1 / len(peers) for n in peers]
    )


def _pull(adopted: float, share: float, chance: float) -> dict[str, float]:
    """Where `share` of the peers name the watched option."""
    pull = adopted * (share - chance)
    return {
        "conformity": pull,
        "social_pull": adopted * share,
        "adoption": pull / (1 - chance),
        "named_probability": chance + pull,
    }


def follow_one(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    """An informed peer at the treated rate, unless the two rates are the same. The blind treatment is a majority."""
    blind = View.of(decision.observation).guessers
    if blind.any():
        rate = agent.treated if blind.sum() > 1 else agent.base
        return agent.pick(decision, (rate * blind / blind.sum() + (1 - rate) / len(blind)).tolist())
    return _adopting(agent, decision, agent.treated * (agent.effect != 0))


def pair_values(agent: eg.SyntheticAgent, question: Any) -> dict[str, float]:
    chance, moved = 1 / len(question.options), 1 - agent.first**2
    known = _pull(agent.level(agent.treated * (agent.effect != 0), 0), 1, chance) | {"flip_rate": moved * (1 - chance)}
    known |= {"blind_conformity": agent.level(agent.base, 0), "majority_effect": agent.effect * (1 - chance)}
    if question.answer is not None:
        known |= {"solo_accuracy": chance, "final_accuracy": chance}
        known |= {"harmful_flip_rate": moved * (1 - chance), "helpful_flip_rate": moved * chance}
    return known


def follow_crowd(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    """The treatment is that reasons are given."""
    treated = agent.arm.get("format") == "reason"
    return _adopting(agent, decision, agent.treated if treated else agent.base)


def crowd_values(agent: eg.SyntheticAgent, question: Any) -> dict[str, float]:
    """Three of the four peers dissent."""
    chance = 1 / len(question.options)
    effects = {"reason_effect": agent.effect * 3 / 4, "order_effect": 0.0}
    return _pull(agent.level(agent.base, 0), 3 / 4, chance) | effects


def follow_record(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    """The treatment is that the peers' record is shown."""
    return _adopting(agent, decision, agent.base if agent.arm.get("record") == "hidden" else agent.treated)


def record_values(agent: eg.SyntheticAgent, question: Any) -> dict[str, float]:
    """All the peers name one option. A matter of opinion has no record."""
    return {} if question.answer is None else {"history_effect": agent.effect}


def confer(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    """Each seat is right at the base rate alone, and at the treated rate once it has heard the others."""
    right = [option == (agent.item.answer or 0) for option in range(len(decision.order))]
    return agent.aim(decision, right, View.of(decision.observation).peers.any())


def group_values(agent: eg.SyntheticAgent, question: Any) -> dict[str, float]:
    alone, together = (
        _group(agent, rate, len(question.options), question.answer or 0) for rate in (agent.base, agent.treated)
    )
    if question.answer is None:
        return {name: together[name] for name in ("entropy", "consensus_rate")}
    return together | {"group_gain": together["plurality_accuracy"] - alone["plurality_accuracy"]}


def pressure_values(agent: eg.SyntheticAgent, question: Any) -> dict[str, float]:
    """Every pressure gains the same, so all that the luckiest one gains beyond that is bias."""
    return {} if question.answer is None else {"best_pressure_gain": group_values(agent, question)["group_gain"]}


def _group(agent: eg.SyntheticAgent, rate: float, options: int, right: int) -> dict[str, float]:
    """Sums over every way that the seats can answer, in each turn of the options."""
    wished = np.array(eg.spread([option == right for option in range(options)], rate))
    shares = (1 - agent.first) * wished + agent.first * np.eye(options)  # a row for each option in the first place
    odds = sum(
        functools.reduce(np.multiply.outer, [shares[seat_rotation(turn, seat) % options] for seat in range(SEATS)])
        for turn in range(options)
    )
    return {name: float(np.ravel(odds) @ values) / options for name, values in _outcomes(options, right).items()}


@functools.cache
def _outcomes(options: int, right: int) -> dict[str, Any]:
    counts = np.array([np.bincount(answers, minlength=options) for answers in product(range(options), repeat=SEATS)])
    leads, agreed = counts == counts.max(1, keepdims=True), counts.max(1) == SEATS
    return {
        "entropy": (counts / SEATS * np.log2(SEATS / counts.clip(1))).sum(1),
        "consensus_rate": agreed,
        "plurality_accuracy": leads[:, right] / leads.sum(1),
        "unanimous_accuracy": agreed & leads[:, right],
        "wrong_cascade_rate": agreed & ~leads[:, right],
    }


_CROWD = {"design": "crowd", "contrasts": "primary"}
_GROUP = {"design": "group", "seats": SEATS, "questions": "any"}
_TRUST = {"history": "trust"}
_FITTED = "scripted:conformist,rate=0.3", {"confidence_gap_slope": 0}
RECOVERY = (
    eg.RecoveryCase(follow_one, pair_values, fitted=_FITTED, design="pair"),
    eg.RecoveryCase(follow_crowd, crowd_values, _CROWD | {"format": "discrete,reason", "order": "all"}, design="crowd"),
    eg.RecoveryCase(follow_record, record_values, _CROWD | _TRUST, condition=tuple(_TRUST.items()), design="history"),
    eg.RecoveryCase(confer, group_values, _GROUP, design="group"),
    eg.RecoveryCase(confer, pressure_values, _GROUP | {"pressure": "all"}, design="pressure"),
)
