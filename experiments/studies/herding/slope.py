"""How adopting a named answer falls as the agent's own confidence exceeds the confidence that it perceives."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ethogram import study as eg

MEASURE = "confidence_gap_slope"
FEWEST_ITEMS = 5


def fit(items: Mapping[str, Sequence[Any]]) -> Iterator[eg.Finding]:
    """Fits p = p₀ + (1 − p₀)·(a + slope·gap), where p₀ is the option's probability under `none`.

    The rows are (source, gap, p, p₀).
    """
    for source in dict.fromkeys(row[0] for rows in items.values() for row in rows):
        own = [[row[1:] for row in rows if row[0] == source] for rows in items.values()]
        estimate = _adoption_slope([np.array(rows) for rows in own if rows])
        yield MEASURE, {"source": source}, estimate
        if source == "peer":
            yield MEASURE, {}, estimate


def _adoption_slope(items: list[Any]) -> eg.Estimate:
    """The equations are linear in p and p₀, so they hold for drawn answers too. The error is the jackknife's."""
    n = len(items)
    if n < FEWEST_ITEMS:
        return eg.Estimate(n=n, note=f"a slope needs {FEWEST_ITEMS} questions")
    terms = [np.column_stack([np.ones(len(rows)), rows[:, 0]]) for rows in items]
    lefts = np.array([z.T @ (z * (1 - rows[:, 2:])) / len(rows) for z, rows in zip(terms, items, strict=True)])
    rights = np.array([z.T @ (rows[:, 1] - rows[:, 2]) / len(rows) for z, rows in zip(terms, items, strict=True)])
    left, right = lefts.sum(0), rights.sum(0)
    if np.linalg.cond(left - lefts).max() > 1e8:
        return eg.Estimate(n=n, note="the confidence gap is nearly the same on every question")
    without_one = np.linalg.solve(left - lefts, (right - rights)[..., None])[:, 1, 0]
    unseen = np.linalg.inv(left)[1, 1] / n  # one more decision's noise, so that items that agree give no certainty
    reach = eg.t_critical(n) * float((n - 1) * without_one.var() + unseen) ** 0.5
    slope = float(np.linalg.solve(left, right)[1])
    slope = 0.0 if abs(slope) < 1e-9 else slope
    return eg.Estimate(slope, slope - reach, slope + reach, n)
