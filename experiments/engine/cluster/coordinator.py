"""The coordinator's side: starting or joining a cluster, and backends whose calls go to it."""

import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import distributed
import psutil
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from ethogram.agents.agent import Agent
from ethogram.agents.model import Backend, SelfMetering
from ethogram.envs.errors import InputError, Stopped
from ethogram.experiments.design.trajectory import Trajectory
from ethogram.experiments.engine.block_runner import BlockRunner
from ethogram.experiments.engine.cluster import worker
from ethogram.experiments.engine.jobs import Job
from ethogram.experiments.engine.scheduler import Blocks, Placed, Scheduler
from ethogram.policies.decision import derive
from ethogram.policies.llm.model import Request, Response

CHUNK = 20
"""Blocks without models that go to a worker together."""
WORKER_BYTES = 150 * 2**20
_SETTINGS = {"distributed.scheduler.allowed-failures": 10, "distributed.admin.tick.limit": "1h"}


class Cluster(Scheduler):
    """Workers get the models' calls, or whole blocks where no model plays."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.addresses: list[str] = []

    def backend_for(self, player: Agent) -> Placed:
        assert player.backend is not None
        return Remote(player.backend, player.spec, self) if player.spec and _goes(player) else player.backend

    def capacity(self, job: Job, runner: BlockRunner, blocks_at_once: int) -> tuple[int, int]:
        """Each worker has a local model of its own, and gets twice the blocks that it plays at once."""
        if _without_models(job, runner):
            return 2 * len(self.addresses), CHUNK
        local = [player for player in job.players if player.backend and player.backend.blocks_at_once]
        return 2 * len(self.addresses) * blocks_at_once if local and all(map(_goes, local)) else blocks_at_once, 1

    async def play(self, job: Job, runner: BlockRunner, blocks: Blocks) -> list[list[Trajectory]]:
        if not _without_models(job, runner):
            return await super().play(job, runner, blocks)
        players = {role: player.spec or player for role, player in job.roles.items()}
        return list(await self.run(worker.play, job.part.study, players, blocks))

    async def run(self, function: Callable[..., Any], *arguments: Any, near: int | None = None) -> Any:
        """The result is fetched and released at once: Dask would compute again what a dead worker still held."""
        place = (
            {}
            if near is None
            else {"workers": [self.addresses[near % len(self.addresses)]], "allow_other_workers": True}
        )
        future = self.client.submit(_opened, function, _Arguments(arguments), pure=False, **place)
        try:
            result = await future
        except (distributed.KilledWorker, distributed.client.FutureCancelledError, OSError) as error:
            raise Stopped(f"the cluster failed: {str(error)[:200]}") from None
        finally:
            future.release()
        if isinstance(result, Exception):
            raise result
        return result


def _goes(player: Agent) -> bool:
    """Are its calls made on workers? A person, a user's own agent and a Python object stay in this process."""
    return bool(player.spec) and not player.interactive and not isinstance(player.backend, SelfMetering)


def _without_models(job: Job, runner: BlockRunner) -> bool:
    return not (any(player.backend or player.interactive for player in job.players) or runner.waits)


class _Arguments:
    """Keeps Dask from searching arguments for tasks and keys."""

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self.arguments = arguments


def _opened(function: Callable[..., Any], wrapped: _Arguments) -> Any:
    return function(*wrapped.arguments)


@dataclass
class Remote:
    """Sends a backend's calls to workers, which build their own from its spec."""

    here: Backend
    spec: str
    cluster: Cluster

    async def ask(self, request: Request) -> Response:
        # Prompts that start alike go to the worker that holds their prefix.
        start = "".join(message.content for message in request.messages[:2])[:400]
        near = derive(start) if self.here.local else None
        response: Response = await self.cluster.run(worker.call, self.spec, self.here.identity, request, near=near)
        return response

    async def close(self) -> None:
        with contextlib.suppress(OSError):
            await self.cluster.client.run(worker.release, self.spec, on_error="ignore")


def check(players: Sequence[Agent], workers: int | None, together: int = 2) -> None:
    """Refuse what can't work, before anything starts. `together` is the most players that one job has."""
    for player in players:
        if player.holds_key:
            raise InputError(
                f"{player.name}: workers read keys from their own environment. Use api_key_env, not api_key, and "
                "give an address with a user part or a query in the provider's variable, such as OPENAI_BASE_URL."
            )
    need, free = WORKER_BYTES + _largest(players, together), min(psutil.virtual_memory().available, MEMORY_LIMIT)
    if workers and workers * need > free:
        raise InputError(
            f"{workers} workers need about {workers * need / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. "
            f"Use at most {free // need}."
        )


def _largest(players: Sequence[Agent], together: int) -> int:
    """An agent, its peer and its cast are loaded together."""
    sizes = sorted(p.backend.memory_needed() for p in {p.name: p for p in players}.values() if p.backend)
    return sum(sizes[-together:])


@contextlib.asynccontextmanager
async def connect(
    workers: int | None, scheduler: str | None, players: Sequence[Agent], together: int = 2
) -> AsyncIterator[Cluster]:
    async with contextlib.AsyncExitStack() as stack:
        where: Any = scheduler
        if workers:
            threads = str(max(1, CPU_COUNT // workers))
            environment = {"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads}
            stack.enter_context(dask.config.set({**_SETTINGS, "distributed.nanny.pre-spawn-environ": environment}))
            # Without these arguments, Dask would open a socket towards a public address and a dashboard to all.
            local = distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                protocol="tcp://",
                processes=True,
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
                asynchronous=True,
            )
            where = await stack.enter_async_context(local)
        try:
            client = await stack.enter_async_context(
                distributed.Client(where, asynchronous=True, set_as_default=False, timeout=10)
            )
            await client.wait_for_workers(workers or 1, timeout=60)
        except (OSError, ValueError, TimeoutError) as error:
            raise InputError(
                f"no scheduler with a worker answers at {scheduler or 'the local cluster'}: {error}"
            ) from None
        cluster, found = Cluster(client), (await client.scheduler.identity(n_workers=-1))["workers"]
        cluster.addresses = sorted(found)
        need = _largest(players, together)
        for address, facts in found.items():
            if 0 < (facts["memory_limit"] or 0) < need:
                raise InputError(
                    f"worker {address} has {facts['memory_limit'] / 1e9:.1f} GB, and needs {need / 1e9:.1f}."
                )
        yield cluster
