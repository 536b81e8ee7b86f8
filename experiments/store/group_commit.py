"""Writes that many calls make at the same moment, in one transaction. A commit costs several times what a row does."""

import asyncio
import sqlite3
import threading
from collections.abc import Sequence

from ethogram.experiments.store.database import Database


class GroupCommit:
    def __init__(self, database: Database, lock: threading.RLock) -> None:
        """Other threads hold `lock` while they write."""
        self.database, self.lock = database, lock
        self._statements: list[tuple[str, Sequence[object]]] = []
        self._waiting: list[asyncio.Future[None]] = []

    def add(self, statement: str, row: Sequence[object]) -> None:
        """It is written in the event loop's next turn, after those that were added before it."""
        if not self._statements:
            asyncio.get_running_loop().call_soon(self.flush)
        self._statements.append((statement, row))

    async def write(self, statement: str, row: Sequence[object]) -> None:
        """As `add`, and returns once the row is committed."""
        self.add(statement, row)
        self._waiting.append(committed := asyncio.get_running_loop().create_future())
        await committed

    def flush(self) -> None:
        statements, waiting, failure = self._statements, self._waiting, None
        self._statements, self._waiting = [], []
        try:
            with self.lock, self.database.transaction():
                for statement, row in statements:
                    self.database.sql.execute(statement, row)
        except (sqlite3.Error, OverflowError, ValueError) as error:
            failure = error
        for committed in waiting:
            if committed.done():  # its call was cancelled
                continue
            if failure:
                committed.set_exception(failure)
            else:
                committed.set_result(None)
