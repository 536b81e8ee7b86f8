"""An agent's policy outside a run, where nothing is stored."""

from collections.abc import Awaitable, Iterable
from typing import Any

from ethogram.agents._retrying import RetryingModel
from ethogram.agents.agent import Agent, Backend
from ethogram.agents.encoders import embed
from ethogram.agents.waiting import T
from ethogram.policies.decision import Policy
from ethogram.policies.llm.model import Model
from ethogram.policies.llm.policy import LLMPolicy


def with_retries(backend: Backend) -> Model:
    return backend if backend.local else RetryingModel(backend)


def policy_of(player: Agent, game: Any) -> Policy:
    """An agent's policy outside a run. `auto` reads a local model by label, and any other by reply."""
    if player.policy:
        return player.policy(game)
    assert player.backend is not None
    default = "label" if player.backend.local else "reply"
    return LLMPolicy(
        with_retries(player.backend),
        default if player.readout == "auto" else player.readout,
        player.persona,
        embed,
        game.version(),
    )


async def closing(players: Iterable[Agent], work: Awaitable[T]) -> T:
    """Await `work`, then let go of the players' connections, which belong to this event loop."""
    try:
        return await work
    finally:
        for player in players:
            if player.backend and not player.backend.local:
                await player.backend.close()
