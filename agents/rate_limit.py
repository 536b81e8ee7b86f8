"""The limit on calls in flight. It falls after a rate limit, and rises again as calls succeed."""

import asyncio
import contextvars
import heapq
import itertools
import time

PRIORITY = contextvars.ContextVar("priority", default=0)
"""Lower goes first. Older blocks of episodes get the slots, so that a stopped run leaves few half played."""
_ALONE = -1


class RateLimiter:
    def __init__(self, most: int) -> None:
        self.most = most
        self.limit = float(most)
        self._busy, self._held = 0, False
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._tickets = itertools.count()
        self._cut_at = self._closed_until = 0.0

    async def enter(self, alone: bool = False) -> None:
        """Wait for a slot, and for the end of any pause. Give the slot back with `leave`.

        A call that goes `alone` waits for all others to end, and holds them back until it leaves.
        """
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (_ALONE if alone else PRIORITY.get(), next(self._tickets), turn))
        self._admit()
        try:
            await turn
            while (pause := self._closed_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
        except BaseException:
            if not turn.cancelled():
                self.leave()
            raise

    def leave(self) -> None:
        self._busy, self._held = self._busy - 1, False
        self._admit()

    def succeeded(self) -> None:
        self.limit = min(self.limit + 1 / self.limit, self.most)

    def overloaded(self, sent_at: float) -> None:
        """Calls that were already in flight at the last cut say nothing new."""
        if sent_at > self._cut_at:
            self.limit, self._cut_at = max(self.limit * 0.7, 1.0), time.monotonic()

    def pause(self, seconds: float) -> None:
        self._closed_until = max(self._closed_until, time.monotonic() + seconds)

    def _admit(self) -> None:
        while (
            self._waiting and not self._held and self._busy < (1 if self._waiting[0][0] == _ALONE else int(self.limit))
        ):
            priority, _, turn = heapq.heappop(self._waiting)
            if not turn.done():
                self._busy, self._held = self._busy + 1, priority == _ALONE
                turn.set_result(None)
