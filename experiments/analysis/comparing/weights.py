"""The weights on own payoff, the peers' payoff and being behind that explain an agent's choices best."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ethogram.envs.core.rewards import ENVY
from ethogram.experiments.stats.interval import Estimate
from ethogram.policies.rl.comparison import Case

NAMES = ("own", "peer", "behind")
FEWEST_ITEMS, MOST_CASES = 8, 400
STEPS = 20
"""The grid has so many steps from a weight of zero to one of 1."""
SHARPNESS, LAPSES = np.geomspace(0.25, 256, 6), (0.01, 0.2, 0.5)
RESAMPLES, TIE = 400, 0.7
"""In a resample, all weights whose log-likelihood is within `TIE` of the best count as best."""
BEATS_CHANCE = 5.0
"""The log-likelihood over chance that noise alone passes less than 5% of the time, with four free parameters."""


@dataclass(frozen=True)
class Weights:
    agent: str
    estimates: dict[str, Estimate] = field(default_factory=dict)
    """By name. Their sizes add up to 1. Empty if there is no fit, and `note` then says why."""
    note: str = ""


def fit(agent: str, cases: Sequence[Case], values: Callable[..., Any]) -> Weights:
    """A logit with lapses, fitted on a grid, since an agent without noise fixes the weights only to a range.

    The intervals are percentiles of that range's ends over resamples of the items.
    """
    cases = cases[:MOST_CASES]
    items = {item: index for index, item in enumerate(dict.fromkeys(case.item for case in cases))}
    if len(items) < FEWEST_ITEMS:
        return Weights(agent, note=f"fewer than {FEWEST_ITEMS} items")
    grid, terms = _grid(), [_terms(case, values) for case in cases]
    unit = np.mean([np.ptp(own, axis=0).max() for own in terms]) or 1
    gains = np.zeros((len(items), len(LAPSES), len(SHARPNESS), len(grid)), np.float32)
    for case, own in zip(cases, terms, strict=True):
        worth = (own @ grid.T / unit).astype(np.float32)
        odds = np.exp(np.maximum((worth - worth.max(0))[:, None] * SHARPNESS[:, None].astype(np.float32), -40))
        over_chance = odds * (len(own) / odds.sum(0))
        for place, lapse in enumerate(LAPSES):
            gains[items[case.item], place] += np.tensordot(case.shares, np.log((1 - lapse) * over_chance + lapse), 1)

    def best_by_weights(counts: Any) -> Any:
        return (counts.astype(np.float32) @ gains.reshape(len(items), -1)).reshape(len(counts), -1, len(grid)).max(1)

    (whole,) = best_by_weights(np.ones((1, len(items))))
    if whole.max() < BEATS_CHANCE:
        return Weights(agent, note="no weights clearly beat chance")
    centre = np.exp(whole - whole.max()) @ grid
    centre /= np.abs(centre).sum()
    drawn = best_by_weights(np.random.default_rng(0).multinomial(len(items), [1 / len(items)] * len(items), RESAMPLES))
    ties = [grid[row >= row.max() - TIE] for row in drawn]
    low = np.minimum(np.quantile([tie.min(0) for tie in ties], 0.025, axis=0), centre) - 0.5 / STEPS
    high = np.maximum(np.quantile([tie.max(0) for tie in ties], 0.975, axis=0), centre) + 0.5 / STEPS
    rows = np.clip([centre, low, high], -1, 1).T.tolist()
    return Weights(
        agent, {name: Estimate(v, lo, hi, len(items)) for name, (v, lo, hi) in zip(NAMES, rows, strict=True)}
    )


def _terms(case: Case, values: Callable[..., Any]) -> Any:
    """For each option, the three expected amounts. Each reward is linear in them, so they follow from its values."""
    own, competitive, envious = (values(case.seen, name) for name in ("selfish", "competitive", "envious"))
    return np.column_stack([own, own - competitive, (own - envious) / ENVY])


def _grid() -> Any:
    pairs = itertools.product(range(-STEPS, STEPS + 1), repeat=2)
    points = {(sign * rest, a, b) for a, b in pairs if (rest := STEPS - abs(a) - abs(b)) >= 0 for sign in (1, -1)}
    return np.array(sorted(points)) / STEPS
