"""The report's first screen: each study's primary measure on its scale, with baselines and open models beside it."""

import math
from collections.abc import Sequence
from typing import Any

from ethogram.experiments.analysis.formatting import leading_measure, summary
from ethogram.experiments.analysis.scored import Scored
from ethogram.experiments.design.measure import Measure
from ethogram.report import references
from ethogram.report.canvas import colour, in_words

MARGIN = 4
"""Per cent of the strip's width, on either side of the scale."""


def strip(group: Sequence[Scored], agents: Sequence[str]) -> dict[str, Any]:
    """What the template draws for one study. Places along the scale are in per cent of the width."""
    measured = [scored for scored in group if not scored.is_baseline] or list(group)
    measure = leading_measure(measured[0])
    said = [(scored, colour(agents.index(scored.agent)), summary(scored)) for scored in measured]
    rows = [(s, row) for s in group if measure and (row := s.headline(measure.name)) and row.estimate is not None]
    if not (measure and rows):
        return {"said": said, "marks": []}
    ends = [end for _, row in rows for end in (row.low, row.estimate, row.high) if end is not None]
    others = references.beside(group, measure.name)
    low, high = _range(measure, [*ends, *(mark["estimate"] for mark in others)])

    def place(value: float | None, default: float = 0.0) -> float:
        share = ((default if value is None else value) - low) / (high - low)
        return round(MARGIN + (100 - 2 * MARGIN) * min(max(share, 0), 1), 2)

    marks = [
        {
            "name": in_words(scored.agent),
            "colour": colour(agents.index(scored.agent)),
            "at": place(row.estimate),
            "low": place(row.low, low),
            "high": place(row.high, high),
            "hollow": not scored.understood or bool(scored.lapse(measure)),
            "baseline": scored not in measured,
        }
        for scored, row in rows
    ]
    reference = 0.0 if measure.is_effect else rows[0][1].chance
    ticks = [low + (high - low) * step / 4 for step in range(5)]
    percent = measure.scale == 1 and math.isfinite(measure.bounds[1])
    unit = "percentage points" if measure.is_effect else "per cent"
    return {
        "said": said,
        "title": f"{measure.title}, in {unit}" if percent else measure.title,
        "marks": marks,
        "others": [
            {"name": mark["model"].rpartition("/")[2], "hollow": mark["comprehension"] != "passed"}
            | {"at": place(mark["estimate"]), "low": place(mark["low"]), "high": place(mark["high"])}
            for mark in others
        ],
        "ticks": [(place(tick), f"{tick * (100 if percent else 1):.3g}".replace("-", "−")) for tick in ticks],
        "reference": None if reference is None else place(reference),
    }


def _range(measure: Measure, values: Sequence[float]) -> tuple[float, float]:
    """An effect's scale either way, or a rate's bounds, unless the values need more."""
    if measure.is_effect:
        reach = measure.scale * max(math.ceil(max(map(abs, values)) / measure.scale - 0.1), 1)
        return -reach, reach
    if all(map(math.isfinite, measure.bounds)):
        return measure.bounds
    return math.floor(min(0, *values)), math.ceil(max(1, *values))
