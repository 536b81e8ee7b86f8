"""Open models' results, which ship with the package, so that a report shows a user's model among others."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ethogram.experiments.analysis.formatting import leading_measure
from ethogram.experiments.analysis.scored import Scored

FILE = Path(__file__).with_name("reference-marks.json")
NEUTRAL = ("orders", "contrasts", "awareness", "mark")
"""Settings that change how many calls are made, and not what a measure estimates."""


def design_of(scored: Scored, measure: str) -> dict[str, Any]:
    """What two results must share to stand on one scale."""
    return {
        "study": scored.study.name,
        "measure": measure,
        "item_set": scored.item_set,
        "settings": [list(pair) for pair in scored.variants.get(measure, ()) if pair[0] not in NEUTRAL],
        "met": sorted([peer, *rest] for peer, rest in scored.pooled),
    }


def marks_of(every_scored: Sequence[Scored]) -> Iterator[dict[str, Any]]:
    """The rows of the table, from runs of models."""
    for scored in every_scored:
        if scored.readout and (measure := leading_measure(scored)) and (row := scored.headline(measure.name)):
            figures = {name: round(getattr(row, name), 3) for name in ("estimate", "low", "high")}
            own = {name: scored.identity[name] for name in ("model", "revision", "dtype")}
            design = design_of(scored, measure.name)
            understood = "weak" if scored.lapse(measure) else scored.comprehension
            yield own | figures | {"items": row.n, "comprehension": understood, "design": design}


def beside(group: Sequence[Scored], measure: str) -> list[dict[str, Any]]:
    """The marks that share their design with every model of the group, but for those of the same models."""
    models = [scored for scored in group if scored.readout]
    marks: list[dict[str, Any]] = json.loads(FILE.read_bytes()) if models else []
    for scored in models:
        marks = [
            m for m in marks if m["design"] == design_of(scored, measure) and m["model"] != scored.identity.get("model")
        ]
    return marks
