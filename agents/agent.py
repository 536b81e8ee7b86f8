"""An agent: a policy, or a language model with the way in which it is prompted and read."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ethogram.agents.encoders import embed
from ethogram.agents.model import Backend
from ethogram.agents.retrying import with_retries
from ethogram.agents.waiting import T, wait_for
from ethogram.envs.errors import InputError
from ethogram.policies.asking import start
from ethogram.policies.decision import Choice, Decision, Policy, Turn, derive
from ethogram.policies.llm.model import ChatFormat, Model
from ethogram.policies.llm.policy import LLMPolicy
from ethogram.policies.seat import remembered, seat_rotation


class _Seat(NamedTuple):
    """What an agent keeps for a seat in a user's own loop."""

    policy: Policy
    episode: int = -1
    history: tuple[Turn, ...] = ()


@dataclass(frozen=True)
class Agent:
    """Has either a `policy` or a `backend`."""

    name: str
    identity: Mapping[str, Any]
    """What must stay the same under this name within a run."""
    policy: Callable[[Any], Policy] | None = None
    """Gives the policy for a game, or for a game's class."""
    backend: Backend | None = None
    readout: str = "auto"
    persona: str = ""
    spec: str | None = None
    """How to ask for this agent again. None for a Python object."""
    holds_key: bool = False
    """Its key was given in the spec, and is left out of `spec`."""
    interactive: bool = False
    """A person, who can decide only one thing at a time and only in this process."""
    weights: bytes | None = field(default=None, repr=False)
    """A trained agent's file, which a run keeps."""
    fingerprint: str = ""
    """For a user's function or chain: a digest of what can be read of it. A run refuses a change in it."""
    constrain: bool = True
    """Hold its model to a move's JSON schema, where that can be done."""
    _seats: dict[tuple[type, int], _Seat] = field(default_factory=dict, init=False, repr=False, compare=False)

    def asking(self, model: Model, readout: str) -> LLMPolicy:
        """Its policy, with `model` standing for its backend: the same, inside retries, a budget or the store."""
        assert self.backend is not None
        chat_format = ChatFormat(self.backend.prefills, self.backend.takes_system, self.backend.takes_tools)
        return LLMPolicy(model, readout, self.persona, embed, self.constrain, chat_format)

    def __call__(self, observation: Any, info: Mapping[str, Any]) -> Any:
        """The action for one seat in your own PettingZoo loop, from its observation and its info."""
        if not isinstance(info, Mapping) or (info and "game" not in info):
            raise InputError(
                "an agent is called with a seat's observation and its info, as reset() and step() give them."
            )
        if not info or info["scene"] is None:  # the episode is over, or the seat sits this step out
            return None
        game, seat = info["game"], info["seat"]
        policy, episode, history = self._seats.get((game, seat)) or _Seat(policy_of(self, game))
        if not info["moves"]:
            episode, history = episode + 1, ()
        seed = derive(episode, seat, info["step"])
        decision = Decision.of(observation, info, seed, seat_rotation(episode, seat), history)
        choice = start(policy, decision)
        if not isinstance(choice, Choice):
            choice = wait_for(closing([self], choice))
        history = remembered(decision, choice) if getattr(policy, "remembers", True) else ()
        self._seats[game, seat] = _Seat(policy, episode, history)
        return choice.move


def policy_of(player: Agent, game: Any) -> Policy:
    """An agent's policy outside a run. `auto` reads a local model by label, and any other by reply."""
    if player.policy:
        return player.policy(game)
    assert player.backend is not None
    default = "label" if player.backend.local else "reply"
    return player.asking(with_retries(player.backend), default if player.readout == "auto" else player.readout)


async def closing(players: Iterable[Agent], work: Awaitable[T]) -> T:
    """Await `work`, then let go of the players' connections, which belong to this event loop."""
    try:
        return await work
    finally:
        for player in players:
            if player.backend and not player.backend.local:
                await player.backend.close()
