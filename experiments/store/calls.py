"""A model behind the store: an answer is written as it arrives, and nothing is asked twice."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import orjson

from ethogram.agents.agent import Backend
from ethogram.experiments.store.database import Database, dumps
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import Response


class StoredModel:
    def __init__(self, backend: Backend, database: Database, agent: str) -> None:
        self.backend, self.sql, self.agent = backend, database.sql, agent
        self._model = orjson.dumps(backend.identity, option=orjson.OPT_SORT_KEYS)
        self._in_flight: dict[bytes, asyncio.Future[Response]] = {}

    @property
    def prefills(self) -> bool:
        return self.backend.prefills

    @property
    def takes_system(self) -> bool:
        return self.backend.takes_system

    async def score(self, messages: tuple[Message, ...], candidates: tuple[tuple[str, ...], ...]) -> Response:
        return await self._once(self._key(messages, candidates), partial(self.backend.score, messages, candidates))

    async def generate(self, messages: tuple[Message, ...], seed: int, words: int = 0) -> Response:
        return await self._once(self._key(messages, seed), partial(self.backend.generate, messages, seed, words))

    def _key(self, messages: tuple[Message, ...], asked: Any) -> bytes:
        return hashlib.blake2b(self._model + orjson.dumps((messages, asked), default=list), digest_size=16).digest()

    async def _once(self, key: bytes, ask: Callable[[], Awaitable[Response]]) -> Response:
        if key in self._in_flight:
            return await asyncio.shield(self._in_flight[key])
        if row := self.sql.execute("SELECT response FROM calls WHERE key = ?", (key,)).fetchone():
            fields = orjson.loads(row[0])
            return Response(**fields | {"probabilities": fields["probabilities"] and tuple(fields["probabilities"])})
        shared = self._in_flight[key] = asyncio.get_running_loop().create_future()
        try:
            response = await ask()
            row = key, self.agent, dumps(response), response.input_tokens, response.output_tokens, None
            self.sql.execute("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?)", row)
            shared.set_result(response)
            return response
        except Exception as error:
            shared.set_exception(error)
            shared.exception()  # it may have no other waiter
            raise
        finally:
            shared.cancel()
            del self._in_flight[key]
