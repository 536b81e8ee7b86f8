"""P-values that agree with our intervals, and Holm's correction."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ethogram.experiments.stats.interval import Bounds, ratio

SMALLEST = 1e-9


def p_value(
    values: ArrayLike,
    bounds: Bounds,
    reach: float | None = None,
    weights: ArrayLike | None = None,
    method: str = "ethogram",
) -> float:
    """The least alpha at which the interval for the mean of the items' values, or their ratio, leaves out zero."""
    items = np.asarray(values, float)

    def leaves_out_zero(alpha: float) -> bool:
        found = ratio(items, np.ones(len(items)) if weights is None else weights, bounds, alpha, reach, method)
        return (found.low or 0) > 0 or (found.high or 0) < 0

    low, high = SMALLEST, 0.999
    if abs(items.mean()) < 1e-12 or not leaves_out_zero(high):
        return 1.0
    for _ in range(14):
        middle = (low * high) ** 0.5
        low, high = (low, middle) if leaves_out_zero(middle) else (middle, high)
    return float(high)


def holm(values: Sequence[float]) -> list[float]:
    adjusted, most = [0.0] * len(values), 0.0
    for rank, index in enumerate(sorted(range(len(values)), key=values.__getitem__)):
        adjusted[index] = most = max(most, min((len(values) - rank) * values[index], 1.0))
    return adjusted
