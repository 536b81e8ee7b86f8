"""What a run has spent over all the commands that worked on it, and the budget that limits it."""

import asyncio
import contextlib
import math
import os
import threading
from collections.abc import AsyncIterator, Mapping
from typing import NamedTuple

from ethogram.agents._retrying import FIRST_CAP, CallBudget
from ethogram.agents.prices import Price
from ethogram.experiments.store.database import Database, dumps
from ethogram.inputs.errors import BudgetReached, InputError, Stopped
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import CallFailed, Response

LOST = "lost"
"""Stands for the response of an attempt that may have been billed. Its cost is the most that it could be."""
INNER = "inner"
"""Stands for the response of a model call that a user's agent made on the way to its answer."""


def most_input_tokens(messages: tuple[Message, ...]) -> int:
    """A token holds at least a byte, and a chat template adds some of its own."""
    return 64 + sum(len(message.content.encode()) + 8 for message in messages)


def price_earlier_calls(database: Database, prices: Mapping[str, Price | None], budget: float | None) -> None:
    """Give a cost to the calls that were made while their agent's price was unknown, so that a budget counts them.

    Tokens that weren't reported are taken to be the most that any of the agent's calls had.
    """
    sql = database.sql
    for (agent,) in sql.execute("SELECT DISTINCT agent FROM calls WHERE cost IS NULL").fetchall():
        if price := prices.get(agent):
            most = sql.execute("SELECT max(input_tokens), max(output_tokens) FROM calls WHERE agent = ?", (agent,))
            read, written = (count or FIRST_CAP for count in most.fetchone())
            sql.create_function("price", 2, price.of)
            sql.execute(
                "UPDATE calls SET cost = price(coalesce(input_tokens, ?), coalesce(output_tokens, ?)) "
                "WHERE agent = ? AND cost IS NULL",
                (read, written, agent),
            )
        elif budget is not None:
            raise InputError(
                f"{database.folder}: holds calls to {agent} whose price is unknown, so a budget can't count them. "
                "Add that agent to this command, with input_price and output_price in its spec."
            )


class Budget:
    """Shared by a run's agents."""

    def __init__(self, database: Database, limit: float | None) -> None:
        self.limit = limit
        self.spent: float = database.sql.execute("SELECT total(cost) FROM calls").fetchone()[0]
        self._held: list[float] = []
        self._released = asyncio.Event()
        self._lock = threading.Lock()

    def hold_now(self, worst: float, regardless: bool = False) -> None:
        """As `hold`, from any thread and without waiting. End it with `settle`."""
        with self._lock:
            if (
                worst
                and not regardless
                and self.limit is not None
                and self.spent + sum(self._held) + worst > self.limit
            ):
                raise (
                    CallFailed("the calls in flight hold the budget", "limited")
                    if any(self._held)
                    else self._reached(worst)
                )
            self._held.append(worst)

    def check(self) -> None:
        """Before a call whose cost can't be known."""
        if self.limit is not None and self.spent and self.spent >= self.limit:
            raise BudgetReached(f"the budget of ${self.limit:g} is reached: ${self.spent:.4f} is spent. Raise --budget")

    def settle(self, worst: float | None, cost: float) -> None:
        with self._lock:
            self.spent += cost
            if worst is not None:
                self._held.remove(worst)

    def _reached(self, worst: float) -> Stopped:
        return BudgetReached(
            f"the budget of ${self.limit:g} is reached: ${self.spent:.4f} is spent, and the next call "
            f"could cost ${worst:.4f}. Raise --budget"
        )

    @contextlib.asynccontextmanager
    async def hold(self, worst: float) -> AsyncIterator[None]:
        while worst and self.limit is not None and self.spent + sum(self._held) + worst > self.limit:
            if not self._held:
                raise self._reached(worst)
            self._released.clear()
            await self._released.wait()
        self._held.append(worst)
        try:
            yield
        finally:
            self._held.remove(worst)
            self._released.set()


class Ledger(CallBudget):
    """One agent's calls."""

    def __init__(self, database: Database, agent: str, price: Price | None, budget: Budget) -> None:
        self.sql, self.agent, self.price, self.budget = database.sql, agent, price, budget

    def reserve(self, messages: tuple[Message, ...], cap: int) -> contextlib.AbstractAsyncContextManager[None]:
        if self.price is None or self.budget.limit is None:
            return contextlib.nullcontext()
        return self.budget.hold(self.price.of(most_input_tokens(messages), cap))

    def enter_inner(self, read: int | None, written: int | None, cost: float | None, lost: bool) -> None:
        """A call whose cost the budget has counted already."""
        row = os.urandom(16), self.agent, LOST if lost else INNER, read, written, cost
        self.sql.execute("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?)", row)

    def wasted(self, response: Response | None, messages: tuple[Message, ...], cap: int) -> None:
        self.enter(os.urandom(16), response, messages, cap)

    def enter(self, key: bytes, response: Response | None, messages: tuple[Message, ...], cap: int) -> None:
        """Tokens that the provider didn't report are charged at the most that they could be."""
        if response and response.metered:
            self.sql.execute("INSERT INTO calls VALUES (?, ?, ?, 0, 0, 0)", (key, self.agent, dumps(response)))
            return
        read, written = (response.input_tokens, response.output_tokens) if response else (None, None)
        charged = most_input_tokens(messages) if read is None else read, cap if written is None else written
        surcharge = math.ceil(response.surcharge) if response else 0
        cost = self.price.of(charged[0] + surcharge, charged[1]) if self.price else None
        self.budget.settle(None, cost or 0)
        row = key, self.agent, dumps(response) if response else LOST, read, written, cost
        self.sql.execute("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?)", row)


class Spending(NamedTuple):
    agent: str
    calls: int
    input_tokens: int
    output_tokens: int
    uncounted: int
    """Calls whose tokens the provider didn't report."""
    cost: float
    unpriced: int
    lost: int
    lost_cost: float

    def __str__(self) -> str:
        text = f"{self.agent}: {self.calls:,} calls, {self.input_tokens:,} tokens in and {self.output_tokens:,} out"
        text += f" ({self.uncounted:,} calls reported none)" if self.uncounted else ""
        if self.unpriced:
            text += ", price unknown" + (
                f" for {self.unpriced:,} calls and ${self.cost:.4f} for the rest" if self.cost else ""
            )
        elif self.cost:
            text += f", {'at most ' * bool(self.uncounted)}${self.cost:.4f}"
        if self.lost:
            text += f"; {self.lost:,} failed attempts may also be billed" + (
                f", at most ${self.lost_cost:.4f}" if self.lost_cost else ""
            )
        return text


def spending(database: Database) -> list[Spending]:
    query = """
        SELECT agent, sum(NOT lost), coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0),
            sum(NOT lost AND input_tokens IS NULL), total(cost * (NOT lost)), sum(NOT lost AND cost IS NULL),
            sum(lost), total(cost * lost)
        FROM (SELECT *, response = ? AS lost FROM calls WHERE NOT instr(response, '"metered":true'))
        GROUP BY agent
    """
    return [Spending(*row) for row in database.sql.execute(query, (LOST,))]
