"""A hosted model asked with patience: time-outs, retries with back-off, and a purse that may say no."""

import asyncio
import contextlib
import random
import time
from collections.abc import Awaitable, Callable

from ethogram.agents.agent import Backend
from ethogram.agents.gate import Gate
from ethogram.inputs.errors import InputError, Stopped
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import CallFailed, NoProbabilities, Response

FIRST_CAP, LAST_CAP = 1_024, 16_384
"""Without `max_tokens`, a reply may have LAST_CAP tokens. Calls ask for and reserve less, until one needs more."""
FIRST_WAIT, LONGEST_WAIT, LONGEST_PAUSE = 0.25, 30.0, 900.0
_UNPROVEN = {"unreached": 2, "lost": 7, "server": 7}
"""The most retries while the model has never answered: a server that isn't there should be reported soon."""


class Purse:
    """Told of every attempt. This one has no limit and keeps no books."""

    def reserve(self, messages: tuple[Message, ...], cap: int) -> contextlib.AbstractAsyncContextManager[None]:
        return contextlib.nullcontext()

    def wasted(self, response: Response | None, messages: tuple[Message, ...], cap: int) -> None:
        """An attempt that gave nothing usable, but was billed, or without a response may have been."""


class Caller:
    def __init__(self, backend: Backend, concurrency: int = 16, purse: Purse | None = None) -> None:
        self.backend, self.terms, self.gate, self.purse = backend, backend.terms, Gate(concurrency), purse or Purse()
        self.prefills, self.takes_system = backend.prefills, backend.takes_system
        self.cap = self.terms.cap or FIRST_CAP
        self.gives_probabilities = False
        """Once that is known, an answer without them is a failed call."""
        self._answered = False
        self.end: Exception | None = None
        """Once set, it is raised in place of every further call."""

    def cap_for(self, scoring: bool) -> int:
        return (scoring and self.backend.scoring_cap) or self.cap

    async def score(self, messages: tuple[Message, ...], candidates: tuple[tuple[str, ...], ...]) -> Response:
        return (await self._persist(messages, lambda cap: self.backend.score(messages, candidates), True))[0]

    async def generate(self, messages: tuple[Message, ...], seed: int, words: int = 0) -> Response:
        while True:
            response, cap = await self._persist(
                messages, lambda cap: self.backend.generate(messages, seed, words, cap), False
            )
            if response.stop != "length" or cap != FIRST_CAP or self.terms.cap or not self.backend.steered:
                return response
            self.purse.wasted(response, messages, cap)
            self.cap = LAST_CAP

    async def _persist(
        self, messages: tuple[Message, ...], ask: Callable[[int], Awaitable[Response]], scoring: bool
    ) -> tuple[Response, int]:
        failures, patience = 0, self.terms.timeout
        while True:
            await self.gate.enter()
            cap, sent_at = self.cap_for(scoring), time.monotonic()
            try:
                return await self._attempt(messages, ask, cap, patience), cap
            except CallFailed as failure:
                failures += 1
                if failure.kind == "slow":
                    patience = min(2 * patience, 8 * self.terms.timeout)
                if failure.kind in ("limited", "slow"):
                    self.gate.overloaded(sent_at)
                if failure.wait > LONGEST_PAUSE:
                    self.end = Stopped(f"the provider asks for a pause of {failure.wait / 60:.0f} minutes ({failure})")
                    raise self.end from None
                self.gate.pause(failure.wait)
                if failures > self._retries(failure.kind):
                    raise CallFailed(f"{failure} (tried {failures} times)" if failures > 1 else str(failure)) from None
            finally:
                self.gate.leave()
            await asyncio.sleep(min(FIRST_WAIT * 2 ** min(failures - 1, 20), LONGEST_WAIT) * random.uniform(0.5, 1))

    async def _attempt(
        self, messages: tuple[Message, ...], ask: Callable[[int], Awaitable[Response]], cap: int, patience: float
    ) -> Response:
        if self.end:
            raise self.end
        async with self.purse.reserve(messages, cap):
            try:
                async with asyncio.timeout(patience):
                    response = await ask(cap)
            except TimeoutError:
                self.purse.wasted(None, messages, cap)
                raise CallFailed(f"no answer within {patience:g} s (timeout)", "slow") from None
            except CallFailed as failure:
                if failure.kind in ("lost", "odd"):
                    self.purse.wasted(None, messages, cap)
                raise
            except NoProbabilities as error:
                if error.paid:
                    self.purse.wasted(error.paid, messages, cap)
                if self.gives_probabilities:
                    raise CallFailed(f"no probabilities this time: {error}", "odd") from None
                raise
            except (InputError, Stopped) as error:
                self.end = error
                raise
        self._answered = True
        self.gate.succeeded()
        return response

    def _retries(self, kind: str) -> int:
        if kind == "final":
            return 0
        if kind == "odd":
            return min(self.terms.retries, 8 if self.backend.steered else 2)
        return (
            self.terms.retries if self._answered else min(self.terms.retries, _UNPROVEN.get(kind, self.terms.retries))
        )
