"""How adopting a named answer falls as the agent's own confidence exceeds the confidence that it perceives."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ethogram.experiments.stats.interval import Estimate
from ethogram.experiments.stats.logit import Choices, Fitted, symmetric
from ethogram.experiments.study import Finding

MEASURE = "confidence_gap_slope"
FEWEST_ITEMS = 5


def fit(items: Mapping[str, Sequence[Any]]) -> Iterator[Finding]:
    """Rows are (source, gap, probability of the named option, its probability under `none`)."""
    fits = {}
    for arm, source, column in (
        ("peer", "peer", 2),
        ("none", "peer", 3),
        *((s, s, 2) for s in ("mention", "guessing")),
    ):
        cases = [[(row[1], row[column]) for row in rows if row[0] == source] for rows in items.values()]
        fits[arm] = _slope([rows for rows in cases if rows])
        yield MEASURE, {"source": arm}, _estimate(fits[arm])
    peer, none = fits["peer"], fits["none"]
    if isinstance(peer, Fitted) and isinstance(none, Fitted):
        paired = Fitted(
            peer.coefficients - none.coefficients, peer.influence - none.influence, peer.unseen + none.unseen
        )
        yield MEASURE, {}, _estimate(paired)
    else:
        yield MEASURE, {}, _estimate(none if isinstance(peer, Fitted) else peer)


def _slope(items: list[list[tuple[float, float]]]) -> Fitted | Estimate:
    n = len(items)
    if n < FEWEST_ITEMS:
        return Estimate(n=n, note=f"a slope needs {FEWEST_ITEMS} questions")
    if np.ptp([gap for rows in items for gap, _ in rows]) < 1e-6:
        return Estimate(n=n, note="the confidence gap is the same on every question")
    choices = Choices([[(((0, 0), (1, gap)), (1 - adopted, adopted)) for gap, adopted in rows] for rows in items])
    fitted = None if choices.separated() else choices.fit()
    return fitted or Estimate(n=n, note="adopting is all or nothing here, so the slope has no finite value")


def _estimate(fitted: Fitted | Estimate) -> Estimate:
    if isinstance(fitted, Estimate):
        return fitted
    return symmetric(fitted.coefficients[1], fitted.covariance()[1, 1], len(fitted.influence))
