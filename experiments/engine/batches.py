"""Finding all the calls that can go into the next batch, by playing on with made-up answers."""

import contextvars
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from ethogram.policies.decision import Message, derive
from ethogram.policies.llm.model import CallOptions, Response

T = TypeVar("T")
GUESSES = 10
"""A call that comes up under so many different made-up answers is taken not to depend on them."""


class Call(NamedTuple):
    agent: str
    messages: tuple[Message, ...]
    asked: Any
    """The seed of a written reply, or the candidates to score."""
    options: CallOptions


class Waiting(Exception):
    """A block can't be finished before these calls, by their keys, are answered."""

    def __init__(self, calls: dict[bytes, Call]) -> None:
        super().__init__()
        self.calls = calls


@dataclass
class _Pass:
    guess: int | None
    calls: dict[bytes, Call] = field(default_factory=dict)


_PASS = contextvars.ContextVar[_Pass]("pass")


def unanswered(key: bytes, call: Call) -> Response:
    """Note a call that has no answer yet, and make one up. What is played with it is never stored."""
    now = _PASS.get()
    now.calls[key] = call
    if now.guess is None:
        raise Waiting({})
    drawn = derive(now.guess, key)
    index = now.guess if now.guess < 2 else drawn % 2
    if not isinstance(call.asked, int):
        index = index if now.guess < 2 else drawn % len(call.asked)
        return Response(probabilities=tuple(float(n == index) for n in range(len(call.asked))), mass=1.0)
    if call.options.tools:
        name = call.options.tools[index]["function"]["name"]
        return Response("", tool_calls=[{"name": name, "arguments": {"guess": now.guess}}])
    return Response(f"{now.guess}\nAnswer: {'AB'[index]}")


async def played_or_waiting(play: Callable[[], Awaitable[T]], guessing: bool) -> T:
    """What `play` gives, if it needs no answer that is still to come. Otherwise this raises `Waiting`.

    Without `guessing`, each episode stops at its first such call, so that no live model is asked about a guess.
    """
    certain: dict[bytes, Call] | None = None
    for guess in range(GUESSES) if guessing else (None,):
        token = _PASS.set(now := _Pass(guess))
        try:
            played = await play()
        except Waiting:
            raise Waiting(now.calls) from None
        finally:
            _PASS.reset(token)
        if not now.calls:
            return played
        certain = {key: call for key, call in now.calls.items() if certain is None or key in certain}
    raise Waiting(certain or {})
