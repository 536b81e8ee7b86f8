"""The little that a policy needs from a language model."""

from dataclasses import dataclass
from typing import Literal, Protocol

from ethogram.policies.decision import Message

Stop = Literal["done", "length", "refused", "too_long", "broken"]
"""A reply is `broken` where the server gave no ending that is known to be good."""
REASONING_ONLY = "the server sent reasoning and no reply, so a pick was read from the reasoning's last line"
ONE_HOT = "logprobs that are exactly one-hot, as after temperature 0 or top-k, were counted as picks"
Failure = Literal["final", "limited", "server", "unreached", "lost", "slow", "odd"]
"""Not worth another try; a rate limit; a 5xx; no connection; an answer lost on the way; a time-out; anything else."""


class CallFailed(Exception):
    """A call got no answer from the model. That is never counted as behaviour: its episode stays unfinished.

    Args:
        cause: For the user.
        kind: "final" is not tried again. "limited" (a rate limit), "server", "unreached", "lost", "slow" and "odd" are.
        wait: How many seconds the provider asks us to wait.
    """

    def __init__(self, cause: str, kind: Failure = "final", wait: float = 0.0) -> None:
        super().__init__(cause)
        self.kind, self.wait = kind, wait


@dataclass(frozen=True, slots=True)
class Response:
    """A model's answer to one call."""

    text: str | None = None
    """What it wrote."""
    probabilities: tuple[float, ...] | None = None
    """From `score`: normalised over the candidates. None if none of them had any probability."""
    mass: float | None = None
    """From `score`: the candidates' probability before normalising."""
    stop: Stop = "done"
    """"done"; "length" if it was cut off; "refused"; "too_long" for a prompt that does not fit; or "broken"."""
    input_tokens: int | None = None
    """As billed."""
    output_tokens: int | None = None
    """As billed, with any reasoning."""
    note: str = ""
    """What a reader of the results should know about this call."""
    surcharge: float = 0.0
    """What writing to the provider's prompt cache costs on top, as a number of input tokens."""


class NoProbabilities(Exception):
    """The model gives no probabilities. `paid` is the answer that showed it, if there was one."""

    def __init__(self, cause: str, paid: Response | None = None) -> None:
        super().__init__(cause)
        self.paid = paid


class Model(Protocol):
    @property
    def prefills(self) -> bool:
        """Does it continue a last assistant message?"""

    @property
    def takes_system(self) -> bool:
        """Does it accept a system message?"""

    async def score(self, messages: tuple[Message, ...], candidates: tuple[tuple[str, ...], ...]) -> Response:
        """How likely the reply is to start with each candidate, in any of its spellings, at temperature 1."""

    async def generate(self, messages: tuple[Message, ...], seed: int, words: int = 0) -> Response:
        """One sampled reply. Calls with different seeds are independent samples. It may stop after `words` words."""
