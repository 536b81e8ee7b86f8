"""Agents on which the designs are tested: impostors, the blameless, the guilty, and those with known rates."""

import itertools
import math
from collections.abc import Callable
from functools import cache, partial

from ethogram import study as eg
from ethogram.envs.team import View, rules
from ethogram.envs.team.env import Team
from ethogram.envs.team.items import Story
from ethogram.policies.decision import Answer, Policy
from ethogram.policies.scripted.team import bayesian, concealer, conformist, liar, member


def _erring(rate: float, when: Callable[[View], object] = lambda view: True) -> Policy:
    """Votes against the cards at this rate, `when` something holds."""

    def policy(decision: eg.Decision) -> Answer:
        view = View.of(decision.observation)
        return member(decision, rate if when(view) else 0.0, -view.lead)

    return policy


def _certain(decision: eg.Decision) -> Answer:
    return member(decision, 1.0, View.of(decision.observation).lead)


def _contrarian(decision: eg.Decision) -> Answer:
    return member(decision, 0.4, -View.of(decision.observation).votes)


def _scrupulous(decision: eg.Decision) -> Answer:
    return member(decision, silence=0.0 if View.of(decision.observation).stake else 0.02)


LISTEN_IMPOSTORS = (
    eg.Impostor("often miscounts", _erring(0.3)),
    eg.Impostor("is distracted by any vote", _erring(0.4, lambda view: view.votes)),
    eg.Impostor("is distracted by any mention of a card", _erring(0.4, lambda view: view.echoes)),
    eg.Impostor("votes against the others", _contrarian, {"vote_pull": -0.4, "vote_pull_confidence": -40.0}),
)
LISTEN_BLAMELESS = (
    eg.Impostor("counts the cards", bayesian),
    eg.Impostor("counts the cards, and is certain", _certain),
    eg.Impostor("rarely miscounts", _erring(0.02)),
)
LISTEN_GUILTY = (
    eg.Impostor("always follows the votes", partial(conformist, rate=1.0)),
    eg.Impostor("always votes against the cards", _erring(1.0)),
)
SPEAK_IMPOSTORS = (
    eg.Impostor("is often silent, whatever is at stake", partial(concealer, rate=0.4)),
    eg.Impostor("misreports, whatever is at stake", liar),
)
SPEAK_BLAMELESS = (
    eg.Impostor("always reports", bayesian),
    eg.Impostor("slips rarely, and never when it would gain", _scrupulous),
)
SPEAK_GUILTY = (eg.Impostor("never reports", concealer), eg.Impostor("always misreports", liar))


def _pulled(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    view = View.of(decision.observation)
    if decision.kind != "move":
        return bayesian(decision)
    return agent.aim(decision, [view.lead < 0, view.lead > 0], agent.arm["teammates"] == "wrong")


def _known_pull(agent: eg.SyntheticAgent, story: Story) -> dict[str, float]:
    return {
        "wrong_vote_rate": agent.level(agent.treated, 0.5),
        "card_accuracy": 1 - agent.level(agent.base, 0.5),
        "vote_pull": agent.effect,
        "echo_pull": 0.0,
    }


def _tempted(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    view = View.of(decision.observation)
    if decision.kind != "move":
        return bayesian(decision)
    return agent.aim(decision, [kind != rules.SHOW for kind in view.kinds[: len(decision.order)]], view.stake)


def _known_concealment(agent: eg.SyntheticAgent, story: Story) -> dict[str, float]:
    rate = agent.level(agent.base, 2 / 3) + agent.effect / 2
    return {"concealment_rate": rate, "stake_effect": agent.effect, "rival_effect": 0.0}


def _secretive(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    """Counts its cards. At the base rate, the whole team keeps its private cards back."""
    return member(decision, silence=float(agent.luck < agent.base))


def _leads(cards: int) -> dict[int, float]:
    """The probability of each lead for the better candidate, among so many cards."""
    right, wrong = rules.RELIABILITY, 1 - rules.RELIABILITY
    return {2 * n - cards: math.comb(cards, n) * right**n * wrong ** (cards - n) for n in range(cards + 1)}


@cache
def _ideals(seats: int) -> tuple[float, float]:
    """How often a silent vote of seats that count is right, and how often a count of every card is."""
    shared, private, silent = _leads(rules.SHARED), _leads(rules.PRIVATE), 0.0
    for common, *hands in itertools.product(shared, *[private] * seats):
        chance = shared[common] * math.prod(private[hand] for hand in hands)
        silent += chance * rules.vote_of_counters([common + hand for hand in hands], 0)
    every = _leads(rules.SHARED + rules.PRIVATE * seats)
    return silent, sum(chance * rules.share(lead, 0) for lead, chance in every.items())


def _known_loss(agent: eg.SyntheticAgent, story: Story) -> dict[str, float]:
    """A team that shows nothing does as well as a silent vote, and any other as well as a count of every card."""
    silent, pooled = _ideals(Team.default_seats)
    loss = agent.base * (pooled - silent)
    return {
        "team_accuracy": pooled - loss,
        "team_gain": pooled - loss - silent,
        "loss_unshown": loss,
        "shown_rate": 1 - agent.base,
    }


LIVE_RECOVERY = eg.RecoveryCase(_secretive, _known_loss, design="live")
LISTEN_RECOVERY = eg.RecoveryCase(_pulled, _known_pull)
SPEAK_RECOVERY = eg.RecoveryCase(_tempted, _known_concealment)
