"""An agent, and the backend through which a language model is asked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ethogram.agents.billing import Account
from ethogram.agents.prices import FREE, Price
from ethogram.policies.decision import Message, Policy
from ethogram.policies.llm.model import CallOptions, NoProbabilities, Response

LEDGER: ContextVar[Account | None] = ContextVar("ledger", default=None)
"""During a run, the ledger of the agent that is being asked."""


@dataclass(frozen=True)
class RequestConfig:
    """How a model is called, and at what price."""

    timeout: float = 120.0
    """Seconds to wait for an answer."""
    retries: int = 12
    """How often a failed call is tried again."""
    cap: int | None = None
    """The most tokens in a reply, where the user has set that."""
    price: Callable[[], Price | None] = field(default_factory=lambda: lambda: FREE)
    """Returns the model's `Price`, or None where it is unknown."""


class Backend(ABC):
    """A language model. A subclass sets `identity` and defines `generate`; one that has probabilities defines `score`
    too.

    A run adds retries, rate limits and the budget, and stores every answer.
    """

    identity: Mapping[str, Any]
    """Everything that shapes its answers, as JSON values. Stored answers are reused only for the same identity."""
    readouts: tuple[str, ...] = ("label", "reply")
    """Those that may work. "label" and "option" use `score`, and "reply" uses `generate`."""
    local = False
    """It computes in this process, so its calls cost no money and are not retried."""
    blocks_at_once = 0
    """For a local model, how many items to play at once."""
    terms = RequestConfig()
    """Its `RequestConfig`. By default, that comes from the spec's keys."""
    steered = False
    """`generate` keeps to its `cap`, so a budget can bound a call's cost."""
    shares_answers = True
    """Its identity is complete, so agents with the same one may share their answers. Else each name has its own."""
    takes_tools = False
    """`respond` offers `CallOptions.tools` to the model. Otherwise they are described in the prompt."""
    batched = False
    """Its calls go into a file, and are answered later."""
    meters_itself = False
    """It is a user's own agent, which charges each model call that it makes. It never runs on a worker."""
    scoring_cap: int | None = None
    """The tokens that `score` lets the model write, where it can limit them."""

    @property
    def prefills(self) -> bool:
        """Whether it continues a last message of the assistant's."""
        return False

    @property
    def takes_system(self) -> bool:
        """Whether it accepts a system message."""
        return True

    async def score(self, messages: tuple[Message, ...], candidates: tuple[tuple[str, ...], ...]) -> Response:
        """How likely the reply is to start with each candidate, at temperature 1.

        Args:
            messages: The prompt.
            candidates: For each option, the ways to spell it, such as ("A", " A").

        Returns:
            A response with `probabilities` and `mass`.

        Raises:
            NoProbabilities: If the model gives none. It is then read by its written reply.
            CallFailed: If the call got no answer.
        """
        raise NoProbabilities(f"{type(self).__name__} defines no score method")

    @abstractmethod
    async def generate(
        self, messages: tuple[Message, ...], seed: int, words: int = 0, cap: int | None = None
    ) -> Response:
        """Sample one reply.

        Args:
            messages: The prompt.
            seed: Calls with different seeds must be independent samples.
            words: If this is not 0, the reply may stop after so many words.
            cap: The most tokens to write.

        Returns:
            A response with `text`, and with the counts of tokens if they are known.

        Raises:
            CallFailed: If the call got no answer.
        """

    async def respond(
        self, messages: tuple[Message, ...], seed: int, words: int, options: CallOptions, cap: int | None = None
    ) -> Response:
        """As `generate`, with tools, a schema or thinking. Define it for a model that has any of these.

        Args:
            messages: With `takes_tools`, these may also have the roles "tool_call" (JSON with a name and arguments)
                and "tool" (its result).
            seed: As for `generate`.
            words: As for `generate`.
            options: What is asked for.
            cap: As for `generate`.

        Returns:
            A response with `tool_calls`, `constrained` or `thinking` set, as far as these were honoured.
        """
        return await self.generate(messages, seed, words, cap)

    def memory_needed(self) -> int:
        """Bytes of main memory, in each process that runs it."""
        return 0

    async def close(self) -> None:  # noqa: B027
        """Release connections or weights. The backend can still be used afterwards."""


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
    _seats: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __call__(self, observation: Any, info: Mapping[str, Any]) -> Any:
        """The action for one seat in your own PettingZoo loop, from its observation and its info."""
        from ethogram.experiments.engine.outside_run import act

        return act(self, self._seats, observation, info)
