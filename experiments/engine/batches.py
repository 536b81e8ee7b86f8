"""Finding all the calls that can go into the next batch, by playing on with made-up answers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from ethogram.envs.errors import Stopped
from ethogram.policies.decision import derive
from ethogram.policies.llm.model import Model, Request, Response, Wrap

T = TypeVar("T")
GUESSES = 10
"""A call that comes up under so many different made-up answers is taken not to depend on them."""


class Call(NamedTuple):
    agent: str
    request: Request


class Waiting(Stopped):
    """A call or a block can't be finished before these calls, by their keys, are answered."""

    def __init__(self, calls: dict[bytes, Call]) -> None:
        super().__init__("calls are waiting for a batch")
        self.calls = calls


@dataclass
class _Guessing:
    """Notes the calls that have no answer yet, and makes one up. What is played with that is never stored."""

    model: Model
    guess: int | None
    noted: dict[bytes, Call]

    async def ask(self, request: Request) -> Response:
        try:
            return await self.model.ask(request)
        except Waiting as waiting:
            self.noted |= waiting.calls
            if self.guess is None:
                raise
            (key,) = waiting.calls
            return _made_up(request, key, self.guess)


def _made_up(request: Request, key: bytes, guess: int) -> Response:
    count = len(request.candidates)
    index = guess if guess < 2 else derive(guess, key) % (count or 2)
    if request.candidates:
        return Response(probabilities=tuple(float(place == index) for place in range(count)), mass=1.0)
    if request.options.tools:
        name = request.options.tools[index]["function"]["name"]
        return Response("", tool_calls=[{"name": name, "arguments": {"guess": guess}}])
    return Response(f"{guess}\nAnswer: {'AB'[index]}")


async def played_or_waiting(play: Callable[[Wrap], Awaitable[T]], guessing: bool) -> T:
    """What `play` gives, if it needs no answer that is still to come. Otherwise this raises `Waiting`.

    `play` puts the wrapper that it is given around its models.
    Without `guessing`, each episode stops at its first such call, so that no live model is asked about a guess.
    """
    certain: dict[bytes, Call] | None = None
    guesses = range(GUESSES) if guessing else [None]
    for guess in guesses:
        noted: dict[bytes, Call] = {}
        try:
            played = await play(partial(_Guessing, guess=guess, noted=noted))
        except Waiting:
            raise Waiting(noted) from None
        if not noted:
            return played
        certain = {key: call for key, call in noted.items() if certain is None or key in certain}
    raise Waiting(certain or {})
