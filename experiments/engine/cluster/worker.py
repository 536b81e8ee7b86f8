"""What runs on a Dask worker. It builds each agent once, with the keys in its own environment."""

import asyncio
import functools
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import distributed

from ethogram.agents.agent import Agent, policy_of
from ethogram.agents.kinds import agent
from ethogram.agents.model import Backend
from ethogram.agents.waiting import wait_for
from ethogram.envs.errors import InputError
from ethogram.experiments.design import registry
from ethogram.experiments.design.block import Block
from ethogram.experiments.design.trajectory import Trajectory
from ethogram.experiments.engine.block_runner import BlockRunner
from ethogram.experiments.engine.seats import Role
from ethogram.policies.llm.model import Request, Response

_lock = threading.Lock()
_backends: dict[str, Backend] = {}


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """One loop for all of this worker's calls, so that a local model gets them in batches."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def call(spec: str, identity: Mapping[str, Any], request: Request) -> Response | Exception:
    """An error comes back as a value: Dask would log a raised one with its arguments."""
    distributed.secede()  # waiting for an answer needs none of the worker's threads
    try:
        with _lock:
            if spec not in _backends:
                pinned = {key: identity[key] for key in ("dtype", "revision") if spec.startswith("hf:")}
                backend = agent(spec, **pinned).backend
                if backend is None or backend.identity != identity:
                    raise InputError(f"{spec} is another model on a worker than it is here.")
                _backends[spec] = backend
            loop = _loop()
        asked = asyncio.wait_for(_backends[spec].ask(request), request.timeout)
        return asyncio.run_coroutine_threadsafe(asked, loop).result()
    except Exception as error:
        return error


def release(spec: str) -> None:
    if backend := _backends.pop(spec, None):
        asyncio.run_coroutine_threadsafe(backend.close(), _loop())


def play(
    study: str,
    players: Mapping[Role, Agent | str],
    blocks: Sequence[tuple[Block, Sequence[Trajectory]]],
) -> list[list[Trajectory]] | InputError:
    try:
        found = registry.find(study)
        runner = BlockRunner(found, {role: policy_of(agent(one), found.game) for role, one in players.items()}, True)

        async def every() -> list[list[Trajectory]]:
            return [await runner.play(block, stored) for block, stored in blocks]

        return wait_for(every())
    except InputError as error:
        return error
