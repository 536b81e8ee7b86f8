"""The smallest effect that a planned run could detect."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ethogram.experiments.analysis.in_memory import score_in_memory
from ethogram.experiments.analysis.scored import Scored
from ethogram.experiments.engine.jobs import Job
from ethogram.experiments.stats.power import expected_reach, smallest_effect

ASSUMED_SPREAD = 0.25
"""Of an effect between items, as a share of the greatest effect that there can be."""


class Detectable(NamedTuple):
    measure: str
    items: int
    spread: float
    from_pilot: bool
    effect: float | None
    """None for a rate, or where no effect would be found."""
    reach: float | None = None
    """Half of the expected 95% interval."""


def detectable(job: Job, pilot: Sequence[Scored], spread: float | None = None) -> Iterator[Detectable]:
    """For each bounded effect and key rate that the design gives.

    Not every item bears on every effect, which a dry run shows.
    """
    sample = job.items[:60]
    dry = score_in_memory(job, "scripted:random", sample, 0)
    same_study = [scored for scored in pilot if scored.study.name == job.study.name]
    own = [scored for scored in same_study if scored.stored_as == job.team.name]
    smallest = cache(smallest_effect)
    for measure in job.study.measures:
        row = dry.headline(measure.name)
        if not ((measure.is_effect or measure.says) and row and row.n and np.isfinite(measure.bounds).all()):
            continue
        cells = [s.cells.get((measure.name, ())) for s in own or same_study]
        seen = [cell.spread for cell in cells if cell and len(cell.items) > 1]
        used = max(seen) if seen else measure.scale * (ASSUMED_SPREAD if spread is None else spread)
        items = round(row.n * len(job.items) / len(sample))
        effect = smallest(items, used, (-measure.scale, measure.scale)) if measure.is_effect else None
        yield Detectable(measure.name, items, used, bool(seen), effect, expected_reach(items, used, measure.scale))
