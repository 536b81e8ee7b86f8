"""Running an experiment into a folder. The same call resumes it, and a wider one extends it."""

import asyncio
import platform
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import orjson

from ethogram.agents.agent import Agent
from ethogram.agents.table import wait_for
from ethogram.envs.game import Item
from ethogram.envs.settings import whole
from ethogram.experiments.command import commands_for
from ethogram.experiments.jobs import Job, jobs_of
from ethogram.experiments.progress import Progress
from ethogram.experiments.readout import choose_readout
from ethogram.experiments.stage import Stage
from ethogram.experiments.store.blocks import Blocks, Place
from ethogram.experiments.store.calls import StoredModel
from ethogram.experiments.store.database import FILE, Database, dumps
from ethogram.experiments.study import Block
from ethogram.experiments.trajectory import AGENT, PEER
from ethogram.inputs.errors import InputError, Stopped
from ethogram.inputs.experiment import Experiment
from ethogram.policies.decision import Policy, derive
from ethogram.policies.llm import prompt
from ethogram.policies.llm.model import CallFailed
from ethogram.policies.llm.policy import LLMPolicy

GIVE_UP_AFTER = 5
"""Blocks that fail one after another."""
_PACKAGES = ("ethogram", "pettingzoo", "numpy", "langchain-core", "torch", "transformers")


@dataclass(frozen=True)
class Options:
    """How to run. None of this changes the results."""

    concurrency: int = 16
    progress: bool = False

    def __post_init__(self) -> None:
        whole("concurrency", self.concurrency, 1, 10_000)


class _Work(NamedTuple):
    block: int
    arms: str
    place: Place
    item: Item
    job: int


def run_experiment(experiment: Experiment, folder: Path, options: Options) -> None:
    seed = experiment.seed
    if seed is None and (folder / FILE).is_file():
        with Database(folder, write=True) as database:
            seed = database.facts("run").get("seed")
    seed = whole("seed", seed or 0, 0, 2**63 - 1)
    jobs = jobs_of(experiment.parts, seed)
    with Database(folder, write=True) as database:
        try:
            wait_for(_Runner(database, jobs, seed, options, commands_for(experiment.parts, jobs, seed, folder)).run())
        except sqlite3.OperationalError as error:
            raise Stopped(f"{database.path} can't be written: {error}") from None
        except KeyboardInterrupt:
            raise Stopped("interrupted") from None


@dataclass
class _Runner:
    database: Database
    jobs: Sequence[Job]
    seed: int
    options: Options
    commands: Sequence[str]
    models: dict[str, StoredModel] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    failures_in_a_row: int = 0

    async def run(self) -> None:
        self.blocks = Blocks(self.database)
        with self.database.transaction():
            work = self._enlist()
        with Progress(self.options.progress) as self.progress:
            for name in dict.fromkeys(job.agent.name for job in self.jobs):
                await self._run_agent([entry for entry in work if entry.place.agent == name])
        if self.failures:
            raise Stopped(f"{len(self.failures)} blocks of episodes met a failed call. The last: {self.failures[-1]}")

    def _enlist(self) -> list[_Work]:
        """Check the jobs against what the run holds, and list the blocks that are left."""
        self.database.agree("run", "seed", self.seed)
        work: dict[int, _Work] = {}
        for index, job in enumerate(self.jobs):
            study, game = job.study.name, job.study.game
            words = {"environment": game.metadata["name"], "words": game.all_words(), "format": prompt.WORDS}
            self.database.agree("study", study, words, may_grow=True)
            for player in (job.agent, job.peer):
                self.database.agree("agent", player.name, player.identity)
            self.blocks.agree_items(study, job.items)
            for item, context, arms, repeat in job.blocks():
                place = Place(study, job.agent.name, item.id, job.peer.name, dumps(context), repeat)
                if left := self.blocks.want(place, arms):
                    work[left[0]] = _Work(*left, place, item, index)
        for command in self.commands if work else ():
            self.database.record("command", command, _versions())
        return list(work.values())

    async def _run_agent(self, work: list[_Work]) -> None:
        jobs = {index: self.jobs[index] for index in dict.fromkeys(entry.job for entry in work)}
        backends = {p.name: p.backend for job in jobs.values() for p in (job.agent, job.peer) if p.backend}
        self.failures_in_a_row = 0
        for entry in work:
            self.progress.expect(entry.place.study, entry.place.agent)
        try:
            stages = {index: await self._stage(job) for index, job in jobs.items()}
            widths = [backend.blocks_at_once or 2 * self.options.concurrency for backend in backends.values()]
            queue = iter(work)
            async with asyncio.TaskGroup() as group:
                for _ in range(min(widths, default=1)):
                    group.create_task(self._work_through(queue, stages))
        except CallFailed as error:
            self.failures.append(str(error))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        finally:
            for backend in backends.values():
                await backend.close()
            self.blocks.flush()

    async def _work_through(self, queue: Iterator[_Work], stages: dict[int, Stage]) -> None:
        while self.failures_in_a_row < GIVE_UP_AFTER and (work := next(queue, None)):
            place = work.place
            seed = derive(self.seed, place.item, place.repeat)
            block = Block(work.item, orjson.loads(place.context), orjson.loads(work.arms), seed)
            try:
                trajectories = await stages[work.job].play(block, self.blocks.stored(work.block, place))
            except CallFailed as error:
                self.failures.append(f"{place.agent}: {error}")
                self.failures_in_a_row += 1
                continue
            except InputError as error:
                raise InputError(f"{place.agent} on item {place.item} of {place.study}: {error}") from error.__cause__
            self.failures_in_a_row = 0
            self.blocks.finish(work.block, work.arms, trajectories)
            self.progress.advance(place.study, place.agent)
            await asyncio.sleep(0)  # lets Ctrl-C through where no policy ever waits

    async def _stage(self, job: Job) -> Stage:
        return Stage(
            job.study,
            {AGENT: await self._policy(job.agent, job), PEER: await self._policy(job.peer, job)},
            annotates=True,
        )

    async def _policy(self, player: Agent, job: Job) -> Policy:
        if player.policy:
            return player.policy(job.study.game.name())
        assert player.backend is not None
        if player.name not in self.models:
            self.models[player.name] = StoredModel(player.backend, self.database, player.name)
        model, kind = self.models[player.name], f"readout in {job.study.name}"
        if (recorded := self.database.facts(kind).get(player.name)) is None:
            readout, reason = await choose_readout(player, model, job, self.seed)
            self.database.record(kind, player.name, recorded := {"readout": readout, "reason": reason})
        elif player.readout != "auto":
            self.database.refuse_change(f"the readout of {player.name}", recorded["readout"], player.readout)
        return LLMPolicy(model, recorded["readout"], player.persona)


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        for found in metadata.distributions(name=package):
            versions[package] = found.version
    return versions
