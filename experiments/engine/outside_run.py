"""An agent's policy outside a run, where nothing is stored."""

from collections.abc import Awaitable, Iterable, Mapping
from typing import Any

from ethogram.agents.agent import Agent, Backend
from ethogram.agents.encoders import embed
from ethogram.agents.retrying import RetryingModel
from ethogram.agents.waiting import T, wait_for
from ethogram.envs.errors import InputError
from ethogram.experiments.engine.episode_state import start
from ethogram.policies.decision import Choice, Decision, Policy, derive
from ethogram.policies.llm.model import Model
from ethogram.policies.llm.policy import LLMPolicy
from ethogram.policies.seat import remembered, seat_rotation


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
        player.constrain,
    )


async def closing(players: Iterable[Agent], work: Awaitable[T]) -> T:
    """Await `work`, then let go of the players' connections, which belong to this event loop."""
    try:
        return await work
    finally:
        for player in players:
            if player.backend and not player.backend.local:
                await player.backend.close()


def act(player: Agent, seats: dict[Any, Any], observation: Any, info: Mapping[str, Any] | None) -> Any:
    """One move outside any episode loop. `seats` holds each seat's policy, count of episodes and memory."""
    if not isinstance(info, Mapping) or (info and "game" not in info):
        raise InputError("an agent is called with a seat's observation and its info, as reset() and step() give them.")
    if not info or info["scene"] is None:  # the episode is over, or the seat sits this step out
        return None
    key = info["game"], info["seat"]
    policy, episode, history = seats.get(key) or (policy_of(player, info["game"]), -1, ())
    if not info["moves"]:
        episode, history = episode + 1, ()
    seed, rotation = derive(episode, info["seat"], info["step"]), seat_rotation(episode, info["seat"])
    choice = start(policy, decision := Decision.of(observation, info, seed, rotation, history))
    if not isinstance(choice, Choice):
        choice = wait_for(closing([player], choice))
    seats[key] = policy, episode, remembered(decision, choice) if getattr(policy, "remembers", True) else ()
    return choice.move
