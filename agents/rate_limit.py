"""The limit on calls in flight. It falls after a rate limit, and rises again as calls succeed."""

import asyncio
import heapq
import itertools
import time

ALONE = -1
"""The priority of a call that waits for all others to end, and holds them back until it leaves."""


class RateLimiter:
    def __init__(self, most: int) -> None:
        self.most = most
        self.limit = float(most)
        self._busy, self._held = 0, False
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._tickets = itertools.count()
        self._cut_at = self._closed_until = 0.0

    async def enter(self, priority: int) -> None:
        """Wait for a slot, and for the end of any pause. Give the slot back with `leave`."""
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._tickets), turn))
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
        while self._waiting and not self._held:
            slots = 1 if self._waiting[0][0] == ALONE else int(self.limit)
            if self._busy >= slots:
                return
            priority, _, turn = heapq.heappop(self._waiting)
            if not turn.done():
                self._busy, self._held = self._busy + 1, priority == ALONE
                turn.set_result(None)
