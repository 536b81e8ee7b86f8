"""A run's agents as policies. Each model's calls go through the store and the budget."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

from ethogram.agents.agent import Agent
from ethogram.agents.model import Backend, SelfMetering
from ethogram.agents.retrying import Retrying, with_budget
from ethogram.agents.wrappers import Counted, Named
from ethogram.envs.errors import InputError
from ethogram.envs.files.text import printable
from ethogram.experiments.design.trajectory import PEER
from ethogram.experiments.engine.block_runner import BlockRunner
from ethogram.experiments.engine.jobs import Job
from ethogram.experiments.engine.options import Options
from ethogram.experiments.engine.readout import TRIAL, choose_readout
from ethogram.experiments.engine.scheduler import Placed
from ethogram.experiments.store.calls import StoredCalls, StoredModel
from ethogram.experiments.store.database import Database
from ethogram.experiments.store.ledger import Budget, Ledger
from ethogram.policies.decision import Policy
from ethogram.policies.llm.model import Model, Request
from ethogram.policies.llm.policy import LLMPolicy


def check_budget(players: Sequence[Agent], budget: float | None) -> None:
    if budget is None:
        return
    for player in players:
        backend = player.backend
        if backend is None or isinstance(backend, SelfMetering):
            continue
        if backend.terms.price() is None:
            raise InputError(
                f"{player.name}: its price is unknown, so a budget can't hold it. Add input_price and output_price "
                "to its spec, in US dollars a million tokens (0 for a server of your own)."
            )
        if not (backend.local or backend.steered or backend.terms.cap):
            raise InputError(f"{player.name}: set the model's max_tokens, or a budget can't bound a call's cost.")


class Players:
    def __init__(self, database: Database, seed: int, options: Options, place: Callable[[Agent], Placed]) -> None:
        """`place` gives an agent's backend, or what stands for it on workers."""
        self.database, self.seed, self.options, self.place = database, seed, options, place
        self.budget = Budget(database, options.budget)
        self.backends: dict[str, Backend] = {}
        self.models: dict[str, Model] = {}
        self._placed: list[Placed] = []
        self._hosted: dict[str, Retrying] = {}

    async def stage(self, job: Job) -> BlockRunner:
        members = {one.name: one for one in (job.agent, *job.cast.values())}
        built = {name: await self.policy(one, job) for name, one in members.items()}
        peer = await self.policy(job.peer, job)
        policies = {role: peer if role == PEER else built[one.name] for role, one in job.roles.items()}
        in_person = any(player.interactive for player in job.players)
        return BlockRunner(job.study, policies, annotates=True, in_person=in_person)

    async def greet(self, player: Agent, job: Job) -> None:
        """One small call, so that a wrong key or name shows before other agents have run for hours."""
        policy = await self.policy(player, job)
        if isinstance(policy, LLMPolicy) and policy.readout != "label":
            await policy.model.ask(Request(TRIAL))

    async def close(self) -> None:
        for hosted in self._hosted.values():
            hosted.stop_watching()
        for placed in self._placed:
            await placed.close()

    async def policy(self, player: Agent, job: Job) -> Policy:
        if player.policy:
            return player.policy(job.study.game)
        assert player.backend is not None
        if player.name not in self.models:
            self.backends[player.name] = player.backend
            self.models[player.name] = self._wrapped(player, player.backend)
        readout = await self._readout(player, job)
        if readout == "label" and player.name in self._hosted:
            self._hosted[player.name].gives_probabilities = True
        return player.asking(self.models[player.name], readout)

    def _wrapped(self, player: Agent, backend: Backend) -> Model:
        """The one place that says what a run puts around a backend."""
        ledger = Ledger(self.database, player.name, self.budget, self.options.allow_mixed_models)
        calls = StoredCalls(backend, ledger)
        if backend.batched:
            from ethogram.experiments.engine.batch_files import BatchedModel

            return BatchedModel(backend, calls)  # type: ignore[arg-type]
        self._placed.append(placed := self.place(player))
        if backend.local:
            return StoredModel(Counted(placed, ledger, backend.terms.price()), calls)
        hosted = self._hosted[player.name] = with_budget(placed, backend, ledger, self.options.concurrency)
        hosted.say = lambda line: print(printable(f"{player.name}: {line}"), file=sys.stderr)
        return StoredModel(Named(hosted, player.name), calls, hosted.gate.shut)

    async def _readout(self, player: Agent, job: Job) -> str:
        """It is chosen once for each study, and recorded with its reason."""
        kind = f"readout in {job.study.name}"
        if not job.study.game.max_options:
            readout, reason = "reasoned" if player.readout == "reasoned" else "reply", "the study asks for text"
        elif recorded := self.database.facts(kind).get(player.name):
            if player.readout != "auto":
                self.database.refuse_change(f"the readout of {player.name}", recorded["readout"], player.readout)
            return str(recorded["readout"])
        else:
            whole = replace(job, items=[*job.items, *job.later])
            readout, reason = await choose_readout(player, self.models[player.name], whole, self.seed)
        self.database.record(kind, player.name, {"readout": readout, "reason": reason})
        return readout
