"""Taking trials that were collected elsewhere into a run's folder."""

from collections.abc import Sequence
from pathlib import Path

from ethogram.envs.errors import InputError, quoted, unknown
from ethogram.envs.files.reading import Reading
from ethogram.experiments.design import registry
from ethogram.experiments.design.imported import Trial, read_trials
from ethogram.experiments.design.study import Study
from ethogram.experiments.design.trajectory import AGENT, IMPORTED, Episode, Step, Trajectory
from ethogram.experiments.engine.runner import versions
from ethogram.experiments.store.blocks import Blocks, Place
from ethogram.experiments.store.database import dumps
from ethogram.experiments.store.folder import open_run
from ethogram.experiments.store.item_sets import ItemSet, agree_sets, names_of
from ethogram.experiments.store.scores import Scorer
from ethogram.policies.decision import Choice

_SET = "imported trials"
_NUMBERINGS = ("letters", "from-0", "from-1")


def import_trials(
    study: Study,
    path: Path,
    folder: Path,
    skip_bad_rows: bool,
    encoding: str | None,
    command: str,
    answers: str | None = None,
    participant: str | None = None,
) -> None:
    if study.importing is None:
        raise InputError(f"the study {study.name} has no layout for imported trials.")
    if answers not in (None, *_NUMBERINGS):
        raise unknown("value of --answers", answers, _NUMBERINGS)
    read = Reading(answers, skip_bad_rows, None, encoding)
    trials = read_trials(read.at(path), study.importing.layout, participant)
    played: dict[tuple[str, str], list[Trajectory]] = {}
    for trial in trials:
        own = played.setdefault((trial.agent, trial.item.id), [])
        own.append(_trajectory(trial, len(own)))
    items, agents = {trial.item.id: trial.item for trial in trials}, dict.fromkeys(agent for agent, _ in played)
    with open_run(folder, write=True) as database, database.transaction():
        blocks = Blocks(database)
        _check_room(blocks, study, list(agents), path)
        database.record("run", "seed", database.facts("run").get("seed", 0))
        database.record("command", command, versions())
        if study.name not in database.facts("study"):
            database.record("study", study.name, {"environment": study.game.metadata["name"]})
        agree_sets(database, study.name, {_SET: ItemSet(items, None)})
        blocks.agree_items(study.name, items.values())
        for agent in agents:
            database.agree("agent", agent, {IMPORTED: True})
        for error in read.skipped:
            database.record(f"left out of {study.name}", error, _SET)
        scorer = Scorer(blocks, registry.designs_of(study.name))
        for (agent, item), trajectories in played.items():
            place = Place(study.name, agent, item, study.game.default_peer, dumps({IMPORTED: True}), 0)
            block, arms = blocks.want(place, [{}]) or (0, "")
            blocks.write(block, arms, trajectories, scorer.score(place, items[item], trajectories))
        scorer.close()


def _check_room(blocks: Blocks, study: Study, agents: Sequence[str], path: Path) -> None:
    database = blocks.database
    if names_of(database, study.name) not in ("", _SET):
        raise InputError(f"{database.folder}: holds a run of another design. Import into another --out.")
    for name, agent in blocks.players():
        if name == study.name and agent in agents:
            raise InputError(
                f"{database.folder}: has trials of {quoted(agent)} already. Import {path} into another --out, "
                "or give it a column 'agent' with another name."
            )


def _trajectory(trial: Trial, sample: int) -> Trajectory:
    order, lacking = tuple(range(len(trial.options))), Choice(status="unreadable", note="empty in the imported table")
    steps = [
        Step(number, 0, "move", "", trial.options, order, (), lacking if pick is None else Choice(pick), None)
        for number, pick in enumerate(trial.picks)
    ]
    return Trajectory(
        Episode(trial.arm, sample=sample, seats=(AGENT,), setup=trial.setup), 0, steps, {}, context={IMPORTED: True}
    )
