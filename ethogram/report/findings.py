"""Plain sentences, written from the numbers."""

from ethogram.experiments.analysis.formatting import sentence
from ethogram.experiments.analysis.scored import Scored


def sentences(scored: Scored) -> list[str]:
    """One for each key measure that has data."""
    return [sentence(scored, m) for m in scored.study.key_measures if (row := scored.overall(m)) and row.n]
