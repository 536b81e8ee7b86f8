"""The backend: what a run has to know of a language model, and the easy way to write one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ethogram.agents.billing import Account
from ethogram.agents.prices import FREE, Price
from ethogram.envs.errors import InputError
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import PLAIN, CallOptions, Model, NoProbabilities, Request, Response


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


class Backend:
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

    async def ask(self, request: Request) -> Response:
        """Answer one request, by `score`, `generate` or `respond`. A subclass may define this in place of all three."""
        if request.candidates:
            return await self.score(request.messages, request.candidates)
        if request.options == PLAIN:
            return await self.generate(request.messages, request.seed, request.words, request.cap)
        return await self.respond(request.messages, request.seed, request.words, request.options, request.cap)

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
        raise InputError(f"{type(self).__name__} defines no generate method.")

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

    async def close(self) -> None:
        """Release connections or weights. The backend can still be used afterwards."""


class SelfMetering(Backend, ABC):
    """A user's own agent, which charges each model call that it makes. It never runs on a worker."""

    @abstractmethod
    def charging(self, account: Account) -> Model:
        """The same agent, with its calls charged to this account."""
