"""An agent, and the backend through which a language model is asked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ethogram.policies.decision import Message, Policy
from ethogram.policies.llm.model import Response


class Backend(ABC):
    """A `Model`, with what a run needs to know about it."""

    identity: Mapping[str, Any]
    """Everything that shapes its answers, as JSON values. Part of each call's key."""
    readouts: tuple[str, ...] = ("label", "reply")
    """Those that may work. `score` raises `NoProbabilities` if it turns out to have none."""
    local = False
    """Computes in this process: its calls cost no money, and go in batches."""
    blocks_at_once = 0
    """For a local model, how many items to keep in play."""

    @property
    def prefills(self) -> bool:
        return False

    @property
    def takes_system(self) -> bool:
        return True

    @abstractmethod
    async def score(self, messages: tuple[Message, ...], candidates: tuple[tuple[str, ...], ...]) -> Response: ...

    @abstractmethod
    async def generate(self, messages: tuple[Message, ...], seed: int, words: int = 0) -> Response: ...

    async def close(self) -> None:  # noqa: B027
        """Release connections or weights. The backend can still be used afterwards."""


@dataclass(frozen=True)
class Agent:
    """Has either a `policy` or a `backend`."""

    name: str
    identity: Mapping[str, Any]
    """What must stay the same under this name within a run."""
    policy: Callable[[str], Policy] | None = None
    """Gives the policy for a game, by the game's name."""
    backend: Backend | None = None
    readout: str = "auto"
    persona: str = ""
    spec: str | None = None
    """How to ask for this agent again. None for a Python object."""
