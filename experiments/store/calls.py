"""A model behind the store: an answer is written as it arrives, and nothing is asked twice."""

import asyncio
import hashlib
import sqlite3
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import orjson

from ethogram.agents.agent import LEDGER, Backend
from ethogram.agents.billing import LAST_CAP, Usage
from ethogram.agents.retrying import RetryingModel
from ethogram.envs.errors import BudgetReached, InputError, Stopped
from ethogram.experiments.store.database import Database, dumps
from ethogram.experiments.store.ledger import Ledger
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import CallOptions, Response


class StoredModel:
    def __init__(self, backend: Backend, ledger: Ledger, concurrency: int) -> None:
        self.ledger, self.price = ledger, backend.terms.price()
        self.caller = None if backend.local else RetryingModel(backend, concurrency, ledger)
        self.model = self.caller or backend
        self._identity = orjson.dumps(backend.identity, option=orjson.OPT_SORT_KEYS)
        self._identity += b"" if backend.shares_answers else orjson.dumps(ledger.agent)
        self._in_flight: dict[bytes, asyncio.Future[Response]] = {}

    @property
    def prefills(self) -> bool:
        return self.model.prefills

    @property
    def takes_system(self) -> bool:
        return self.model.takes_system

    async def score(self, messages: tuple[Message, ...], candidates: tuple[tuple[str, ...], ...]) -> Response:
        return await self._once(messages, candidates, partial(self.model.score, messages, candidates))

    async def generate(self, messages: tuple[Message, ...], seed: int, words: int = 0) -> Response:
        return await self._once(messages, seed, partial(self.model.generate, messages, seed, words))

    @property
    def takes_tools(self) -> bool:
        return self.model.takes_tools

    async def respond(self, messages: tuple[Message, ...], seed: int, words: int, options: CallOptions) -> Response:
        return await self._once(
            messages, (seed, options.key), partial(self.model.respond, messages, seed, words, options)
        )

    def key(self, messages: tuple[Message, ...], asked: Any) -> bytes:
        return hashlib.blake2b(self._identity + orjson.dumps((messages, asked), default=list), digest_size=16).digest()

    def stored(self, key: bytes) -> Response | None:
        if not (row := self.ledger.sql.execute("SELECT response FROM calls WHERE key = ?", (key,)).fetchone()):
            return None
        fields = orjson.loads(row[0])
        fields.pop("metered", None)  # from format 2
        self.ledger.answered_by(fields.get("model", ""))
        return Response(**fields | {"probabilities": fields["probabilities"] and tuple(fields["probabilities"])})

    def keep(self, key: bytes, response: Response) -> None:
        """An answer from another model than the earlier ones is paid for, and not kept."""
        self.ledger.answered_by(response.model)
        self.ledger.sql.execute(
            "INSERT INTO calls (key, agent, response) VALUES (?, ?, ?)", (key, self.ledger.agent, dumps(response))
        )

    async def _once(
        self, messages: tuple[Message, ...], asked: Any, ask: Callable[[], Awaitable[Response]]
    ) -> Response:
        key = self.key(messages, asked)
        if key in self._in_flight:
            return await asyncio.shield(self._in_flight[key])
        if stored := self.stored(key):
            return stored
        charged = LEDGER.set(self.ledger)
        shared = self._in_flight[key] = asyncio.get_running_loop().create_future()
        try:
            try:
                response = await ask()
            except InputError as error:
                raise type(error)(f"{self.ledger.agent}: {error}" if self.caller else str(error)) from error.__cause__
            if not self.caller:
                self.ledger.charge(self.price, 0, LAST_CAP, Usage.of(response))
            self.keep(key, response)
            shared.set_result(response)
            return response
        except Exception as error:
            if self.caller and isinstance(error, sqlite3.Error | Stopped) and not isinstance(error, BudgetReached):
                self.caller.end = error  # an answer that can't be kept isn't worth paying for
            shared.set_exception(error)
            shared.exception()  # it may have no other waiter
            raise
        finally:
            LEDGER.reset(charged)
            shared.cancel()
            del self._in_flight[key]


def forget_too_long(database: Database, agent: str) -> None:
    """So that these calls are made again."""
    database.sql.execute("""DELETE FROM calls WHERE agent = ? AND instr(response, '"stop":"too_long"')""", (agent,))
