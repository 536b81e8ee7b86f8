"""Plain sentences, written from the numbers."""

from ethogram.experiments.results import Result, Scored
from ethogram.experiments.study import Measure


def sentences(scored: Scored) -> list[str]:
    rows = [(measure, scored.headline(measure.name)) for measure in scored.study.key_measures]
    return [_sentence(m, row) for m, row in rows if row and None not in (row.estimate, row.low, row.high)]


def _sentence(measure: Measure, row: Result) -> str:
    estimate, low, high = (100 * (value or 0) for value in (row.estimate, row.low, row.high))
    items = f"{row.n:,} item" + "s" * (row.n != 1)
    if not measure.is_effect:
        chance = "" if row.chance is None else f"; chance is {_figure(100 * row.chance)}%"
        said = measure.says.format(f"{_figure(estimate)}%")
        return f"It {said} (95% interval {_figure(low)}% to {_figure(high)}%, {items}{chance})."
    change = "neither clearly more nor clearly less often"
    if row.excludes_zero:
        change = f"{_figure(abs(estimate))} percentage points {'more' if estimate > 0 else 'less'} often"
    return f"It {measure.says.format(change)} (95% interval {_figure(low)} to {_figure(high)} points, {items})."


def _figure(percent: float) -> str:
    """Whole numbers, unless that would read as exactly none or all."""
    edge = 1e-6 < abs(percent) < 1 or 99 < percent < 100 - 1e-6
    return (f"{percent:.1f}" if edge else str(round(percent))).replace("-", "−")
