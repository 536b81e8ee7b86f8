"""Which trained agent makes an agent's own decisions most likely."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ethogram.experiments.comparing.cases import Case, halves
from ethogram.experiments.comparing.returns import by_item, clustered
from ethogram.experiments.stats.interval import Estimate
from ethogram.experiments.stats.multiple import p_value
from ethogram.experiments.study import ANY
from ethogram.policies.rl.best import VALUES, Values, greedy
from ethogram.policies.rl.trained import Trained

LAPSES = np.linspace(0.01, 1, 100)
FEWEST_ITEMS = 4


@dataclass(frozen=True)
class Fit:
    candidate: str
    gain: Estimate
    """Held-out log-likelihood over that of chance, in nats a decision."""
    lapse: float


@dataclass(frozen=True)
class Match:
    agent: str
    nearest: tuple[str, ...]
    """Several in a tie, and none if none beats chance."""
    fits: list[Fit]

    @property
    def verdict(self) -> str:
        if not self.fits:
            return f"none: the trained agents disagree on fewer than {FEWEST_ITEMS} of its items"
        if not self.nearest:
            return "none: no trained agent clearly beats chance"
        return self.nearest[0] if len(self.nearest) == 1 else f"a tie between {' and '.join(self.nearest)}"


def match(game: str, agent: str, cases: Sequence[Case], trained: Mapping[str, Trained]) -> Match:
    """Only decisions on which the candidates disagree count. A lapse rate is fitted on the other half of the items."""
    foretold = {
        name: [one.probabilities(case.seen, len(case.shares)) for case in cases] for name, one in trained.items()
    }
    if game == "herding":
        foretold["the Bayesian"] = [greedy(VALUES[game](case.seen, "own")) for case in cases]
    telling = [
        i
        for i in range(len(cases))
        if len({int(own[i].argmax()) for own in foretold.values()}) > 1 or len(foretold) == 1
    ]
    half = halves([cases[index].item for index in telling])
    if len(half) < FEWEST_ITEMS:
        return Match(agent, (), [])
    sides = np.array([half[cases[index].item] for index in telling])
    gains, fits = {}, []

    def means(values: Values, among: Any) -> list[float]:
        return list(by_item((cases[telling[place]].item, values[place]) for place in np.flatnonzero(among)).values())

    everywhere = np.ones(len(telling), bool)
    for name, own in foretold.items():
        table = np.array([_gains(cases[index].shares, own[index]) for index in telling])
        chosen = np.array([table[sides != side].sum(0).argmax() for side in (0, 1)])
        gains[name] = table[np.arange(len(telling)), chosen[sides]]
        fits.append(Fit(name, clustered(means(gains[name], everywhere)), float(LAPSES[chosen].mean())))
    fits.sort(key=lambda fit: -(fit.gain.value or 0))
    best = fits[0].candidate
    if (fits[0].gain.value or 0) <= 1e-9 or p_value(means(gains[best], everywhere), ANY) * len(fits) > 0.05:
        return Match(agent, (), fits)

    def beaten(name: str) -> bool:
        """On the decisions where these two disagree."""
        apart = [foretold[best][index].argmax() != foretold[name][index].argmax() for index in telling]
        return (clustered(means(gains[best] - gains[name], apart)).low or 0) > 0

    return Match(agent, tuple(fit.candidate for fit in fits if not beaten(fit.candidate)), fits)


def _gains(shares: Values, foretold: Values) -> Values:
    """For each lapse rate."""
    return np.asarray(np.log((1 - LAPSES[:, None]) * foretold * len(shares) + LAPSES[:, None]) @ shares)
