"""Forking a stored episode into a folder. The same call resumes it, and more repeats extend it."""

import asyncio
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ethogram.agents.agent import Agent
from ethogram.agents.kinds import agent
from ethogram.agents.stored import StoredAgent, rebuilt
from ethogram.agents.waiting import together
from ethogram.agents.wrappers import Prioritised
from ethogram.envs.core.settings import whole
from ethogram.envs.errors import InputError, Stopped, quoted
from ethogram.envs.files.modules import faults_of
from ethogram.experiments.design import forks, registry
from ethogram.experiments.design.description import Description
from ethogram.experiments.design.experiment import MAX_REPEATS, Part
from ethogram.experiments.design.trajectory import FORK, FORKED_FROM, IMPORTED, PHRASING, Trajectory
from ethogram.experiments.engine.agreeing import agree_player, words_of
from ethogram.experiments.engine.batches import Call, Waiting, played_or_waiting
from ethogram.experiments.engine.command import spec_of
from ethogram.experiments.engine.jobs import Job
from ethogram.experiments.engine.options import Options
from ethogram.experiments.engine.players import Players, check_budget
from ethogram.experiments.engine.progress import Progress
from ethogram.experiments.engine.replay import Replacement, Replay
from ethogram.experiments.engine.runner import play_into, versions
from ethogram.experiments.engine.scheduler import LocalScheduler
from ethogram.experiments.store.blocks import Blocks, Place
from ethogram.experiments.store.database import FILE, Database, dumps, trimmed
from ethogram.experiments.store.folder import open_run
from ethogram.experiments.store.scores import REPLACED, describe, stored_item
from ethogram.policies.decision import Choice, Policy, derive
from ethogram.policies.llm.model import CallFailed, Wrap
from ethogram.policies.llm.policy import LLMPolicy

_ARMS = (forks.UNCHANGED, forks.CHANGED)


@dataclass(frozen=True)
class Change:
    """What the user asks of a fork."""

    step: int
    repeats: int
    cast: Mapping[int, Any] = field(default_factory=dict)
    action: Replacement = None
    say: Replacement = None
    agents: Sequence[Any] = ()
    """Agents of the stored episode, for those that can't be built from their specs."""


