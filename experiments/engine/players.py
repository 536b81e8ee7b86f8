"""A run's agents as policies. Each model's calls go through the store and the budget."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

from ethogram.agents.agent import Agent, Backend
from ethogram.agents.encoders import embed
from ethogram.envs.errors import InputError
from ethogram.envs.files.text import printable
from ethogram.experiments.design.trajectory import AGENT, PEER
from ethogram.experiments.engine.block_runner import BlockRunner
from ethogram.experiments.engine.jobs import Job
from ethogram.experiments.engine.options import Options
from ethogram.experiments.engine.readout import TRIAL, choose_readout
from ethogram.experiments.store.calls import StoredModel
from ethogram.experiments.store.database import Database
from ethogram.experiments.store.ledger import Budget, Ledger
from ethogram.policies.decision import Policy
from ethogram.policies.llm.policy import LLMPolicy


def check_budget(players: Sequence[Agent], budget: float | None) -> None:
    for player in players:
        backend = player.backend
        if backend and backend.meters_itself:
            continue
        if backend and backend.terms.price() is None and budget is not None:
            raise InputError(
                f"{player.name}: its price is unknown, so a budget can't hold it. Add input_price and output_price "
                "to its spec, in US dollars a million tokens (0 for a server of your own)."
            )
        if backend and budget is not None and not (backend.local or backend.steered or backend.terms.cap):
            raise InputError(f"{player.name}: set the model's max_tokens, or a budget can't bound a call's cost.")


class Players:
    def __init__(
        self,
        database: Database,
        seed: int,
        options: Options,
        placed: Callable[[Agent], Backend | None],
    ) -> None:
        """`placed` gives the backend that stands in for an agent's own, if there is one."""
        self.database, self.seed, self.options, self.placed = database, seed, options, placed
        self.budget = Budget(database, options.budget)
        self.backends: dict[str, Backend] = {}
        self.models: dict[str, StoredModel] = {}

    async def stage(self, job: Job) -> BlockRunner:
        policies = {AGENT: await self._policy(job.agent, job), PEER: await self._policy(job.peer, job)}
        return BlockRunner(job.study, policies, annotates=True, in_person=job.agent.interactive or job.peer.interactive)

    async def greet(self, player: Agent, job: Job) -> None:
        """One small call, so that a wrong key or name shows before other agents have run for hours."""
        policy = await self._policy(player, job)
        if isinstance(policy, LLMPolicy) and policy.readout != "label":
            await policy.model.generate(TRIAL, 0)

    async def close(self) -> None:
        for model in self.models.values():
            if model.caller:
                model.caller.stop_watching()
        for backend in self.backends.values():
            await backend.close()

    async def _policy(self, player: Agent, job: Job) -> Policy:
        if player.policy:
            return player.policy(job.study.game)
        assert player.backend is not None
        if player.name not in self.models:
            backend = self.backends[player.name] = self.placed(player) or player.backend
            ledger = Ledger(self.database, player.name, self.budget, self.options.allow_mixed_models)
            if backend.batched:
                from ethogram.experiments.engine.batch_files import BatchedModel

                self.models[player.name] = BatchedModel(backend, ledger)  # type: ignore[arg-type]
            else:
                self.models[player.name] = StoredModel(backend, ledger, self.options.concurrency)
            if caller := self.models[player.name].caller:
                caller.say = lambda line: print(printable(f"{player.name}: {line}"), file=sys.stderr)
        model, kind = self.models[player.name], f"readout in {job.study.name}"
        if not job.study.game.max_options:
            recorded = {
                "readout": "reasoned" if player.readout == "reasoned" else "reply",
                "reason": "the study asks for text",
            }
            self.database.record(kind, player.name, recorded)
        elif not (recorded := self.database.facts(kind).get(player.name, {})):
            readout, reason = await choose_readout(
                player, model, replace(job, items=[*job.items, *job.later]), self.seed
            )
            self.database.record(kind, player.name, recorded := {"readout": readout, "reason": reason})
        elif player.readout != "auto":
            self.database.refuse_change(f"the readout of {player.name}", recorded["readout"], player.readout)
        if model.caller and recorded["readout"] == "label":
            model.caller.gives_probabilities = True
        return LLMPolicy(model, recorded["readout"], player.persona, embed, player.constrain)
