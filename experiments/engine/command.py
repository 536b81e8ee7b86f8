"""The commands that make a run again, whether it came from the command line, a file or Python."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ethogram.agents.agent import Agent
from ethogram.envs.core.settings import spelled
from ethogram.experiments.design import registry
from ethogram.experiments.design.experiment import Part
from ethogram.experiments.engine.jobs import Job


def commands_for(jobs: Sequence[Job], seed: int, folder: Path) -> list[str]:
    """One for each part of the experiment, and one more for a part's baselines."""
    played = {id(job.part): job.part for job in jobs}.values()
    return [_command(part, [job for job in jobs if job.part is part], seed, folder) for part in played]


def spec_of(player: Agent) -> str:
    return player.spec or f"<{player.name}, from Python>"


def _command(part: Part, jobs: Sequence[Job], seed: int, folder: Path) -> str:
    """What was given as a Python object stands in angle brackets."""
    study = jobs[0].study
    words = ["ethogram", "run", part.study]
    for flag, players in (("--agent", [job.agent for job in jobs]), ("--peer", [job.peer for job in jobs])):
        specs = list(dict.fromkeys(map(spec_of, players)))
        if flag == "--agent" or specs != [study.game.default_peer]:
            words += [word for spec in specs for word in (flag, spec)]
    for seat, player in jobs[0].cast.items():
        words += ["--seat", f"{seat}={spec_of(player)}"]
    if isinstance(part.items, str | Path):
        words += ["--items", str(part.items if part.items in study.game.item_sets else part.folder / part.items)]
    elif part.items is not None:
        words += ["--items", "<a list, from Python>"]
    for name, values in registry.designs_of(study.name).read(part.settings, part.folder).items():
        words += ["--set", f"{name}={','.join(map(spelled, values))}"]
    for name in ("answers", "columns", "encoding"):
        words += [f"--{name}", getattr(part, name)] if getattr(part, name) else []
    words += ["--skip-bad-rows"] if part.skip_bad_rows else []
    words += ["--limit", str(part.limit)] if part.limit else []
    words += ["--repeats", str(part.repeats)] if part.repeats > 1 else []
    return shlex.join([*words, "--seed", str(seed), "--out", str(folder)])