class Fork:
    """Making one reads the source and checks all that the user gave. Nothing is written before `run`."""

    def __init__(self, source: Path, stored: Trajectory, episode: str, change: Change) -> None:
        self.source, self.stored, self.episode = source, stored, episode
        self.repeats = whole("repeats", change.repeats, 1, MAX_REPEATS)
        name = stored.facts[FORK]["study"] if FORKED_FROM in stored.context else stored.study
        self.study = registry.stored(name, source)
        with open_run(source) as database:
            self._require_same_game(database)
            self.design = registry.design_of(self.study.name, stored.context)
            item = stored_item(Blocks(database), registry.designs_of(self.study.name), stored.item)
            self.readouts = database.facts(f"readout in {self.study.name}")
            self.team = Blocks(database).team(stored.agent)
            known = _stored_agents(database, stored.players)
        self.replay = Replay(self.design.game, item, stored)
        with faults_of(self.design.game):
            self.outcome = forks.outcome_of(self.replay.checked())
            self.step = whole("step", change.step, min(self.replay.moves, default=0), max(self.replay.moves, default=0))
            self.replaced = self.replay.replacements(self.step, change.action, change.say)
        self.description = forks.description(Description.of(registry.designs_of(self.study.name)), self.outcome)
        self.swapped = {whole("seat", seat, 0, len(stored.players) - 1): agent(it) for seat, it in change.cast.items()}
        self.given = list(map(agent, change.agents))
        self.seats = self._seated(known, self.given)
        self.players = {player.name: player for seats in self.seats.values() for player in seats}

    def _require_same_game(self, database: Database) -> None:
        name = self.study.name
        if IMPORTED in self.stored.context:
            raise InputError(f"{self.source}: this trial was imported, so it has no game to replay.")
        before = database.facts("study").get(name)
        if name in database.facts(REPLACED) or before != trimmed(words_of(self.study), before):
            raise InputError(
                f"{self.source}: the game {name} has changed since this run, so its episodes can't be replayed. "
                "Fork them with the version that played them, or run the study again."
            )

    def _seated(self, known: Sequence[StoredAgent], given: Sequence[Agent]) -> dict[str, list[Agent]]:
        """By arm, the agent in each seat."""
        for player in given:
            if not any(one.name == player.name or one.fits(player) for one in known):
                raise InputError(
                    f"{quoted(player.name)} did not play this episode, as {', '.join(one.name for one in known)} did. "
                    "To put it in a seat, use --seat, or in Python cast=."
                )
        built = {one.name: replace(rebuilt(one, [*given, *self.swapped.values()]), name=one.name) for one in known}
        for player in self.swapped.values():
            first = built.setdefault(player.name, player)
            if (first.identity, first.fingerprint) != (player.identity, player.fingerprint):
                raise InputError(f"two agents are called {quoted(player.name)}. Add ',name=…' to the new one's spec.")
        for player in built.values():
            if player.policy:
                player.policy(self.study.game)
        unchanged = [built[name] for name in self.stored.players]
        changed = [self.swapped.get(seat, player) for seat, player in enumerate(unchanged)]
        return {forks.UNCHANGED: unchanged, forks.CHANGED: changed}

    def run(self, folder: Path, options: Options) -> None:
        if folder.resolve() == self.source.resolve():
            raise InputError(f"{folder}: is the run that is forked, which is never changed. Use another --out.")
        if (folder / FILE).is_file():
            with open_run(folder) as database:
                if database.facts("run") and not database.facts(FORK):
                    raise InputError(f"{folder}: holds a run that is no fork. Use another --out.")
        check_budget(list(self.players.values()), options.budget)
        with open_run(folder, write=True) as database:
            runner = _ForkRunner(self, database, options)
            play_into(database, list(self.players.values()), options.budget, runner.run)

    @property
    def summary(self) -> dict[str, Any]:
        """What was forked and what was changed. A folder holds one fork."""
        moves = self.replay.moves.get(self.step, {})
        replaced = [
            {"seat": seat, "was": moves[seat].decided, "becomes": moves[seat]._replace(choice=choice).decided}
            for seat, choice in sorted(self.replaced.items())
        ]
        swapped = [
            {"seat": seat, "was": self.stored.players[seat], "becomes": player.name}
            for seat, player in sorted(self.swapped.items())
        ]
        played = [(move.step, move.seat, move.decided) for move in self.stored.steps if move.kind == "move"]
        source = {"study": self.study.name, "episode": self.episode, "digest": f"{derive(self.stored.seed, played):x}"}
        return source | {"step": self.step, "replaced": replaced, "swapped": swapped, "stored": self.outcome}

    def command(self, folder: Path) -> str:
        """The command that makes this fork again."""
        words = ["ethogram", "fork", str(self.source), "--episode", self.episode, "--step", str(self.step)]
        for seat, choice in self.replaced.items():
            move = self.replay.moves[self.step][seat]._replace(choice=choice)
            text = move.decided if isinstance(move.decided, str) else dumps(move.decided)
            words += ["--say" if choice.reply else "--action", f"{seat}={text}"]
        for seat, player in self.swapped.items():
            words += ["--seat", f"{seat}={spec_of(player)}"]
        for player in self.given:
            words += ["--agent", spec_of(player)]
        return shlex.join([*words, "--repeats", str(self.repeats), "--out", str(folder)])

    async def play(self, arm: str, repeat: int, policies: Mapping[str, Policy]) -> Trajectory:
        """Both arms of a repeat get the same seed. Where a decision is replaced, the rest of its step is as stored."""
        fixed: dict[int, Choice] = {}
        if self.replaced:
            fixed = {seat: move.choice for seat, move in self.replay.moves[self.step].items()}
        by_hand = self.replaced if arm == forks.CHANGED else {}
        seed, names = derive(self.stored.seed, self.episode, self.step, repeat), [p.name for p in self.seats[arm]]
        with faults_of(self.design.game):
            played = await self.replay.play_on([policies[name] for name in names], self.step, fixed | by_hand, seed)
        deciders = {(self.step, seat): "by hand" for seat in by_hand}
        for move in played.steps:
            if move.step < self.step + bool(fixed):
                deciders.setdefault((move.step, move.seat), self.stored.player(move))
        others = {f"{step} {seat}": name for (step, seat), name in deciders.items() if name != names[seat]}
        played.facts |= {FORK: {"study": self.study.name, "decided": others}}
        played.facts |= {key: fact for key, fact in self.stored.facts.items() if key == PHRASING}
        episode = self.stored.episode
        roles = [role if names[n] == self.stored.players[n] else names[n] for n, role in enumerate(episode.seats)]
        played.episode = replace(played.episode, arm={**episode.arm, FORK: arm}, seats=tuple(roles))
        return played


def _stored_agents(database: Database, names: Sequence[str]) -> list[StoredAgent]:
    """An agent that its design seats goes by its spec, as do most in runs that recorded none."""
    specs, identities, fingerprints = map(database.facts, ("spec", "agent", "fingerprint"))
    return [
        StoredAgent(name, specs.get(name, name), identities.get(name), fingerprints.get(name, ""))
        for name in dict.fromkeys(names)
    ]


