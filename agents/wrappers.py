"""Models that wrap a model, and know nothing of it but `ask`. `Retrying`, the largest, has a file of its own.

A run's call to a hosted model goes through the store, `Retrying`, `Budgeted` and `Gate`, in that order.
"""

import asyncio
from dataclasses import dataclass

from ethogram.agents.billing import LAST_CAP, Account, Usage, most_input_tokens
from ethogram.agents.prices import Price
from ethogram.envs.errors import InputError, Stopped
from ethogram.policies.llm.model import CallFailed, Model, NoProbabilities, Request, Response


@dataclass
class Gate:
    """The last step before a call is sent. It keeps the time-out, and lets nothing through after a lasting error."""

    model: Model
    error: Exception | None = None

    def shut(self, error: InputError | Stopped) -> None:
        """What ended the first call is the cause of the others' end."""
        self.error = self.error or error

    def check(self) -> None:
        if self.error:
            raise self.error.with_traceback(None) from self.error.__cause__

    async def ask(self, request: Request) -> Response:
        self.check()
        try:
            async with asyncio.timeout(request.timeout):
                return await self.model.ask(request)
        except TimeoutError:
            raise CallFailed(f"no answer within {request.timeout:g} s (timeout)", "slow") from None
        except (InputError, Stopped) as error:
            self.shut(error)
            self.check()
            raise


@dataclass
class Budgeted:
    """Reserves the most that a call could cost before it is sent, and settles that by how it ends."""

    model: Model
    account: Account
    price: Price | None

    async def ask(self, request: Request) -> Response:
        async with self.account.reserve(self.price, most_input_tokens(request), request.cap or LAST_CAP) as charge:
            try:
                response = await self.model.ask(request)
            except CallFailed as failure:
                if not failure.may_be_billed:
                    charge.waive()
                raise
            except NoProbabilities as error:
                if error.paid:
                    charge.settle(Usage.of(error.paid))
                else:
                    charge.waive()
                raise
            except (InputError, Stopped):
                charge.waive()
                raise
            charge.settle(Usage.of(response))
            return response


@dataclass
class Counted:
    """Records a local model's tokens after each call."""

    model: Model
    account: Account
    price: Price | None

    async def ask(self, request: Request) -> Response:
        response = await self.model.ask(request)
        self.account.charge(self.price, 0, LAST_CAP, Usage.of(response))
        return response


@dataclass
class Named:
    """Says whose call it was that met with bad input, such as a wrong key."""

    model: Model
    name: str

    async def ask(self, request: Request) -> Response:
        try:
            return await self.model.ask(request)
        except InputError as error:
            raise type(error)(f"{self.name}: {error}") from error.__cause__


@dataclass
class Prioritised:
    """Gives every request this priority."""

    model: Model
    priority: int

    async def ask(self, request: Request) -> Response:
        return await self.model.ask(request._replace(priority=self.priority))
