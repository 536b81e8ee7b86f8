"""A run's episodes, by their ids, and what came of forking one."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ethogram.envs.errors import InputError, quoted
from ethogram.experiments.analysis.export import Row, episode_id
from ethogram.experiments.analysis.results import score_stored
from ethogram.experiments.design.forks import CHANGED, DIFFERENCE, UNCHANGED, outcome_of
from ethogram.experiments.design.trajectory import FORK, Trajectory
from ethogram.experiments.store.blocks import Blocks
from ethogram.experiments.store.folder import open_run


def _played(blocks: Blocks) -> Iterator[Trajectory]:
    """Without their prompts, and without those that only ask comprehension questions."""
    for study, agent in blocks.players():
        for _, episodes in blocks.read(study, agent):
            yield from (t for t in episodes if t.episode.check is None)


def listed(folder: Path) -> list[Row]:
    with open_run(folder) as database:
        return [
            {
                "id": episode_id(t),
                "study": t.study,
                "agent": t.agent,
                "item": t.item,
                "repeat": t.repeat,
                "condition": t.condition,
                "steps": len({step.step for step in t.steps}),
                "outcome": outcome_of(t),
            }
            for t in _played(Blocks(database))
        ]


def find(folder: Path, wanted: str) -> Trajectory:
    """The episode whose id is `wanted` or starts with it, with its prompts."""
    with open_run(folder) as database:
        blocks = Blocks(database)
        found = [t for t in _played(blocks) if episode_id(t).startswith(str(wanted).strip().lower())]
        if len(found) != 1:
            count = f"{len(found):,} episodes whose ids start" if found else "no episode whose id starts"
            raise InputError(f"{folder}: has {count} with {quoted(wanted)}. List them: ethogram episodes {folder}")
        own = blocks.read(found[0].study, found[0].agent, messages=True, item=found[0].item)
        return next(t for _, episodes in own for t in episodes if episode_id(t) == episode_id(found[0]))


def moves(trajectory: Trajectory) -> list[Row]:
    return [
        {
            "step": move.step,
            "seat": move.seat,
            "agent": trajectory.player(move),
            "action": move.choice.action,
            "decision": move.decided,
            "status": move.choice.status,
            "options": move.options,
        }
        for move in trajectory.steps
        if move.kind == "move"
    ]


@dataclass(frozen=True)
class Effect:
    """What a fork's change does to one measure of the outcome. The interval is that of the difference."""

    outcome: str
    stored: float | None
    unchanged: float | None
    changed: float | None
    difference: float | None
    low: float | None
    high: float | None
    repeats: int
    missing: int


class Forked(NamedTuple):
    fork: Row
    """What was forked, and what was changed."""
    effects: list[Effect]
    """The main one is first."""
    warnings: list[str]

    def as_json(self) -> Row:
        changes = {key: self.fork[key] for key in ("study", "episode", "step", "replaced", "swapped")}
        return changes | {"effects": self.effects, "warnings": self.warnings}


def forked(folder: Path) -> Forked:
    with open_run(folder) as database:
        fork, blocks = database.facts(FORK)["of"], Blocks(database)
        scored = score_stored(blocks, *blocks.players()[0])
    rows, effects = {row.measure: row for row in scored.rows if not row.condition}, []
    for name, stored in fork["stored"].items():
        unchanged, changed, row = (rows[f"{name}_{part}"] for part in (UNCHANGED, CHANGED, DIFFERENCE))
        estimates = unchanged.estimate, changed.estimate, row.estimate
        effects.append(Effect(name, stored, *estimates, row.low, row.high, row.n, row.missing))
    return Forked(fork, effects, scored.warnings)