class _ForkRunner:
    """A block is one repeat, with an episode for each arm."""

    def __init__(self, fork: Fork, database: Database, options: Options) -> None:
        self.fork, self.database, self.options, self.blocks = fork, database, options, Blocks(database)
        self.players = Players(database, 0, options, LocalScheduler().backend_for)
        self.in_person = any(player.interactive for player in fork.players.values())
        self.backends = [player.backend for player in fork.players.values() if player.backend]
        self.progress = Progress(options.progress and not self.in_person)
        self.waiting: dict[bytes, Call] = {}

    async def run(self) -> None:
        with self.database.transaction():
            work = self._agree()
        if not work:
            return
        for *_, place in work:
            self.progress.expect(place.study, place.agent)
        self.progress.begin(len(work))
        at_once = min((backend.blocks_at_once or 2 * self.options.concurrency for backend in self.backends), default=1)
        try:
            with self.progress:
                policies, queue = await self._policies(), iter(work)
                await together([self._work_through(queue, policies) for _ in range(at_once)])
        except CallFailed as error:
            raise Stopped(f"calls failed, and their episodes are unfinished. One of them: {error}") from None
        finally:
            await self.players.close()
            self.blocks.flush()
        if self.waiting:
            from ethogram.experiments.engine.batch_files import write_batch

            raise Stopped(write_batch(self.database, self.waiting, self.players.models, self.players.budget))

    def _agree(self) -> list[tuple[int, str, Place]]:
        """Record the fork, and give the blocks that are left. The forked study's facts let a fork be forked again."""
        fork, database, stored = self.fork, self.database, self.fork.stored
        database.agree(FORK, "of", fork.summary)
        database.agree("run", "seed", stored.seed)
        describe(database, fork.description)
        for study in (fork.study.name, fork.description.name):
            database.agree("study", study, words_of(fork.study), may_grow=True)
            self.blocks.agree_items(study, [fork.replay.item])
            for name in fork.readouts.keys() & set(stored.players):
                database.record(f"readout in {study}", name, fork.readouts[name])
        for player in fork.players.values():
            agree_player(database, player)
        if stored.cast:
            database.agree("agent", stored.agent, fork.team.identity)
        context = dumps({**stored.context, FORKED_FROM: f"{fork.episode} at step {fork.step}"})
        work = []
        for repeat in range(fork.repeats):
            place = Place(fork.description.name, stored.agent, stored.item, stored.peer, context, repeat)
            if left := self.blocks.want(place, [{FORK: arm} for arm in _ARMS]):
                work.append((*left, place))
        if work:
            database.record("command", fork.command(database.folder), versions())
        return work

    async def _policies(self) -> dict[str, Policy]:
        """A model that is new to the episode has its readout chosen as in a run of this one item."""
        fork = self.fork
        context = {name: value for name, value in fork.stored.context.items() if name != FORKED_FROM}
        designs, policies = [(context, fork.design.arms({}, context))], {}
        for name, player in fork.players.items():
            job = Job(fork.study, player, player, [fork.replay.item], designs, 1, Part(fork.study.name))
            policies[name] = await self.players.policy(player, job)
        return policies

    async def _work_through(self, queue: Iterator[tuple[int, str, Place]], policies: Mapping[str, Policy]) -> None:
        batched = [backend.batched for backend in self.backends]
        for block, arms, place in queue:
            play = partial(self._pair, place.repeat, policies)
            try:
                if any(batched):
                    pair = await played_or_waiting(play, guessing=all(batched))
                else:
                    pair = await play(partial(Prioritised, priority=block))
            except Waiting as waiting:
                self.waiting |= waiting.calls
                continue
            self.blocks.finish(block, arms, pair, forks.score_pair(self.fork.outcome, pair))
            self.progress.advance(place.study, place.agent)
            self.progress.spend(place.study, place.agent, 1)
            await asyncio.sleep(0)  # lets Ctrl-C through where no policy ever waits

    async def _pair(self, repeat: int, policies: Mapping[str, Policy], wrap: Wrap) -> list[Trajectory]:
        wrapped = {
            name: replace(policy, model=wrap(policy.model)) if isinstance(policy, LLMPolicy) else policy
            for name, policy in policies.items()
        }
        if self.in_person:
            return [await self.fork.play(arm, repeat, wrapped) for arm in _ARMS]
        return await together([self.fork.play(arm, repeat, wrapped) for arm in _ARMS])
