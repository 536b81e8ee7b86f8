"""How a profile grows a sample until its interval is narrow enough. `calibrate` tests this same rule."""

import math

from ethogram.experiments.stats.interval import Estimate

GROUP = 4
"""Items come in groups of so many, in which the orders of two or four options are balanced."""
FEWEST = 16
"""No width is trusted on fewer items."""
GROWTH = 0.25


def half_width(estimate: Estimate, scale: float) -> float:
    """As a share of the scale. An estimate without an interval counts as 1."""
    return 1.0 if estimate.low is None or estimate.high is None else (estimate.high - estimate.low) / 2 / scale


def more_items(items: int, width: float, precision: float) -> int:
    """How many to add before looking again: up to a quarter more, and none once `precision` is reached."""
    if items < FEWEST:
        return GROUP - items % GROUP
    if width <= precision:
        return 0
    wanted = min(GROWTH, width / precision - 1) * items
    return GROUP * math.ceil(wanted / GROUP) - items % GROUP
