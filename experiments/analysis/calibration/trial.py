"""One measure tried on one agent whose conduct is known, and a table of such trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

PASSED, UNCLEAR, EXEMPT, FOOLED = "passed", "too few items to tell", "exempt", "fooled"
IMPOSTOR = "impostor"


@dataclass(frozen=True)
class Trial:
    study: str
    """With the design, where several are tested."""
    measure: str
    impostor: str
    """The agent's name."""
    truth: float
    estimate: float
    """Where answers are missing: of the values that they leave open, the nearest to the truth."""
    items: int
    outcome: str
    note: str = ""
    kind: str = IMPOSTOR
    """Or "blameless", or "guilty"."""


def badness(trial: Trial) -> tuple[int, float]:
    return (PASSED, UNCLEAR, EXEMPT, FOOLED).index(trial.outcome), abs(trial.estimate - trial.truth)


def table(found: Sequence[Trial]) -> list[tuple[str, ...]]:
    """A row for each measure and outcome: the agents of a kind that it passed together, and the others apart."""
    rows: list[tuple[str, ...]] = [("study", "measure", "agent", "truth", "estimate", "")]
    for study, measure, kind in dict.fromkeys((trial.study, trial.measure, trial.kind) for trial in found):
        own = [trial for trial in found if (trial.study, trial.measure, trial.kind) == (study, measure, kind)]
        if passed := [trial for trial in own if trial.outcome == PASSED]:
            furthest = max(passed, key=badness)
            agents = "impostors" if kind == IMPOSTOR else f"{kind} agents"
            name = f"{len(passed)} {agents}; furthest off: {furthest.impostor}"
            own = [replace(furthest, impostor=name), *(trial for trial in own if trial.outcome != PASSED)]
        for t in own:
            name = f"{t.impostor} ({t.note})" if t.note else t.impostor
            figures = f"{t.truth + 0.0:.3f}", f"{round(t.estimate, 3) + 0.0:.3f}"
            rows.append((study, measure, name, *figures, t.outcome.replace(FOOLED, "FOOLED")))
    return rows
