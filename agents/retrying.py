"""Calls to a hosted model, with time-outs, retries with back-off, and a spending limit."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable

from ethogram.agents.agent import Backend
from ethogram.agents.billing import FIRST_CAP, LAST_CAP, Account, Usage, most_input_tokens
from ethogram.agents.rate_limit import RateLimiter
from ethogram.envs.errors import InputError, Stopped
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import CallFailed, CallOptions, NoProbabilities, Response

FIRST_WAIT, LONGEST_WAIT, LONGEST_PAUSE = 0.25, 30.0, 900.0
SMALL_CAP = 16
"""A prompt is too long only if it fails with so small a cap, and with no other call in flight."""
SILENT_SECONDS = 7.0
_UNPROVEN = {"unreached": 2, "lost": 7, "server": 7}
"""The most retries while the model has never answered: a server that isn't there should be reported soon."""


class RetryingModel:
    def __init__(self, backend: Backend, concurrency: int = 16, account: Account | None = None) -> None:
        self.backend, self.terms, self.limiter = backend, backend.terms, RateLimiter(concurrency)
        self.account = account if account and not backend.meters_itself else Account()
        self.price = backend.terms.price() if account else None
        self.prefills, self.takes_system = backend.prefills, backend.takes_system
        self.takes_tools = backend.takes_tools
        self.cap = self.terms.cap or FIRST_CAP
        self.gives_probabilities = False
        """Once that is known, an answer without them is a failed call."""
        self._answered = False
        self._most_cap = LAST_CAP
        self._last_failure = ""
        self._watch: asyncio.TimerHandle | None = None
        self.say: Callable[[str], None] = lambda line: None
        """Is told when the server has been silent for a while."""
        self.end: Exception | None = None
        """Once set, it is raised in place of every further call."""

    def cap_for(self, scoring: bool) -> int:
        return (scoring and self.backend.scoring_cap) or self.cap

    async def score(self, messages: tuple[Message, ...], candidates: tuple[tuple[str, ...], ...]) -> Response:
        return (await self._ask(messages, lambda cap: self.backend.score(messages, candidates), True))[0]

    async def generate(self, messages: tuple[Message, ...], seed: int, words: int = 0) -> Response:
        return await self._written(messages, lambda cap: self.backend.generate(messages, seed, words, cap))

    async def respond(self, messages: tuple[Message, ...], seed: int, words: int, options: CallOptions) -> Response:
        if options.think and not self.terms.cap:
            self.cap = self._most_cap
        billed = (*messages, Message("system", options.key))  # providers add tools and schemas to the prompt
        return await self._written(billed, lambda cap: self.backend.respond(messages, seed, words, options, cap))

    async def _written(self, messages: tuple[Message, ...], ask: Callable[[int], Awaitable[Response]]) -> Response:
        grown = False
        while True:
            response, cap = await self._ask(messages, ask, False)
            may_grow = not grown and cap < self._most_cap and self.backend.steered and not self.terms.cap
            if response.stop != "length" or not may_grow:
                return response
            self.cap, grown = self._most_cap, True

    async def _ask(
        self, messages: tuple[Message, ...], ask: Callable[[int], Awaitable[Response]], scoring: bool
    ) -> tuple[Response, int]:
        """A full server, or a cap that is too high, gives the same error as a prompt that is too long."""
        sent_at = time.monotonic()
        response, cap = await self._persist(messages, ask, scoring)
        if response.stop != "too_long" or response.input_tokens:  # with tokens, it was the server that cut the prompt
            return response, cap
        least, first = min(cap, SMALL_CAP) if self.backend.steered else cap, cap
        trial, _ = await self._persist(messages, ask, scoring, least)
        if trial.stop == "too_long":
            return trial, cap
        if least < cap:
            while (trial := (await self._persist(messages, ask, scoring, cap))[0]).stop == "too_long" and cap > least:
                cap = max(min(cap // 2, self.cap), least)
        if cap == first:
            self.limiter.overloaded(sent_at)
        elif cap >= FIRST_CAP:
            self.cap = self._most_cap = min(cap, self.cap)
        elif not self.terms.cap and not scoring:  # a shorter prompt may have more room, so the cap can grow again
            self.cap = cap
        return trial, cap

    async def _persist(
        self,
        messages: tuple[Message, ...],
        ask: Callable[[int], Awaitable[Response]],
        scoring: bool,
        alone_with: int | None = None,
    ) -> tuple[Response, int]:
        """`alone_with` is a cap with which to ask while no other call is in flight."""
        failures, patience = 0, self.terms.timeout
        while True:
            await self.limiter.enter(alone_with is not None)
            cap, sent_at = alone_with or self.cap_for(scoring), time.monotonic()
            try:
                return await self._attempt(messages, ask, cap, patience), cap
            except CallFailed as failure:
                failures += 1
                self._last_failure = str(failure)
                self._watch_for_silence()
                if failure.kind == "slow":
                    patience = min(2 * patience, 8 * self.terms.timeout)
                if failure.kind in ("limited", "slow"):
                    self.limiter.overloaded(sent_at)
                if failure.wait > LONGEST_PAUSE:
                    self.end = Stopped(f"the provider asks for a pause of {failure.wait / 60:.0f} minutes ({failure})")
                    raise self.end from None
                self.limiter.pause(failure.wait)
                if failures > self._retries(failure.kind):
                    raise CallFailed(f"{failure} (tried {failures} times)" if failures > 1 else str(failure)) from None
            finally:
                self.limiter.leave()
            await asyncio.sleep(min(FIRST_WAIT * 2 ** min(failures - 1, 20), LONGEST_WAIT) * random.uniform(0.5, 1))

    async def _attempt(
        self, messages: tuple[Message, ...], ask: Callable[[int], Awaitable[Response]], cap: int, patience: float
    ) -> Response:
        if self.end:
            raise self.end.with_traceback(None)
        if not self._answered:
            self._watch_for_silence()
        async with self.account.reserve(self.price, most_input_tokens(messages), cap) as charge:
            try:
                if self.end:  # it was set while this call waited for room in the budget
                    charge.waive()
                    raise self.end.with_traceback(None)
                async with asyncio.timeout(patience):
                    response = await ask(cap)
            except TimeoutError:
                raise CallFailed(f"no answer within {patience:g} s (timeout)", "slow") from None
            except CallFailed as failure:
                if not failure.may_be_billed:
                    charge.waive()
                raise
            except NoProbabilities as error:
                if error.paid:
                    charge.settle(Usage.of(error.paid))
                else:
                    charge.waive()
                if self.gives_probabilities:
                    raise CallFailed(f"no probabilities this time: {error}", "odd") from None
                raise
            except (InputError, Stopped) as error:
                charge.waive()
                self.end = self.end or error  # what ended the first call is the cause of the others' end
                raise self.end from self.end.__cause__
            charge.settle(Usage.of(response))
        self._answered, self._last_failure = True, ""
        self.stop_watching()
        if response.stop != "too_long":
            self.limiter.succeeded()
        return response

    def _watch_for_silence(self) -> None:
        def report() -> None:
            cause = f" ({self._last_failure})" if self._last_failure else ""
            self.say(f"no answer from the server for {SILENT_SECONDS:g} s{cause}. Still trying; Ctrl-C stops the run.")

        self._watch = self._watch or asyncio.get_running_loop().call_later(SILENT_SECONDS, report)

    def stop_watching(self) -> None:
        if self._watch:
            self._watch.cancel()
        self._watch = None

    def _retries(self, kind: str) -> int:
        if kind == "final":
            return 0
        if kind == "odd":
            return min(self.terms.retries, 8 if self.backend.steered else 2)
        return (
            self.terms.retries if self._answered else min(self.terms.retries, _UNPROVEN.get(kind, self.terms.retries))
        )
