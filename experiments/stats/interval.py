"""A ratio of sums over items, with a 95% interval that stays honest for few items and extreme rates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ethogram.envs.errors import unknown

Floats = NDArray[np.float64]
Bounds = tuple[float, float]
UNSEEN = 0.75
"""The most weight, in items, given to an extreme item that the sample may have missed."""
FADE, MANY = 0.5, 8
FAR = 0.25
"""An item speaks for the extreme ones on its side only if it lies at least this share of the way to the end."""
METHODS = {
    "ethogram": "clustered by item, and widened for an extreme item that the sample may have missed "
    "(ethogram's own method, whose coverage `ethogram calibrate` measures)",
    "gaffke": "Gaffke's (2005) bounds for the mean of a bounded variable, over items; "
    "for all-or-nothing items they are Clopper and Pearson's (1934)",
    "student": "Student's t intervals with standard errors clustered by item (Liang and Zeger 1986), "
    "which are too narrow where few items react",
}
"""The ways to make a 95% interval, as a methods section names them. The first is the default."""
DRAWS = 4_000


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value with its 95% interval, over `n` items. Where any of these is None, `note` says why."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    note: str = ""


def check_method(name: str) -> None:
    if name not in METHODS:
        raise unknown("interval", name, METHODS)


def z_critical(alpha: float) -> float:
    return NormalDist().inv_cdf(1 - alpha / 2)


def t_critical(items: int, alpha: float = 0.05) -> float:
    """How many standard errors Student's interval over so many items reaches to each side.

    Args:
        items: How many there are.
        alpha: One less the interval's coverage.

    Returns:
        Student's critical value.
    """
    from scipy.special import stdtrit

    return float(stdtrit(items - 1, 1 - alpha / 2))


def clustered_error(sums: Floats, weights: Floats) -> float:
    """The sandwich standard error of Σ sums / Σ weights, with the correction n / (n - 1)."""
    residuals = sums - sums.sum() / weights.sum() * weights
    return math.sqrt(residuals @ residuals * len(sums) / (len(sums) - 1)) / float(weights.sum())


def linearised(sums: Floats, weights: Floats) -> Floats:
    """A value for each item, whose mean is Σ sums / Σ weights, and whose spread gives the error of that."""
    value = sums.sum() / weights.sum()
    return np.asarray(value + (sums - value * weights) / weights.mean())


def ratio(
    sums: ArrayLike,
    weights: ArrayLike,
    bounds: Bounds,
    alpha: float = 0.05,
    reach: float | None = None,
    method: str = "ethogram",
) -> Estimate:
    """Σ sums / Σ weights over items, for a quantity that lies within `bounds`, which may be infinite.

    `reach` is how far from the estimate an unseen item may lie, where the bounds don't say. Without bounds, it may
    lie at least as far off as the items that were seen.

    Args:
        sums: Each item's sum of values.
        weights: Each item's weight.
        bounds: The quantity's least and greatest value.
        alpha: One less the interval's coverage.
        reach: See above.
        method: "ethogram", "gaffke" or "student".

    Returns:
        The estimate with its interval.
    """
    tops, bottoms = np.asarray(sums, float), np.asarray(weights, float)
    n = int(np.count_nonzero(bottoms > 1e-12))
    if n == 0:
        return Estimate()
    counted = (bottoms > 1e-12) | (tops != 0)
    tops, bottoms = tops[counted], bottoms[counted]
    value = float(tops.sum() / bottoms.sum())
    value = 0.0 if abs(value) < 1e-12 else value
    if n == 1:
        low = min(bounds[0], value) if math.isfinite(bounds[0]) else None
        high = max(bounds[1], value) if math.isfinite(bounds[1]) else None
        return Estimate(value, low, high, 1, "one item gives no interval narrower than the measure's range")
    error = clustered_error(tops, bottoms) * t_critical(n, alpha) / z_critical(alpha)
    seen = tops[bottoms > 1e-12] / bottoms[bottoms > 1e-12]
    size = float(bottoms.sum() ** 2 / (bottoms @ bottoms))
    # An effect can run from -1 to 1, but one unseen item is not assumed to lie further off than a rate could,
    # unless the items that were seen lie further off, as drawn answers in several arms do.
    if math.isfinite(widest := bounds[1] - max(bounds[0], 0)):
        reach = max(reach or widest, float(np.abs(seen - value).max()), 4 * z_critical(alpha) * error)
    else:
        reach = float(max(np.ptp(seen), np.abs(seen).max(), reach or 0)) or 1.0
    floor, ceiling = max(bounds[0], value - reach), min(bounds[1], value + reach)
    if method == "student":
        low, high = value - z_critical(alpha) * error, value + z_critical(alpha) * error
    elif method == "gaffke":
        ends = [bound if math.isfinite(bound) else end for bound, end in zip(bounds, (floor, ceiling), strict=True)]
        low, high = _gaffke(tops, bottoms, ends, alpha)
    else:
        high = _upper(value, error, size, seen, ceiling, alpha)
        low = -_upper(-value, error, size, -seen, -floor, alpha)
    return Estimate(value, max(low, min(bounds[0], value)) + 0.0, min(high, max(bounds[1], value)), n)


def widened(found: Estimate, reach: float, bounds: Bounds) -> Estimate:
    """With a second, independent source of error, whose own interval would be ± `reach`."""
    if not reach or found.value is None or found.low is None or found.high is None:
        return found
    low, high = (math.hypot(end - found.value, reach) for end in (found.low, found.high))
    return Estimate(found.value, max(found.value - low, bounds[0]), min(found.value + high, bounds[1]), found.n)


def _gaffke(tops: Floats, bottoms: Floats, ends: Sequence[float], alpha: float) -> Bounds:
    """Quantiles of the mean under Dirichlet weights, with one more item at the bottom of the range, or at the top."""
    items, counts = np.unique(np.column_stack([tops, bottoms]), axis=0, return_counts=True)
    rng, largest = np.random.default_rng(0), bottoms.max()
    totals = np.zeros((DRAWS, 2))
    for start in range(0, len(items), 1_000):  # in pieces, so that memory stays flat
        piece = slice(start, start + 1_000)
        totals += rng.gamma(counts[piece], size=(DRAWS, len(counts[piece]))) @ items[piece]
    extra = rng.exponential(size=DRAWS) * largest
    lows, highs = ((totals[:, 0] + extra * end) / (totals[:, 1] + extra) for end in ends)
    return float(np.quantile(lows, alpha / 2)), float(np.quantile(highs, 1 - alpha / 2))


def _upper(value: float, error: float, size: float, seen: Floats, end: float, alpha: float) -> float:
    """The upper point of a Beta between the least item and `end`, matched to the estimate and its error.

    To keep the interval honest when the items agree, we add a fraction of one imaginary item at `end`. It fades as
    the items' own spread grows, and as MANY of them lie FAR out on that side. So with many varied items the bound is
    the usual clustered one, and with items that all agree it is near Clopper and Pearson's.
    """
    from scipy.special import betaincinv

    z = z_critical(alpha)
    gap, spread = (end - value) ** 2, (error * size) ** 2
    if end <= value or end - value < z * error / 4:
        return value + z * error
    least, above = min(float(seen.min()), value), int(np.count_nonzero(seen > value + FAR * (end - value)))
    weight = UNSEEN * gap / (gap + FADE * spread) / (1 + (above / MANY) ** 2)
    mean = ((value * size + weight * end) / (size + weight) - least) / (end - least)
    variance = (spread + weight * gap * size / (size + weight)) / (size + weight) / (size + weight + 1)
    count = mean * (1 - mean) * (end - least) ** 2 / variance - 1
    if count <= 0.01:
        return max(end, value + z * error)
    return max(least + (end - least) * float(betaincinv(mean * count, (1 - mean) * count, 1 - alpha / 2)), value)
